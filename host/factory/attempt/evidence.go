package attempt

import (
	"context"

	"github.com/sluice/sluice/host/sys/git"
	"github.com/sluice/sluice/sdk/abi"
)

// maxImpactLines is how much of the tree a reviewer's prompt has.
const maxImpactLines = 60

// index keeps the symbol graph fresh for the gates. If it cannot, they say what is stale.
func (a *performance) index(ctx context.Context, repo *git.Repo) {
	if err := a.Evidence.RefreshGo(ctx, func() (*git.Repo, error) { return repo, nil }); err != nil && ctx.Err() == nil {
		a.Tell(a.Task, "cannot index the change: "+err.Error())
	}
}

// recall adds what is known about the task, as it holds in the turn's own worktree.
func (a *performance) recall(ctx context.Context, b *briefing, repo *git.Repo) (err error) {
	subject := a.task
	if a.Role == string(abi.RolePlan) {
		subject.Title, subject.Board = subject.Title+"\n"+b.Run.Goal, b.Run.Board
	}
	if b.Briefing, err = a.Notes.In(repo).Brief(ctx, subject, nil); err != nil || a.Role == string(abi.RoleImplement) {
		return err
	}
	if b.HandOvers = nil; a.Role == string(abi.RoleReview) {
		impact, err := a.Evidence.In(repo).OfChange(ctx, a.Task, b.Change.Base, b.Change.Head, abi.ImpactParams{Limit: 1000})
		if len(impact.Symbols) > 0 {
			b.Impact = append(impact.Outline(maxImpactLines), impact.Summary())
		}
		return err
	}
	return nil
}
