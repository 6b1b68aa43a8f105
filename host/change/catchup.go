package change

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/sluice/sluice/host/git"
)

// catchUp brings the worktrees on a branch along a step that the branch has
// taken. It can be repeated, and it overwrites nobody's work.
func catchUp(ctx context.Context, repo *git.Repo, ref string, step git.Span) error {
	edits, err := repo.Edits(ctx, step)
	if err != nil || len(edits) == 0 {
		return err
	}
	worktrees, err := repo.WorktreesOn(ctx, ref)
	for _, worktree := range worktrees {
		err = errors.Join(err, catchUpWorktree(ctx, worktree, step, edits))
	}
	return err
}

func catchUpWorktree(ctx context.Context, worktree *git.Repo, step git.Span, edits []git.Edit) error {
	index, err := worktree.Index(ctx)
	if err != nil {
		return err
	}
	now, err := worktree.Hash(ctx, index, editPaths(edits))
	if err != nil {
		return err
	}
	blobs := worktree.Blobs()
	defer blobs.Close()

	stage, replace, add := git.Entries{}, git.Entries{}, git.Entries{}
	for _, edit := range edits {
		staged, file := index.Files[edit.Path], now[edit.Path]
		if staged == edit.New || staged != edit.Old && file != edit.New {
			continue // it has caught up, or someone has staged work of their own
		}
		stage[edit.Path] = edit.New
		switch {
		case file == edit.New || edit.Old.Submodule():
		case file != edit.Old:
			if err := mergeInto(ctx, worktree, blobs, step, edit, file); err != nil {
				return err
			}
		case file.Exists():
			replace[edit.Path] = edit.New
		default:
			add[edit.Path] = edit.New
		}
	}
	if err := worktree.WriteFiles(ctx, replace); err != nil {
		return err
	}
	for path := range add {
		// A folder in its place, or a file in place of its folder, is someone's.
		if _, err := worktree.Lstat(path); !errors.Is(err, fs.ErrNotExist) {
			delete(add, path)
		}
	}
	if err := worktree.WriteFiles(ctx, add); err != nil {
		return err
	}
	// The index comes last, as it is what tells a second try that this one ended.
	return worktree.Stage(ctx, stage)
}

// mergeInto adds a landed edit to a file that holds other edits and none of
// this one, since a commit of that file would undo the landing. If they
// conflict, the file stays as it is.
func mergeInto(ctx context.Context, worktree *git.Repo, blobs *git.Blobs, step git.Span, edit git.Edit, now git.Entry) error {
	file, err := missedEdit(ctx, worktree, blobs, step, edit, now)
	if file == nil {
		return err
	}
	merged, clean, err := worktree.MergeText(ctx, file.disk, file.old, file.new)
	if !clean {
		return err
	}
	return replaceFile(worktree.Path(edit.Path), merged)
}

// replaceFile gives a file new content all at once, and keeps its mode.
func replaceFile(file string, content []byte) error {
	info, err := os.Stat(file)
	if err != nil {
		return err
	}
	next, err := os.CreateTemp(filepath.Dir(file), ".sluice-")
	if err != nil {
		return err
	}
	defer os.Remove(next.Name())
	_, err = next.Write(content)
	if err := errors.Join(err, next.Chmod(info.Mode()), next.Sync(), next.Close()); err != nil {
		return err
	}
	return os.Rename(next.Name(), file)
}
