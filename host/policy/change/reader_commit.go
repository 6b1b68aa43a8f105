package change

import (
	"context"
	"slices"

	"github.com/sluice/sluice/host/sys/git"
	"github.com/sluice/sluice/sdk/abi"
)

// OpenCommit compares a commit with its first parent. A merge keeps only the files that differ
// from every parent, which are its own work. The caller must close the result.
func (r *Reader) OpenCommit(ctx context.Context, id string) (*Reader, error) {
	commit, err := r.repo.Describe(ctx, id)
	if err != nil {
		return nil, err
	}
	own, err := Open(ctx, r.repo, commit.Parent(), commit.ID)
	if err != nil || len(commit.Parents) < 2 {
		return own, err
	}
	paths, err := r.repo.PathsOf(ctx, []string{commit.ID})
	if err != nil {
		own.diff.Close()
		return nil, err
	}
	own.diff.Files = slices.DeleteFunc(own.diff.Files, func(file git.FileDiff) bool {
		_, found := slices.BinarySearch(paths, file.Path)
		return !found
	})
	return own, nil
}

// CommitPaths returns, sorted and never nil, each path that any of some commits touches.
func CommitPaths(ctx context.Context, repo *git.Repo, commits []abi.Commit) ([]string, error) {
	ids := make([]string, len(commits))
	for i, commit := range commits {
		ids[i] = commit.ID
	}
	paths, err := repo.PathsOf(ctx, ids)
	if err != nil {
		return nil, err
	}
	return append([]string{}, paths...), git.CheckFileCount(len(paths))
}
