package guard

import (
	"context"
	"errors"
	"iter"
	"os"
	"path/filepath"

	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/sys/git"
	"github.com/sluice/sluice/host/work"
	"github.com/sluice/sluice/sdk/abi"
)

// files names what a tool would write, each from the root of the worktree that
// holds it. It leaves out what is in no worktree of the repository.
func (s Service) files(ctx context.Context, use abi.ToolUse) (files []string, err error) {
	for _, path := range use.Paths {
		target := work.FollowLinks(absolute(absolute(s.Dir, use.Dir), path))
		root, err := s.worktree(ctx, filepath.Dir(target))
		if err != nil {
			return nil, err
		}
		if root == "" {
			continue
		}
		file, err := filepath.Rel(root, target)
		if err != nil {
			return nil, err
		}
		files = append(files, filepath.ToSlash(file))
	}
	return files, nil
}

func absolute(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

// worktree returns the root of the repository's nearest worktree around a
// folder, or "". It looks past others, such as a submodule's.
func (s Service) worktree(ctx context.Context, dir string) (string, error) {
	for root := range Roots(dir) {
		if root == s.Repo.Root {
			return root, nil
		}
		repo, err := git.Open(ctx, root)
		if err != nil && !errors.Is(err, fault.NoRepository) {
			return "", err
		}
		if err == nil && sameFile(repo.CommonDir, s.Repo.CommonDir) {
			return root, nil
		}
	}
	return "", nil
}

// Roots yields the folders at or above dir that may be the root of a worktree,
// nearest first, without starting git.
func Roots(dir string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for below, root := "", work.FollowLinks(dir); root != below; below, root = root, filepath.Dir(root) {
			if _, err := os.Lstat(filepath.Join(root, ".git")); err == nil && !yield(root) {
				return
			}
		}
	}
}

func sameFile(a, b string) bool {
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(first, second)
}
