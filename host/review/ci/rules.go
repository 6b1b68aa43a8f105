package ci

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/sluice/sluice/host/plugin"
	"github.com/sluice/sluice/host/policy"
	"github.com/sluice/sluice/host/sys/fault"
)

// DefaultSource is what [Rules] calls the default policy.
const DefaultSource = "default"

// Rules resolves the policy that the files hold, or else the default, and says
// where it is from. It starts to load the gates' modules.
func Rules(ctx context.Context, loader *plugin.Loader, files plugin.Files) (rules *policy.Resolved, source string, err error) {
	source = files.Name(policy.Path)
	applied, err := policy.Read(ctx, files)
	if errors.Is(err, fs.ErrNotExist) {
		source = DefaultSource
		applied, err = unguardedDefault()
	}
	if err != nil {
		return nil, "", err
	}
	if rules, err = policy.Resolve(ctx, loader, files, applied); err != nil {
		return nil, "", err
	}
	loader.Preload(rules.Digests()...)
	return rules, source, nil
}

// unguardedDefault is the default policy for a repository that has none of its
// own to protect. The change that brings the first one is only warned about,
// but all else that judges is guarded as ever.
func unguardedDefault() (*policy.Applied, error) {
	const guarded = `{ "use": "protected-paths", "with": { "paths": [".sluice/**"] } },`
	const unguarded = `{ "use": "protected-paths", "mode": "warn", "with": { "judges": false } },
		{ "use": "protected-paths", "name": "judges", "with": { "ignore": [".sluice/**"] } },`
	return policy.New("default policy", []byte(strings.Replace(policy.Default, guarded, unguarded, 1)), &plugin.Lock{})
}

// PolicyFile returns files whose policy is the given file. The lock and modules
// are those beside it or, if no lock is, the fallback's. So a worktree that may
// be a stranger's is never read unless it is named.
func PolicyFile(file string, fallback plugin.Files) (plugin.Files, error) {
	if info, err := os.Stat(file); errors.Is(err, fs.ErrNotExist) || err == nil && info.IsDir() {
		return nil, fault.NotFound.New("there is no policy file %s", file).WithHint("Name a file such as %s.", policy.Path)
	}
	files := policyFile{file: file}
	if _, err := os.Stat(files.Name(plugin.LockPath)); errors.Is(err, fs.ErrNotExist) {
		files.fallback = fallback
	}
	return files, nil
}

type policyFile struct {
	file     string
	fallback plugin.Files // nil if there is a lock beside the file
}

func (p policyFile) Name(name string) string {
	switch {
	case name == policy.Path:
		return p.file
	case p.fallback != nil:
		return p.fallback.Name(name)
	}
	return filepath.Join(filepath.Dir(p.file), strings.TrimPrefix(name, path.Dir(policy.Path)))
}

func (p policyFile) Read(ctx context.Context, name string) ([]byte, error) {
	if name != policy.Path && p.fallback != nil {
		return p.fallback.Read(ctx, name)
	}
	return plugin.ReadFile(p.Name(name))
}
