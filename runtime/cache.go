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
	"time"

	"github.com/gofrs/flock"
	"github.com/tetratelabs/wazero"
)

const lockPoll = 20 * time.Millisecond

// preparation is the source of [prepare]. It is part of every cache key, so that
// no module is let through on the strength of an older version's checks.
//
//go:embed binary.go data.go jump.go link.go reader.go
var preparation embed.FS

// cacheEntry is the folder that holds one module, prepared and compiled.
type cacheEntry string

// cacheEntry returns "" if there can be no cache.
func (r *Runtime) cacheEntry(wasm []byte) (cacheEntry, error) {
	root := filepath.Join(r.cacheDir, "compiled")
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
	key.Write(wasm)
	return cacheEntry(filepath.Join(root, hex.EncodeToString(key.Sum(nil)))), nil
}

// compile compiles through the cache, and keeps the prepared module if it is
// new. It returns nil if that did not work, whether the cache or the module is
// at fault: compiling without the cache tells which.
func (e cacheEntry) compile(ctx context.Context, prepared *binaryModule, isNew bool) *Module {
	if e == "" {
		return nil
	}
	if isNew {
		// The lock saves work and no more: half an entry is never used.
		lock := flock.New(string(e) + ".lock")
		if _, err := lock.TryLockContext(ctx, lockPoll); err != nil && ctx.Err() != nil {
			return nil
		}
		defer lock.Close()
	}
	code, err := wazero.NewCompilationCacheWithDir(string(e))
	var module *Module
	if err == nil {
		module, err = compile(ctx, prepared, code)
	}
	switch {
	case err != nil && ctx.Err() == nil:
		_ = os.RemoveAll(string(e)) // wazero would trip over a damaged entry for ever
	case err == nil && isNew:
		e.writePrepared(prepared)
	}
	return module
}

// A prepared module is kept as its bytes, its initial memory and a checksum.
const preparedTrailer = 8 + crc32.Size

func (e cacheEntry) preparedFile() string { return filepath.Join(string(e), "prepared") }

func (e cacheEntry) writePrepared(prepared *binaryModule) {
	content := binary.BigEndian.AppendUint64(prepared.bytes, uint64(prepared.initialMemory))
	content = binary.BigEndian.AppendUint32(content, crc32.ChecksumIEEE(content))
	_ = os.WriteFile(e.preparedFile(), content, 0o600) // or the next load prepares it again
}

// readPrepared returns nil if the module is missing or damaged.
func (e cacheEntry) readPrepared() *binaryModule {
	if e == "" {
		return nil
	}
	content, _ := os.ReadFile(e.preparedFile())
	end, sum := len(content)-preparedTrailer, len(content)-crc32.Size
	if end < 0 || binary.BigEndian.Uint32(content[sum:]) != crc32.ChecksumIEEE(content[:sum]) {
		return nil
	}
	return &binaryModule{bytes: content[:end], initialMemory: int(binary.BigEndian.Uint64(content[end:]))}
}
