package runbranch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sluice/sluice/host/change"
	"github.com/sluice/sluice/host/check"
	"github.com/sluice/sluice/host/git"
	"github.com/sluice/sluice/host/policy"
	"github.com/sluice/sluice/host/review"
	"github.com/sluice/sluice/host/work"
	"github.com/sluice/sluice/sdk/abi"
	"github.com/sluice/sluice/store"
)

// Clash is why an approved change cannot be merged as it is.
type Clash struct{ Reason string }

func (c *Clash) Error() string { return c.Reason }

// Merge commits a task's approved change on the branch, once the checks pass on the
// result, and returns that commit. It fails with a [Clash] if an agent must step in.
func (b *Branch) Merge(ctx context.Context, rules *policy.Applied, task work.Task, approved store.Submission) (string, error) {
	message := review.LandingMessage(task)
	tip, err := b.Tip(ctx)
	if err != nil || tip.Ours && tip.Message == message { // it got this far before
		return tip.ID, err
	}
	if err := b.Need(ctx, approved.Head); err != nil {
		return "", err
	}
	tree, conflicts, err := change.Apply(ctx, b.Repo, tip, approved.Base, approved.Head)
	if err == nil && len(conflicts) > 0 {
		tree, err = b.regenerate(ctx, rules.Policy, task.ID, tip, tree, conflicts)
	}
	if err != nil || tree == tip.Tree {
		return tip.ID, err
	}
	merged, err := b.Repo.WriteUserCommit(ctx, tree, message, tip.ID)
	if err == nil && tip.ID != approved.Base { // else these very files have their receipts
		err = b.requireChecks(ctx, rules, task, approved, tip.ID, merged)
	}
	if err != nil {
		return "", err
	}
	if err := b.Refs().SwapRef(ctx, b.tipRef(), tip.ID, merged, "sluice: merge"); err != nil {
		return "", err
	}
	_ = b.Publish(ctx, git.Commit{ID: merged, Parents: []string{tip.ID}}) // the run cannot end until it succeeds
	return merged, nil
}

func (b *Branch) requireChecks(ctx context.Context, rules *policy.Applied, task work.Task, approved store.Submission, tip, merged string) error {
	broken, err := b.Review.Broken(ctx, rules, task, approved, tip, merged)
	if err != nil || len(broken) == 0 {
		return err
	}
	return &Clash{"once it is merged, " + review.DescribeChecks(broken)}
}

// regenerate resolves conflicts that are all in shared files, by running their
// commands on the branch's versions. Of what those write, only the shared files count.
func (b *Branch) regenerate(ctx context.Context, p *policy.Policy, task string, tip git.Commit, tree string, conflicts []string) (string, error) {
	var commands []string
	for _, path := range conflicts {
		at := slices.IndexFunc(p.Shared, func(s policy.Shared) bool { return s.Regenerate != "" && abi.Match(s.Path, path) })
		if at < 0 {
			return "", &Clash{"it conflicts with the branch in " + change.ListPaths(conflicts)}
		}
		if !slices.Contains(commands, p.Shared[at].Regenerate) {
			commands = append(commands, p.Shared[at].Regenerate)
		}
	}
	ours, err := b.Repo.Lookup(ctx, tip.ID, conflicts)
	if err == nil {
		tree, err = b.Repo.WriteTree(ctx, tree, only(ours, conflicts))
	}
	if err != nil {
		return "", err
	}
	draft, err := b.Repo.WriteCommit(ctx, tree, "Before shared files are regenerated", time.Time{}, tip.ID)
	if err != nil {
		return "", err
	}
	rebuilt, err := b.rebuild(ctx, check.Job{Task: task, Base: tip.ID, Head: draft, Workspace: p.CheckWorkspace()}, commands, conflicts)
	if err != nil {
		return "", err
	}
	return b.Repo.WriteTree(ctx, tree, only(rebuilt, conflicts))
}

// rebuild runs commands in place of the workspace's setup, which would refuse a stale
// lockfile, and returns the files at some paths.
func (b *Branch) rebuild(ctx context.Context, job check.Job, commands, paths []string) (_ git.Entries, err error) {
	const name = "regenerate"
	worktree, err := b.Repo.AddWorktree(ctx, b.worktree(name), "", job.Head)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, b.Discard(name)) }()
	for _, job.Workspace.Setup = range commands {
		if err := check.Furnish(ctx, worktree, job); err != nil {
			return nil, cmp.Or[error](ctx.Err(), &Clash{fmt.Sprintf("it conflicts with the branch in %s, and %v", strings.Join(paths, ", "), err)})
		}
	}
	index, err := worktree.Index(ctx)
	if err != nil {
		return nil, err
	}
	return worktree.Store(ctx, index, paths)
}

// only returns an entry for each path, which is zero if files has none.
func only(files git.Entries, paths []string) git.Entries {
	chosen := git.Entries{}
	for _, path := range paths {
		chosen[path] = files[path]
	}
	return chosen
}
