package policy

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"maps"

	"github.com/sluice/sluice/host/plugin"
	"github.com/sluice/sluice/host/policy/change"
	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/sys/git"
	"github.com/sluice/sluice/host/sys/jsonc"
	"github.com/sluice/sluice/store"
)

// Applied is a policy with its lock and the files that it names. It is immutable.
type Applied struct {
	// Version counts from 1. It is zero, as are By and At, for a policy that
	// comes from files and not from the store.
	Version int64
	By      string
	At      store.Time
	// Target is the policy's target, or else the store's default.
	Target string
	// Source is the policy file, byte for byte.
	Source []byte
	Policy *Policy
	Lock   *plugin.Lock
	Named  NamedFiles
}

// Read parses the policy that the files hold, with its lock and the files that it names. If
// they hold no policy, the error matches [fs.ErrNotExist].
func Read(ctx context.Context, files plugin.Files) (*Applied, error) {
	src, err := files.Read(ctx, Path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fault.NotFound.New("%s: %w", files.Name(Path), fs.ErrNotExist).
			WithHint("Write one. `sluice policy show --source` prints the policy in force.")
	}
	if err != nil {
		return nil, err
	}
	lock, err := plugin.ReadLock(ctx, files)
	if err != nil {
		return nil, err
	}
	a, err := New(files.Name(Path), src, lock)
	if err != nil {
		return nil, err
	}
	if a.Named, err = a.Policy.readNamed(ctx, files); err != nil {
		return nil, err
	}
	return a, nil
}

// New parses a policy file, which errors call name, and joins it to a lock.
func New(name string, src []byte, lock *plugin.Lock) (*Applied, error) {
	p, err := Parse(name, src)
	if err != nil {
		return nil, err
	}
	return &Applied{Target: p.Target, Source: src, Policy: p, Lock: lock}, nil
}

// Depot returns where a clone keeps its frozen changes under this policy.
func (a *Applied) Depot(repo *git.Repo) change.Depot {
	return change.Depot{Repo: repo, Remote: a.Policy.Remote}
}

// Files returns the SHA-256, in hex, of each of the policy's own files, by
// repository path.
func (a *Applied) Files() map[string]string {
	files := map[string]string{Path: plugin.Digest(a.Source)}
	if a.Lock.Source != nil {
		files[plugin.LockPath] = plugin.Digest(a.Lock.Source)
	}
	for name, pin := range a.Lock.Modules {
		files[plugin.ModulePath(name)] = pin.SHA256
	}
	for path, text := range a.Named {
		files[path] = plugin.Digest([]byte(text))
	}
	return files
}

// Owns reports whether content is the policy's own file at path. Unlike a
// comparison with [Applied.Files], it allows for git converting line endings.
func (a *Applied) Owns(path string, content []byte) bool {
	switch path {
	case Path:
		return jsonc.Text(content) == jsonc.Text(a.Source)
	case plugin.LockPath:
		return a.Lock.Source != nil && jsonc.Text(content) == jsonc.Text(a.Lock.Source)
	}
	if text, named := a.Named[path]; named {
		return jsonc.Text(content) == text
	}
	return a.Files()[path] == plugin.Digest(content)
}

// sameFiles needs no look at the modules, since the lock pins them.
func (a *Applied) sameFiles(other *Applied) bool {
	return bytes.Equal(a.Source, other.Source) && bytes.Equal(a.Lock.Source, other.Lock.Source) && maps.Equal(a.Named, other.Named)
}
