package plugin

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/sys/git"
	"github.com/sluice/sluice/host/sys/jsonc"
)

// Shelf is a worktree's added modules and their lock. Changing it has no effect
// on gates until a policy is applied.
type Shelf struct {
	repo    *git.Repo
	loader  *Loader
	network http.RoundTripper
}

// NewShelf returns the shelf of a worktree.
func NewShelf(repo *git.Repo, loader *Loader) *Shelf {
	return &Shelf{repo, loader, http.DefaultTransport}
}

// List returns the built-in plugins and then the worktree's added ones.
func (s *Shelf) List(ctx context.Context) ([]Plugin, error) {
	return s.loader.List(ctx, Worktree(s.repo))
}

// Add writes exactly the planned bytes and their pin. It fails with
// [fault.Conflict] if the lock has changed since the plan.
func (s *Shelf) Add(ctx context.Context, a *Addition) error {
	if a.Unchanged {
		return nil
	}
	return s.edit(ctx, func(root *os.Root, lock *Lock) error {
		if !bytes.Equal(lock.Source, a.lockBefore) {
			return fault.Conflict.New("%s changed while %s was being added", LockPath, a.Module).WithHint("Run the command again.")
		}
		lock.Modules[a.Module] = a.pin
		return install(root, lock, a.Path, a.wasm)
	})
}

// Removal is a module that [Shelf.Remove] took away.
type Removal struct {
	Module  string   `json:"module"`
	Plugins []string `json:"plugins"`
}

// Remove unpins and deletes a module, given its name or that of its only plugin.
func (s *Shelf) Remove(ctx context.Context, name string) (removal Removal, err error) {
	err = s.edit(ctx, func(root *os.Root, lock *Lock) error {
		module, err := lock.moduleOf(name)
		if err != nil {
			return err
		}
		removal = Removal{module, sortedKeys(lock.Modules[module].Plugins)}
		delete(lock.Modules, module)
		text, err := lock.encode()
		if err != nil {
			return err
		}
		if err := replace(root, newFile{LockPath, text}); err != nil {
			return err
		}
		if err := root.Remove(ModulePath(module)); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	})
	return removal, err
}

func (l *Lock) moduleOf(name string) (string, error) {
	if _, pinned := l.Modules[name]; pinned {
		return name, nil
	}
	for _, module := range l.names() {
		plugins := l.Modules[module].Plugins
		if _, held := plugins[name]; held && len(plugins) == 1 {
			return module, nil
		} else if held {
			return "", fault.Invalid.New("plugin %s is one of %d in module %s", name, len(plugins), module).
				WithHint("Run `sluice plugin remove %s` to remove them all.", module)
		}
	}
	return "", fault.NotFound.New("no added module is named %q%s", name, jsonc.Suggest(name, l.names())).
		WithHint("See `sluice plugin list`. To stop using a built-in gate, delete it from the policy.")
}

// edit runs change on the present lock, while no other process can edit it.
func (s *Shelf) edit(ctx context.Context, change func(*os.Root, *Lock) error) error {
	mutex := flock.New(filepath.Join(s.repo.GitDir, "sluice-plugins.flock"))
	if _, err := mutex.TryLockContext(ctx, 10*time.Millisecond); err != nil {
		return fmt.Errorf("wait to edit %s: %w", LockPath, err)
	}
	defer mutex.Close()
	lock, err := ReadLock(ctx, Worktree(s.repo))
	if err != nil {
		return err
	}
	root, err := os.OpenRoot(s.repo.Root)
	if err != nil {
		return err
	}
	defer root.Close()
	if err := settle(root, lock); err != nil {
		return err
	}
	return change(root, lock)
}
