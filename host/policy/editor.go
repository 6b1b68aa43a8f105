package policy

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"

	"github.com/sluice/sluice/host/plugin"
	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/sys/git"
	"github.com/sluice/sluice/sdk/abi"
)

// EditorSchemaPath is the file that the default policy's "$schema" names. Its
// folder hides itself from git, since the content depends on the binary.
const EditorSchemaPath = ".sluice/editor/policy.schema.json"

// RefreshSchema updates the editors' schema of a worktree that has a policy. No
// decision depends on it, so a failure is only a warning.
func (s *Service) RefreshSchema(ctx context.Context) (warnings []string) {
	if err := WriteSchema(ctx, s.repo, s.loader); err != nil && !errors.Is(err, fault.NotFound) {
		return []string{fmt.Sprintf("The schema for editors is not up to date: %v.", err)}
	}
	return nil
}

// WriteSchema brings [EditorSchemaPath] up to date.
func WriteSchema(ctx context.Context, repo *git.Repo, loader *plugin.Loader) error {
	root, err := os.OpenRoot(repo.Root)
	if err != nil {
		return err
	}
	defer root.Close()
	if _, err := root.Stat(Path); errors.Is(err, fs.ErrNotExist) {
		return fault.NotFound.New("this worktree has no %s", Path).WithHint("Run `sluice init`, or leave out --write to print the schema.")
	}
	offered, err := loader.List(ctx, plugin.Worktree(repo), abi.KindGate)
	if err != nil {
		return err
	}
	schema, err := Schema(offered)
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
