package host

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"

	"github.com/sluice/sluice/host/plugin"
	"github.com/sluice/sluice/host/policy"
	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/sys/git"
	"github.com/sluice/sluice/sdk/abi"
)

// EditorSchemaPath is the file that the default policy's "$schema" names. Its
// folder hides itself from git, since the content depends on the binary.
const EditorSchemaPath = ".sluice/editor/policy.schema.json"

// PolicySchema returns a JSON Schema of the policy file, which knows the
// settings of each gate that the worktree has.
func (e Env) PolicySchema(ctx context.Context) (json.RawMessage, error) {
	offered, err := e.shelvedPlugins(ctx)
	if err != nil {
		return nil, err
	}
	return policy.Schema(offered)
}

// WritePolicySchema brings [EditorSchemaPath] up to date.
func (e Env) WritePolicySchema(ctx context.Context) error {
	repo, err := git.Open(ctx, e.Dir)
	if err != nil {
		return err
	}
	loader := plugin.NewLoader(e.CacheDir, nil)
	defer loader.Close()
	return writeSchema(ctx, repo, loader)
}

// refreshSchema updates the editors' schema of a worktree that has a policy. No
// decision depends on it, so a failure is only a warning.
func (h *Host) refreshSchema(ctx context.Context) (warnings []string) {
	if err := writeSchema(ctx, h.Repo, h.loader); err != nil && !errors.Is(err, fault.NotFound) {
		return []string{fmt.Sprintf("The schema for editors is not up to date: %v.", err)}
	}
	return nil
}

func writeSchema(ctx context.Context, repo *git.Repo, loader *plugin.Loader) error {
	root, err := os.OpenRoot(repo.Root)
	if err != nil {
		return err
	}
	defer root.Close()
	if _, err := root.Stat(policy.Path); errors.Is(err, fs.ErrNotExist) {
		return fault.NotFound.New("this worktree has no %s", policy.Path).WithHint("Run `sluice init`, or leave out --write to print the schema.")
	}
	offered, err := loader.List(ctx, plugin.Worktree(repo), abi.KindGate)
	if err != nil {
		return err
	}
	schema, err := policy.Schema(offered)
	if err != nil {
		return err
	}
	folder := path.Dir(EditorSchemaPath)
	if err := root.MkdirAll(folder, 0o777); err != nil {
		return err
	}
	ignore := path.Join(folder, ".gitignore")
	// A repository may have committed a link here, to a file that must not be overwritten.
	for _, name := range []string{folder, ignore, EditorSchemaPath} {
		if info, err := root.Lstat(name); err == nil && info.Mode()&fs.ModeSymlink != 0 {
			return fault.Invalid.New("%s is a symbolic link", name).WithHint("Delete it.")
		}
	}
	if err := root.WriteFile(ignore, []byte("*\n"), 0o666); err != nil {
		return err
	}
	return root.WriteFile(EditorSchemaPath, schema, 0o666)
}
