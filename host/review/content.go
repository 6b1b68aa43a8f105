package review

import (
	"context"

	"github.com/sluice/sluice/host/change"
	"github.com/sluice/sluice/host/policy"
	"github.com/sluice/sluice/sdk/abi"
	"github.com/sluice/sluice/store"
)

// open returns a hearing's change, and its content as the gates read it.
func (s *Service) open(ctx context.Context, h *hearing) (*change.Reader, abi.Change, error) {
	described := abi.Change{Base: h.submission.Base, Head: h.submission.Head, Commits: h.submission.Commits, History: h.rules.Policy.CommitsTravel()}
	if h.step != store.StepLand { // a landing's base is the target
		branch, err := store.Read(ctx, s.DB, func(tx *store.Tx) (string, error) { return tx.RunBranch(h.task.Board) })
		if err != nil {
			return nil, described, err
		}
		if described.Target, err = h.rules.TargetOr(branch).Tip(ctx, s.Repo); err != nil {
			return nil, described, err
		}
	}
	return s.read(ctx, h.rules.Applied, described)
}

// read gives a change its files and its messages.
func (s *Service) read(ctx context.Context, rules *policy.Applied, c abi.Change) (*change.Reader, abi.Change, error) {
	content, err := rules.Depot(s.Repo).OpenJudged(ctx, &c)
	if err == nil {
		c.Files = rules.Policy.MarkShared(content.Files())
	}
	return content, c, err
}
