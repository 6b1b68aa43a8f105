package runtime

import (
	"context"
	"crypto/sha256"
	"embed"
	"fmt"
	"os"
	"path/filepath"
	goruntime "runtime"
	"runtime/debug"
	"sync"
	"time"

	"github.com/gofrs/flock"
)

const lockPoll = 5 * time.Millisecond

// CompiledDir is the folder of the cache that has machine code.
const CompiledDir = "compiled"

// preparation is the source of [prepare] and of an image's form. It is part of every cache
// key, so that no module is let through on the strength of an older version's checks.
//
//go:embed binary.go bounds.go data.go image.go imports.go instruction.go jump.go link.go meter.go outline.go reader.go
var preparation embed.FS

// maker identifies what turns a module into an image. The system is no part of it,
// since wazero's code for a processor is the same on each.
var maker = sync.OnceValue(func() []byte {
	sum := sha256.New()
	files, _ := preparation.ReadDir(".") // what is embedded can be read
	for _, file := range files {
		source, _ := preparation.ReadFile(file.Name())
		sum.Write(source)
	}
	fmt.Fprintln(sum, goruntime.GOARCH)
	if build, ok := debug.ReadBuildInfo(); ok {
		for _, library := range build.Deps {
			if library.Path == "github.com/tetratelabs/wazero" {
				fmt.Fprintln(sum, library.Version)
			}
		}
	}
	return sum.Sum(nil)
})

// ImageName returns what this runtime calls the [Image] of the module that has a SHA-256.
// The name changes with whatever would change the image, but for the processor's features.
func ImageName(digest string) string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%s%s", maker(), digest)))
}

// cacheEntry is the place of one module's image.
type cacheEntry struct {
	name string
	// path is "" if there can be no cache.
	path string
}

func (r *Runtime) cacheEntry(digest string) (cacheEntry, error) {
	entry, root := cacheEntry{name: ImageName(digest)}, filepath.Join(r.cacheDir, CompiledDir)
	if r.cacheDir == "" || os.MkdirAll(root, 0o700) != nil {
		return entry, nil //nolint:nilerr // A read-only home only costs time.
	}
	// The cache holds machine code, which runs outside any sandbox.
	if info, err := os.Stat(root); err != nil || !isPrivate(info) {
		return entry, fmt.Errorf("other users can write to the compile cache %s: delete it, and it will be made again", root)
	}
	entry.path = filepath.Join(root, entry.name)
	return entry, nil
}

// load returns nil unless the entry is whole, and fits this processor.
func (e cacheEntry) load(ctx context.Context) *Module { return linkFile(ctx, e.path, e.name) }

func linkFile(ctx context.Context, path, name string) *Module {
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil
	}
	return linkImage(ctx, file, int(info.Size()), name)
}

func (e cacheEntry) drafts() string { return e.path + ".drafts" }

// lock waits for any other process that is filling the entry. That saves work and no
// more, since each has its own draft.
func (e cacheEntry) lock(ctx context.Context) (unlock func()) {
	if e.path == "" {
		return func() {}
	}
	lock := flock.New(e.path + ".lock")
	locked, _ := lock.TryLockContext(ctx, lockPoll)
	return func() {
		if locked {
			_ = os.RemoveAll(e.drafts()) // with those of processes that were killed
		}
		_ = lock.Close()
	}
}

// keep makes an image the entry, and returns its module. It returns nil, and changes
// nothing, if the image does not load or cannot be written.
//
// Nothing is flushed, since every load checks every byte that it uses. An entry is
// replaced and never written to, because running processes have it mapped.
func (e cacheEntry) keep(ctx context.Context, image Packed) *Module {
	if e.path == "" || os.MkdirAll(e.drafts(), 0o700) != nil {
		return nil
	}
	draft, err := os.CreateTemp(e.drafts(), "")
	if err != nil {
		return nil
	}
	defer os.Remove(draft.Name())
	if err := image.Unpack(draft); draft.Close() != nil || err != nil {
		return nil
	}
	module := linkFile(ctx, draft.Name(), e.name)
	if module != nil {
		_ = os.Rename(draft.Name(), e.path) // the module works even if this does not
	}
	return module
}
