package attempt

import (
	"context"

	"github.com/sluice/sluice/host/factory/run"
	"github.com/sluice/sluice/host/knowledge/extract"
	"github.com/sluice/sluice/host/policy/check"
	"github.com/sluice/sluice/store"
)

// advise leaves the advice in the attempt's report. Its checkout has no setup, and no copies of
// ignored files, since what an adviser says is made public.
func (a *performance) advise(ctx context.Context) (run.Ending, error) {
	if draws, err := store.Read(ctx, a.DB, func(tx *store.Tx) (bool, error) { return extract.Draws(tx, a.Run) }); err != nil {
		return run.Ending{}, err
	} else if draws {
		return a.drawFacts(ctx)
	}
	result, err := a.takeTurn(ctx, func() (stage, error) {
		brief, err := store.Read(ctx, a.DB, a.briefing)
		if err != nil {
			return stage{}, err
		}
		tip, err := a.Branch.Tip(ctx)
		if err != nil {
			return stage{}, err
		}
		limits := a.rules.Policy.Intake
		brief.Head, brief.Labels, brief.RefineLabels, brief.OtherLabels = tip.ID, limits.Labels, limits.RefineLabels, limits.OtherLabels
		return a.prepareCheckout(ctx, brief, check.Job{Base: tip.ID, Head: tip.ID})
	})
	if err != nil || run.ReportOf(a.Attempt).Brief != nil {
		return run.Ending{Outcome: store.Accepted}, err
	}
	return a.unfinished(ctx, result, "the adviser reported neither a brief nor a question"), nil
}
