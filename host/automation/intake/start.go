package intake

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/sluice/sluice/host/factory"
	"github.com/sluice/sluice/host/factory/run"
	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/sys/safetext"
	"github.com/sluice/sluice/host/work"
	"github.com/sluice/sluice/store"
)

// start has an issue's run go on in the background, or makes one if it has none. The issue is working
// from the moment that its run is, which may be so even after an error.
func (s *Service) start(ctx context.Context, issue *store.Issue) error {
	if issue.Run != "" {
		return s.resume(ctx, issue)
	}
	request, err := s.request(ctx, issue)
	if err != nil {
		return err
	}
	working := *issue
	// The run and the issue are stored together, so that no kill can give an issue two runs.
	request.Opened = func(tx *store.Tx, r run.Run) error {
		if r.Goal == "" {
			spec := work.Spec{Title: issue.Title, Objective: objective(issue)}
			if _, err := s.Runs.AddTask(tx, r, r.Board, spec); err != nil {
				return err
			}
		}
		working.Stage, working.Note, working.Board, working.Run = store.IssueWorking, "", r.Board, r.ID
		return s.save(tx, &working)
	}
	_, failure := s.Factory.Start(ctx, request)
	stored, err := s.load(context.WithoutCancel(ctx), issue.Number)
	if err == nil && stored.Stage == store.IssueWorking {
		*issue = stored
	}
	return errors.Join(failure, err)
}

// resume leaves alone a run that is over, which is for the issue's lane to deal with.
func (s *Service) resume(ctx context.Context, issue *store.Issue) error {
	r, err := s.Runs.Get(ctx, issue.Run)
	if err != nil || run.Over(r) {
		return err
	}
	if r.Upstream != "" && !issue.Delivered && s.listed != nil { // the answer may be to try again on a mended target
		if err := s.catchUp(ctx, r.ID); err != nil {
			return err
		}
	}
	if _, err := s.Factory.Detach(ctx, r.ID); err != nil {
		return err
	}
	return s.move(ctx, issue, store.IssueWorking, "")
}

// catchUp has a run take in the forge's target as it is now.
func (s *Service) catchUp(ctx context.Context, id string) error {
	tip, err := s.courier().Tip(ctx)
	if err != nil {
		return err
	}
	return s.DB.Update(ctx, func(tx *store.Tx) error {
		r, err := tx.Run(id)
		if r.Upstream = tip; err != nil {
			return err
		}
		return tx.SaveFooting(r)
	})
}

func (s *Service) request(ctx context.Context, issue *store.Issue) (r factory.Request, err error) {
	r = factory.Request{Lane: issue.Lane, Topic: issue.Topic().ID, Board: issue.Board, Detach: true}
	workers, err := store.Read(ctx, s.DB, (*store.Tx).Workers)
	if err != nil {
		return r, err
	}
	r.Pooled = len(workers) > 0
	if issue.Lane == store.LaneAdvisory || len(s.Rules.Policy.Factory.Pools.Plan) > 0 {
		r.Goal = strings.TrimSpace(issue.Title + "\n\n" + objective(issue))
	}
	if issue.ByWriter {
		r.Asked = issue.Title + "\n\n" + issue.Body
	}
	if r.Base, err = s.courier().Tip(ctx); err != nil {
		return r, err
	}
	if r.Footing.Target = s.Rules.Target; s.Pulls != nil { // this clone's branch may be stale, or have commits of its own
		r.Footing.Upstream = r.Base
	}
	if r.Board == "" || issue.Lane == store.LaneDelivery { // only advice goes on in a second run
		r.Board, err = store.Read(ctx, s.DB, func(tx *store.Tx) (string, error) { return newBoard(tx, issue) })
	}
	return r, err
}

// objective is the issue's body, and its brief if it has one. Prompts fence it as data.
func objective(issue *store.Issue) string {
	if issue.Brief == nil || issue.Lane == store.LaneAdvisory {
		return issue.Body
	}
	return strings.TrimSpace(issue.Body + "\n\nAn agent has refined the issue into this brief:\n\n" + issue.Brief.String())
}

// newBoard returns a name that no board has, such as "issue-12", "issue-12-2" or "issue-12-advice".
func newBoard(tx *store.Tx, issue *store.Issue) (string, error) {
	stem := fmt.Sprint("issue-", issue.Number)
	if issue.Lane == store.LaneAdvisory {
		stem += "-advice"
	}
	return work.FreeBoard(tx, stem)
}

// explain puts an error and its hint on one line.
func explain(err error) string {
	const maxBytes = 600
	return safetext.Abridge(safetext.Squeeze(strings.TrimSuffix(fault.Redact(err), ".")+". "+fault.From(err).Hint), maxBytes)
}
