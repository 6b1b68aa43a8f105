package change

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/sys/git"
)

const (
	// RunBranches starts the name of each run's branch.
	RunBranches = "sluice/"
	// RunTips holds the last commit of each run that is being driven. Its branch only
	// mirrors that, since an agent can commit to any branch.
	RunTips = refPrefix + "tips/"
)

// Target is a branch that work is bound for.
type Target struct {
	Branch string
	// Remote is the policy's, if it has one.
	Remote string
}

func (t Target) tracking() string {
	return "refs/remotes/" + cmp.Or(t.Remote, "origin") + "/" + t.Branch
}

// Fetched returns the remote's commit of the target as the user last fetched it, or "".
func (t Target) Fetched(ctx context.Context, repo *git.Repo) (string, error) {
	return repo.Resolve(ctx, t.tracking())
}

// tips returns the commits at which this clone knows the target, and fetches nothing. A team's
// remote overrules the clone's own branch, whose other commits would travel with a change.
func (t Target) tips(ctx context.Context, repo *git.Repo) (tips []string, local bool, _ error) {
	own := "refs/heads/" + t.Branch
	tracking := t.tracking()
	var choices [][]string
	if run, ok := strings.CutPrefix(t.Branch, RunBranches); ok {
		choices = append(choices, []string{RunTips + run, git.Seen(RunTips + run)})
	}
	if t.Remote != "" {
		choices = append(choices, []string{git.Seen(own), tracking})
	}
	choices = append(choices, []string{own, tracking})

	known, err := repo.RefTips(ctx, slices.Concat(choices...)...)
	for _, refs := range choices {
		for _, ref := range refs {
			if id := known[ref]; id != "" {
				tips = append(tips, id)
			}
		}
		if tips != nil {
			return slices.Compact(tips), refs[0] == own, nil
		}
	}
	return nil, true, err
}

// Tip returns the newest commit of the target that this clone knows, or "" if it knows none.
func (t Target) Tip(ctx context.Context, repo *git.Repo) (string, error) {
	tips, _, err := t.tips(ctx, repo)
	if len(tips) == 0 {
		return "", err
	}
	if len(tips) > 1 {
		if ahead, err := repo.Contains(ctx, tips[1], tips[0]); err != nil || ahead {
			return tips[1], err
		}
	}
	return tips[0], nil
}

// Fork returns the last commit of the target in the history of another.
func (t Target) Fork(ctx context.Context, repo *git.Repo, commit string) (string, error) {
	tips, _, err := t.tips(ctx, repo)
	if err != nil {
		return "", err
	}
	return t.fork(ctx, repo, commit, tips)
}

func (t Target) fork(ctx context.Context, repo *git.Repo, commit string, tips []string) (string, error) {
	const choose = "Run `sluice init` to find the default branch, or set \"target\" in the policy."
	switch {
	case t.Branch == "":
		return "", fault.Usage.New("there is no target branch to compare the change with").WithHint(choose)
	case len(tips) == 0:
		return "", fault.NotFound.New("this clone has no branch %s, which work is bound for", t.Branch).WithHint("Fetch it, if it still exists. " + choose)
	case slices.Contains(tips, commit):
		return commit, nil
	}
	fork, err := repo.MergeBase(ctx, commit, tips...)
	if err == nil && fork == "" {
		err = fault.Invalid.New("the work shares no history with branch %s", t.Branch).
			WithHint("Do it on a branch that starts from %s. If this clone is shallow, run `git fetch --unshallow`.", t.Branch)
	}
	return fork, err
}

// findOrigin returns the commit that a task's work is measured from, or "" if there is none. It
// is always one of the target's, so nothing is trusted for having been there at the claim.
func findOrigin(ctx context.Context, repo *git.Repo, req Request, status *git.Status) (string, error) {
	onTarget := req.Target != "" && status.Branch == req.Target
	if status.Head == "" || onTarget && req.Remote == "" && status.Head == req.Start.Commit {
		return status.Head, nil
	}
	target := Target{req.Target, req.Remote}
	tips, local, err := target.tips(ctx, repo)
	switch {
	case err != nil:
		return "", err
	case !onTarget || !local:
		return target.fork(ctx, repo, status.Head, tips)
	}
	return originOnTarget(ctx, repo, target, req.Start.Commit, status.Head)
}

// originOnTarget has what was committed on the target itself since the claim judged too, as far as
// that can be told from what was pulled.
func originOnTarget(ctx context.Context, repo *git.Repo, target Target, start, head string) (string, error) {
	if start == "" {
		return "", nil
	}
	if kept, err := repo.Has(ctx, head, start); err != nil || !kept {
		return head, err
	}
	fetched, err := target.Fetched(ctx, repo)
	if err != nil || fetched == "" {
		return start, err
	}
	pulled, err := repo.MergeBase(ctx, head, fetched)
	if err != nil {
		return "", err
	}
	if later, err := repo.Has(ctx, pulled, start); err != nil || !later {
		return start, err
	}
	return pulled, nil
}

// takenFromTarget returns what the target has brought to a worktree since a task's start.
func takenFromTarget(ctx context.Context, repo *git.Repo, start, origin string) ([]git.Edit, error) {
	if start == origin || start == "" || origin == "" {
		return nil, nil
	}
	known, err := repo.Resolve(ctx, start) // it may have been amended, and pruned
	if err != nil || known == "" {
		return nil, err
	}
	fork, err := repo.MergeBase(ctx, start, origin)
	if err != nil || fork == "" {
		return nil, err
	}
	return repo.Edits(ctx, git.Span{From: fork, To: origin})
}
