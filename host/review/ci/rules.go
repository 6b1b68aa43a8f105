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
	if rules, err = policy.ResolveGates(ctx, loader, files, applied); err != nil {
		return nil, "", err
	}
	return rules, source, nil
}

// vet returns what is wrong with the policy that the files hold, or with any module that they pin.
func vet(ctx context.Context, loader *plugin.Loader, files plugin.Files) error {
	applied, err := policy.Read(ctx, files)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	_, err = policy.Resolve(ctx, loader, files, applied)
	return err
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
// are those beside it or, if no lock is, the fallback's. So is a file that it names.
// A worktree that may be a stranger's is thus never read unless it is named.
func PolicyFile(file string, fallback plugin.Files) (plugin.Files, error) {
	if info, err := os.Stat(file); errors.Is(err, fs.ErrNotExist) || err == nil && info.IsDir() {
		return nil, fault.NotFound.New("there is no policy file %s", file).WithHint("Name a file such as %s.", policy.Path)
	}
	return policyFile{file, fallback}, nil
}

type policyFile struct {
	file     string
	fallback plugin.Files
}

// find returns where a file is beside the policy, and whether that one counts.
func (p policyFile) find(name string) (file string, beside bool) {
	if name == policy.Path {
		return p.file, true
	}
	place := func(name string) string {
		folder, own := filepath.Dir(p.file), path.Dir(policy.Path)
		if filepath.Base(folder) == own { // it is in a worktree, where a gate's file may be anywhere
			return filepath.Join(folder, "..", name)
		}
		return filepath.Join(folder, strings.TrimPrefix(name, own+"/"))
	}
	witness := name
	if strings.HasPrefix(name, path.Dir(plugin.ModulePath("any"))+"/") {
		witness = plugin.LockPath
	}
	_, err := os.Stat(place(witness))
	return place(name), !errors.Is(err, fs.ErrNotExist)
}

func (p policyFile) Name(name string) string {
	if file, beside := p.find(name); beside {
		return file
	}
	return p.fallback.Name(name)
}

func (p policyFile) Read(ctx context.Context, name string) ([]byte, error) {
	if file, beside := p.find(name); beside {
		return plugin.ReadFile(file)
	}
	return p.fallback.Read(ctx, name)
}
