package runtime

import (
	"context"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	"github.com/tetratelabs/wazero"
)

const lockPoll = 20 * time.Millisecond

// compileCached compiles through the cache on disk. It returns neither module
// nor error if that did not work, whether the cache or the module is at fault:
// compiling without the cache tells which.
func (r *Runtime) compileCached(ctx context.Context, prepared *binaryModule) (*Module, error) {
	root := filepath.Join(r.cacheDir, "compiled")
	if r.cacheDir == "" || os.MkdirAll(root, 0o700) != nil {
		return nil, nil // a read-only home only costs time
	}
	// The cache holds machine code, which runs outside any sandbox.
	if info, err := os.Stat(root); err != nil || !isPrivate(info) {
		return nil, fmt.Errorf("other users can write to the compile cache %s: delete it, and it will be made again", root)
	}

	// wazero finds code by SHA-256. This cheap name only gives each module a
	// folder that can be locked and discarded alone.
	dir := filepath.Join(root, fmt.Sprintf("%08x", crc32.ChecksumIEEE(prepared.bytes)))
	ready := filepath.Join(dir, "ready")
	_, missing := os.Stat(ready)
	if missing != nil {
		// The lock saves work and no more: entries are written atomically.
		lock := flock.New(dir + ".lock")
		if _, err := lock.TryLockContext(ctx, lockPoll); err != nil && ctx.Err() != nil {
			return nil, ctx.Err()
		}
		defer lock.Close()
	}

	code, err := wazero.NewCompilationCacheWithDir(dir)
	var module *Module
	if err == nil {
		module, err = compile(ctx, prepared, code)
	}
	switch {
	case err != nil && ctx.Err() != nil:
		return nil, ctx.Err()
	case err != nil:
		_ = os.RemoveAll(dir) // wazero would trip over a damaged entry for ever
	case missing != nil:
		_ = os.WriteFile(ready, nil, 0o600)
	}
	return module, nil
}
