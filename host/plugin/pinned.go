package plugin

import (
	"context"
	"os"
	"path/filepath"
)

// matchesDir has an empty file for each git blob that was found to have a SHA-256.
const matchesDir = "matches"

// pinned returns a lock's module, if the files hold the pinned bytes.
//
// To inflate a module from a commit takes longer than to load its machine code,
// so a blob that has matched its pin is read again only to be compiled or stored.
// Such a read is checked as the first was: only pinned bytes ever run.
func (l *Loader) pinned(ctx context.Context, files Files, lock *Lock, name string) (moduleBytes, error) {
	read := func(ctx context.Context) ([]byte, error) { return lock.readModule(ctx, files, name) }
	var match string
	if at, committed := files.(commit); committed && l.cacheDir != "" {
		if blob := at.moduleBlob(ctx, ModulePath(name)); blob != "" {
			match = filepath.Join(l.cacheDir, matchesDir, blob+"-"+lock.Modules[name].SHA256)
		}
	}
	if _, err := os.Stat(match); err == nil {
		return read, nil
	}
	wasm, err := read(ctx)
	if err == nil && match != "" && os.MkdirAll(filepath.Dir(match), 0o700) == nil {
		_ = os.WriteFile(match, nil, 0o600) // a cache that cannot be written only costs time
	}
	return inMemory(wasm), err
}
