package change

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/sluice/sluice/host/git"
)

// catchUp brings the worktrees on a branch along a step that the branch has
// taken. It can be repeated, and it overwrites nobody's work: it returns the
// files that it left behind, by worktree.
func catchUp(ctx context.Context, repo *git.Repo, ref string, step git.Span) (map[string][]string, error) {
	edits, err := repo.Edits(ctx, step)
	if err != nil || len(edits) == 0 {
		return nil, err
	}
	behind := map[string][]string{}
	worktrees, err := repo.WorktreesOn(ctx, ref)
	for _, worktree := range worktrees {
		files, worktreeErr := catchUpWorktree(ctx, worktree, step, edits)
		if len(files) > 0 {
			behind[worktree.Root] = files
		}
		err = errors.Join(err, worktreeErr)
	}
	return behind, err
}

func catchUpWorktree(ctx context.Context, worktree *git.Repo, step git.Span, edits []git.Edit) (behind []string, err error) {
	index, err := worktree.Index(ctx)
	if err != nil {
		return nil, err
	}
	now, err := worktree.Hash(ctx, index, git.Paths(edits))
	if err != nil {
		return nil, err
	}
	blobs := worktree.Blobs()
	defer blobs.Close()

	stage, replace, add := git.Entries{}, git.Entries{}, git.Entries{}
	for _, edit := range edits {
		staged, file := index.Files[edit.Path], now[edit.Path]
		if staged == edit.New {
			continue
		}
		if staged != edit.Old && file != edit.New { // someone has staged work of their own
			behind = append(behind, edit.Path)
			continue
		}
		stage[edit.Path] = edit.New
		switch {
		case file == edit.New || edit.Old.Submodule():
		case file != edit.Old:
			merged, err := mergeInto(ctx, worktree, blobs, step, edit, file)
			if err != nil {
				return nil, err
			}
			if !merged {
				behind = append(behind, edit.Path)
			}
		case file.Exists():
			replace[edit.Path] = edit.New
		default:
			add[edit.Path] = edit.New
		}
	}
	if err := worktree.WriteFiles(ctx, replace); err != nil {
		return nil, err
	}
	for path := range add {
		// A folder in its place, or a file in place of its folder, is someone's.
		if _, err := worktree.Lstat(path); !errors.Is(err, fs.ErrNotExist) {
			delete(add, path)
			behind = append(behind, path)
		}
	}
	if err := worktree.WriteFiles(ctx, add); err != nil {
		return nil, err
	}
	slices.Sort(behind)
	// The index comes last, as it is what tells a second try that this one ended.
	return behind, worktree.Stage(ctx, stage)
}

// mergeInto adds a landed edit to a file that holds other edits and none of
// this one, since a commit of that file would undo the landing. It reports
// whether the file is now known to hold the edit. If not, it stays as it was.
func mergeInto(ctx context.Context, worktree *git.Repo, blobs *git.Blobs, step git.Span, edit git.Edit, now git.Entry) (bool, error) {
	file, err := readTexts(ctx, worktree, blobs, step, edit, now)
	if file == nil {
		return false, err
	}
	merged, clean, err := worktree.MergeText(ctx, file.disk, file.old, file.new)
	if !clean || bytes.Equal(merged, file.disk) {
		return clean, err
	}
	if missed, err := file.missEdit(ctx, worktree); !missed {
		return false, err
	}
	return true, replaceFile(worktree.Path(edit.Path), merged)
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
