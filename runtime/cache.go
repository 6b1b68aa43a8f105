package runtime

import (
	"context"
	"crypto/sha256"
	"embed"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"github.com/tetratelabs/wazero"
)

const lockPoll = 20 * time.Millisecond

// CompiledDir is the folder of the cache that has machine code.
const CompiledDir = "compiled"

// preparation is the source of [prepare]. It is part of every cache key, so that
// no module is let through on the strength of an older version's checks.
//
//go:embed binary.go data.go imports.go instruction.go jump.go link.go meter.go outline.go reader.go
var preparation embed.FS

// cacheEntry is the folder that holds one module's outline and machine code.
type cacheEntry string

// cacheEntry returns "" if there can be no cache.
func (r *Runtime) cacheEntry(digest string) (cacheEntry, error) {
	root := filepath.Join(r.cacheDir, CompiledDir)
	if r.cacheDir == "" || os.MkdirAll(root, 0o700) != nil {
		return "", nil //nolint:nilerr // A read-only home only costs time.
	}
	// The cache holds machine code, which runs outside any sandbox.
	if info, err := os.Stat(root); err != nil || !isPrivate(info) {
		return "", fmt.Errorf("other users can write to the compile cache %s: delete it, and it will be made again", root)
	}
	key := sha256.New()
	files, _ := preparation.ReadDir(".") // what is embedded can be read
	for _, file := range files {
		source, _ := preparation.ReadFile(file.Name())
		key.Write(source)
	}
	key.Write([]byte(digest))
	return cacheEntry(filepath.Join(root, hex.EncodeToString(key.Sum(nil)))), nil
}

// load returns nil unless the entry is whole, and fits this wazero and processor.
func (e cacheEntry) load(ctx context.Context) *Module {
	outline := e.readOutline()
	if outline == nil {
		return nil
	}
	code, err := wazero.NewCompilationCacheWithDir(string(e))
	if err != nil {
		return nil
	}
	return linkOutline(ctx, outline, code)
}

// fill compiles a module into the entry. It returns nil if that did not work, whether
// the cache or the module is at fault: compiling without the cache tells which.
func (e cacheEntry) fill(ctx context.Context, prepared *binaryModule) *Module {
	if e == "" {
		return nil
	}
	// The lock saves work and no more: each process has its own draft.
	lock, drafts := flock.New(string(e)+".lock"), string(e)+".drafts"
	if locked, _ := lock.TryLockContext(ctx, lockPoll); locked {
		defer lock.Close()
		defer os.RemoveAll(drafts) // with those of processes that were killed
	}
	if module := e.load(ctx); module != nil || os.MkdirAll(drafts, 0o700) != nil {
		return module
	}
	draft, err := os.MkdirTemp(drafts, "")
	if err != nil {
		return nil
	}
	defer os.RemoveAll(draft)
	outline := prepared.outline()
	if fileUnderOutline(ctx, draft, prepared, outline) != nil || cacheEntry(draft).writeOutline(outline) != nil {
		return nil
	}
	for _, file := range append(codeFiles(draft), cacheEntry(draft).outlineFile()) {
		place := string(e) + strings.TrimPrefix(file, draft)
		if os.MkdirAll(filepath.Dir(place), 0o700) != nil || os.Rename(file, place) != nil {
			return nil
		}
	}
	return e.load(ctx)
}

// An outline is kept as its bytes, its memory, the length of the first, its initial memory and a checksum.
const outlineTrailer = 8 + 8 + crc32.Size

func (e cacheEntry) outlineFile() string { return filepath.Join(string(e), "outline") }

func (e cacheEntry) writeOutline(outline *binaryModule) error {
	content := binary.BigEndian.AppendUint64(append(outline.bytes, outline.memory...), uint64(len(outline.bytes)))
	content = binary.BigEndian.AppendUint64(content, uint64(outline.initialMemory))
	content = binary.BigEndian.AppendUint32(content, crc32.ChecksumIEEE(content))
	return os.WriteFile(e.outlineFile(), content, 0o600)
}

// readOutline returns nil if the outline is missing or damaged.
func (e cacheEntry) readOutline() *binaryModule {
	if e == "" {
		return nil
	}
	content, _ := os.ReadFile(e.outlineFile())
	end, sum := len(content)-outlineTrailer, len(content)-crc32.Size
	if end < 0 || binary.BigEndian.Uint32(content[sum:]) != crc32.ChecksumIEEE(content[:sum]) {
		return nil
	}
	split := binary.BigEndian.Uint64(content[end:])
	return &binaryModule{bytes: content[:split], memory: content[split:end], initialMemory: int(binary.BigEndian.Uint64(content[end+8:]))}
}
