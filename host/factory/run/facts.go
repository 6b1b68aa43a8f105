package run

import (
	"context"

	"github.com/sluice/sluice/host/knowledge/extract"
	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/work"
	"github.com/sluice/sluice/store"
)

// ReportFacts records those of a turn that was given raw inputs, in place of any that it has reported
// before. The ones that hold up become notes when the run ends.
func (s *Service) ReportFacts(ctx context.Context, credential work.Token, facts []extract.Fact) (extract.Assessment, error) {
	reporter := func(tx *store.Tx) (Attempt, error) { return authenticate(tx, credential, "report facts", RoleAdvise) }
	a, err := store.Read(ctx, s.DB, reporter)
	if err != nil {
		return extract.Assessment{}, err
	}
	proposal, err := extract.Service{Notes: s.Review.Memory}.Check(ctx, a.Run, facts)
	if err != nil {
		return extract.Assessment{}, err
	}
	proposal.Agent, proposal.Author = a.Agent, Owner(a)
	return proposal.Assessment, s.DB.Update(ctx, func(tx *store.Tx) error {
		a, err := reporter(tx)
		if err != nil {
			return err
		}
		if err := extract.Propose(tx, a.Run, proposal); err != nil {
			return err
		}
		counts := proposal.Assessment
		counts.Remarks = nil // they may repeat a dropped fact's words, which nothing has screened
		_, err = amend(tx, a, func(r *Report) { *r = Report{Facts: &counts} })
		return err
	})
}

// refuseDrawing keeps a turn that was given raw inputs from any other report.
func refuseDrawing(tx *store.Tx, a Attempt) error {
	if draws, err := extract.Draws(tx, a.Run); err != nil || !draws {
		return err
	}
	return fault.BadToken.New("a turn that is given raw inputs can report only facts").WithHint("Report them, or an empty list, with `sluice report facts`.")
}
