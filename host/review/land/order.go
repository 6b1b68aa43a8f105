package land

import (
	"context"
	"slices"

	"github.com/sluice/sluice/host/policy/change"
	"github.com/sluice/sluice/host/review"
	"github.com/sluice/sluice/host/sys/git"
	"github.com/sluice/sluice/host/work"
	"github.com/sluice/sluice/store"
)

// mergedByHand returns the author's last commit, if that holds the whole change and has reached the
// branch without Sluice. What has been edited or reverted there since must stay so.
func (t *train) mergedByHand(ctx context.Context, a *review.Approval, onto git.Commit) (string, error) {
	if len(a.Commits) == 0 || a.LandedOn == t.branch.Name {
		return "", nil
	}
	last := a.Commits[len(a.Commits)-1].ID
	if there, err := t.Repo.Has(ctx, onto.ID, last); err != nil || !there {
		return "", err
	}
	edits, err := t.Repo.Edits(ctx, git.Span{From: a.Base, To: a.Head})
	if err != nil {
		return "", err
	}
	committed, err := t.Repo.Lookup(ctx, last, git.Paths(edits))
	if err != nil || slices.ContainsFunc(edits, func(edit git.Edit) bool { return committed[edit.Path] != edit.New }) {
		return "", err
	}
	return last, nil
}

// awaited refuses a change that must follow other work which the branch lacks.
func (t *train) awaited(ctx context.Context, a *review.Approval, onto git.Commit) (*Refusal, error) {
	const inOrder = ", or all in order with `sluice work land --all`."
	if name := t.branch.Name; name == t.rules.Target && a.LandedOn != name {
		if missing, err := t.missingDependency(ctx, a, onto); err != nil {
			return nil, err
		} else if missing != "" {
			return refusalOf(a, Waiting, "it depends on task "+missing+", which has not landed on "+name, "Land that first"+inOrder), nil
		}
		if behind, err := t.behind(ctx, a, onto); err != nil {
			return nil, err
		} else if behind {
			return refusalOf(a, Waiting, "it builds on commits of the remote's "+name+" that yours lacks", "Pull "+name+", and land again."), nil
		}
	}
	unready, err := change.Unready(ctx, t.Repo, onto.ID, a.Base, a.Head)
	if err != nil || len(unready) == 0 {
		return nil, err
	}
	return refusalOf(a, Waiting, "it builds on other tasks' work in "+change.ListPaths(unready)+", which is not on "+t.branch.Name,
		"Land the tasks that changed those files first"+inOrder), nil
}

// missingDependency returns a task that a change depends on and that is plainly not there, or "".
func (t *train) missingDependency(ctx context.Context, a *review.Approval, onto git.Commit) (string, error) {
	upstream, err := store.Read(ctx, t.DB, func(tx *store.Tx) ([]change.Submission, error) { return work.Upstream(tx, a.Task, "") })
	if err != nil {
		return "", err
	}
	for _, dependency := range upstream {
		if slices.ContainsFunc(t.cars, func(c *car) bool { return c.Task.ID == dependency.Task }) {
			continue
		}
		if lacks, err := t.lacks(ctx, onto, dependency); err != nil || lacks {
			return dependency.Task, err
		}
	}
	return "", nil
}

// lacks goes by content if it must, since a landed commit may have been rebased or squashed since.
func (t *train) lacks(ctx context.Context, onto git.Commit, other change.Submission) (bool, error) {
	if other.Landed == "" {
		return true, nil
	}
	if there, err := t.Repo.Has(ctx, onto.ID, other.Landed); err != nil || there {
		return false, err
	}
	if kept, err := t.Repo.Resolve(ctx, other.Head); err != nil || kept == "" { // it was pruned, long after it landed
		return false, err
	}
	tree, conflicts, err := change.Apply(ctx, t.Repo, onto, other.Base, other.Head)
	return len(conflicts) == 0 && tree != onto.Tree, err
}

// behind reports whether a change starts from a commit of the target that this clone has only fetched.
func (t *train) behind(ctx context.Context, a *review.Approval, onto git.Commit) (bool, error) {
	origin, err := change.Origin(ctx, t.Repo, a.Base)
	if err != nil || origin == "" || origin == t.start.ID || t.branch.Refs != git.RefStore(t.Repo) {
		return false, err
	}
	if there, err := t.Repo.Has(ctx, onto.ID, origin); err != nil || there {
		return false, err
	}
	fetched, err := t.rules.TargetOr("").Fetched(ctx, t.Repo)
	if err != nil {
		return false, err
	}
	return t.Repo.Has(ctx, fetched, origin)
}
