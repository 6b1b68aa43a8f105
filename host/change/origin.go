package change

import (
	"cmp"
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/sluice/sluice/host/git"
)

// findOrigin returns the commit that a task's work is measured from: its start,
// with whatever its worktree has since taken from the target.
// Taken is the target's latest commit in that worktree, if that matters.
func findOrigin(ctx context.Context, repo *git.Repo, req Request, status *git.Status) (origin, taken string, err error) {
	start := req.Start.Commit
	if status.Head == "" || status.Head == start || req.Target == "" {
		return start, "", nil
	}
	targets, err := targetTips(ctx, repo, req, status.Branch)
	if err != nil || len(targets) == 0 {
		return start, "", err
	}
	var forked string // where the start left the target
	var group errgroup.Group
	group.Go(func() (err error) { taken, err = repo.MergeBase(ctx, status.Head, targets...); return })
	if start != "" {
		group.Go(func() (err error) { forked, err = repo.MergeBase(ctx, start, targets...); return })
	}
	switch err := group.Wait(); {
	case err != nil || taken == "":
		return start, "", err
	case forked == start: // the start holds nothing but the target's work
		return taken, taken, nil
	case forked == taken || forked == "":
		return start, taken, nil
	}
	origin, err = mergeTarget(ctx, repo, req.Start, taken)
	return origin, taken, err
}

// targetTips finds the target branch, here and as last fetched. In a worktree that is on it, only
// a team's remote can tell the target's commits from the task's.
func targetTips(ctx context.Context, repo *git.Repo, req Request, branch string) ([]string, error) {
	var tips []string
	if branch != req.Target {
		tips = append(tips, "refs/heads/"+req.Target)
	}
	if branch != req.Target || req.Remote != "" {
		tips = append(tips, "refs/remotes/"+cmp.Or(req.Remote, "origin")+"/"+req.Target)
	}
	var group errgroup.Group
	for i, ref := range tips {
		group.Go(func() (err error) { tips[i], err = repo.Resolve(ctx, ref); return })
	}
	err := group.Wait()
	return slices.DeleteFunc(tips, func(tip string) bool { return tip == "" }), err
}

// mergeTarget commits a merge of the start and the target. Where they conflict
// it takes the target's file, so the task's resolution is part of its change.
func mergeTarget(ctx context.Context, repo *git.Repo, start Start, target string) (string, error) {
	tree, conflicts, err := repo.Merge(ctx, start.Commit, target)
	if err != nil {
		return "", err
	}
	if len(conflicts) > 0 {
		theirs, err := repo.Lookup(ctx, target, conflicts)
		if err != nil {
			return "", err
		}
		resolved := git.Entries{}
		for _, path := range conflicts {
			resolved[path] = theirs[path]
		}
		if tree, err = repo.WriteTree(ctx, tree, resolved); err != nil {
			return "", err
		}
	}
	return repo.WriteCommit(ctx, tree, "Merge the target into a task's start", start.Time, start.Commit, target)
}
