package change

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/sluice/sluice/host/sys/git"
	"github.com/sluice/sluice/sdk/abi"
)

// Differing returns the files of a change that a worktree does not hold as they
// are in head, sorted, except those that match a pattern of ignore.
func Differing(ctx context.Context, worktree *git.Repo, base, head string, ignore []string) ([]string, error) {
	var edits []git.Edit
	var index *git.Index
	var group errgroup.Group
	group.Go(func() (err error) { edits, err = worktree.Edits(ctx, git.Span{From: base, To: head}); return })
	group.Go(func() (err error) { index, err = worktree.Index(ctx); return })
	if err := group.Wait(); err != nil {
		return nil, err
	}
	ignored := abi.NewPatternSet(ignore...)
	edits = slices.DeleteFunc(edits, func(edit git.Edit) bool { return ignored.Match(edit.Path) })
	now, err := current(ctx, worktree, index, edits)
	if err != nil {
		return nil, err
	}
	var differing []string
	for _, edit := range edits {
		if now[edit.Path] != edit.New {
			differing = append(differing, edit.Path)
		}
	}
	slices.Sort(differing)
	return differing, nil
}

// current returns what a worktree holds at the paths of some edits. A deleted
// file that stays on disk, untracked and ignored, counts as gone.
func current(ctx context.Context, worktree *git.Repo, index *git.Index, edits []git.Edit) (git.Entries, error) {
	now, err := worktree.Hash(ctx, index, git.Paths(edits))
	if err != nil {
		return nil, err
	}
	var status *git.Status
	for _, edit := range edits {
		if edit.New.Exists() || !now[edit.Path].Exists() || index.Files[edit.Path].Exists() {
			continue
		}
		if status == nil {
			if status, err = worktree.Status(ctx, false); err != nil {
				return nil, err
			}
		}
		if status.Files[edit.Path] != git.Present {
			delete(now, edit.Path)
		}
	}
	return now, nil
}

// Lacking returns the tasks whose work a worktree plainly lacks, in the order
// given. Work that is there and has been edited further, or that its history
// once held, is not lacking.
func Lacking(ctx context.Context, repo *git.Repo, submissions []Submission) ([]string, error) {
	if len(submissions) == 0 {
		return nil, nil
	}
	heads := headsOf(submissions)
	var edits map[string][]git.Edit
	var index *git.Index
	var group errgroup.Group
	group.Go(func() (err error) { edits, err = repo.CommitEdits(ctx, heads); return })
	group.Go(func() (err error) { index, err = repo.Index(ctx); return })
	if err := group.Wait(); err != nil {
		return nil, err
	}
	var all []git.Edit
	for _, head := range heads {
		all = append(all, edits[head]...)
	}
	now, err := current(ctx, repo, index, all)
	if err != nil {
		return nil, err
	}
	// A version that another of these tasks replaced has served its purpose.
	replaced := map[version]bool{}
	for _, edit := range all {
		if now[edit.Path] == edit.New {
			replaced[version{edit.Path, edit.Old}] = true
		}
	}

	var lacking []string
	for _, submission := range submissions {
		own, known := edits[submission.Head]
		doubtful := slices.DeleteFunc(slices.Clone(own), func(edit git.Edit) bool {
			return now[edit.Path] == edit.New || replaced[version{edit.Path, edit.New}]
		})
		var lacks bool
		if !known { // it may have been pruned
			lacks, err = repo.Has(ctx, "HEAD", submission.Landed)
			lacks = !lacks
		} else if len(doubtful) > 0 {
			lacks, err = lacksEdits(ctx, repo, index, submission, doubtful, now)
		}
		if err != nil {
			return nil, err
		}
		if lacks {
			lacking = append(lacking, submission.Task)
		}
	}
	return lacking, nil
}

// lacksEdits reports whether some edit of a submission never reached a worktree.
func lacksEdits(ctx context.Context, repo *git.Repo, index *git.Index, submission Submission, edits []git.Edit, now git.Entries) (bool, error) {
	tip, err := repo.Resolve(ctx, "HEAD")
	if err != nil {
		return false, err
	}
	commits, err := repo.Log(ctx, tip, submission.Base)
	if err != nil {
		return false, err
	}
	ids := commitIDs(commits)
	if slices.Contains(ids, submission.Landed) {
		return false, nil
	}
	history, err := repo.CommitEdits(ctx, ids)
	if err != nil {
		return false, err
	}
	held := versionsIn(history)
	for _, edit := range edits {
		switch file := now[edit.Path]; {
		case held[version{edit.Path, edit.New}]:
		case file == edit.Old, !edit.New.Exists():
			return true, nil
		default:
			if missed, err := missedEdit(ctx, repo, index, edit); missed || err != nil {
				return true, err
			}
		}
	}
	return false, nil
}

// missedEdit reports whether a file that has been edited on disk is known to hold no part of this
// edit, so that undoing the edit changes nothing.
func missedEdit(ctx context.Context, worktree *git.Repo, index *git.Index, edit git.Edit) (bool, error) {
	stored, err := worktree.Store(ctx, index, []string{edit.Path})
	if err != nil || edit.Old.ID == edit.New.ID {
		return false, err
	}
	undone, clean, err := worktree.MergeFile(ctx, stored[edit.Path], edit.New, edit.Old)
	return clean && undone == stored[edit.Path], err
}
