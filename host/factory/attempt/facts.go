package attempt

import (
	"context"

	"github.com/sluice/sluice/host/factory/run"
	"github.com/sluice/sluice/host/knowledge/extract"
	"github.com/sluice/sluice/host/policy/check"
	"github.com/sluice/sluice/host/policy/prompt"
	"github.com/sluice/sluice/store"
)

// drawFacts is the turn of an advisory run that has raw inputs.
func (a *performance) drawFacts(ctx context.Context) (run.Ending, error) {
	result, err := a.takeTurn(ctx, func() (stage, error) {
		brief, err := store.Read(ctx, a.DB, a.briefing)
		if err != nil {
			return stage{}, err
		}
		if err := (extract.Service{Notes: a.Notes}).Brief(ctx, a.Run, &brief); err != nil {
			return stage{}, err
		}
		tip, err := a.Branch.Tip(ctx)
		if err != nil {
			return stage{}, err
		}
		brief.Head = tip.ID
		at, err := a.prepareCheckout(ctx, brief, check.Job{Base: tip.ID, Head: tip.ID})
		at.role = prompt.Extract
		return at, err
	})
	if err != nil || run.ReportOf(a.Attempt).Facts != nil {
		return run.Ending{Outcome: store.Accepted}, err
	}
	return a.unfinished(ctx, result, "the agent reported neither facts nor an empty list"), nil
}
