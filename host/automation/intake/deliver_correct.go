package intake

import (
	"context"
	"fmt"

	"github.com/sluice/sluice/host/automation/delivery"
	"github.com/sluice/sluice/host/factory/run"
	"github.com/sluice/sluice/store"
)

// The causes of a delivery's decisions, beside [run.RoundsSpent].
const (
	noChange    store.Cause = "no_change"
	undelivered store.Cause = "undelivered"
)

// correct sends an issue's run back for some faults, in the transaction that notes them as heeded. If it
// has no round left, or has changed nothing, that takes a person's answer to a decision with the cause.
func (s *Service) correct(ctx context.Context, route delivery.Route, issue *store.Issue, cause store.Cause, faults ...delivery.Fault) error {
	c, d := delivery.CorrectionFor(actor, faults...), &issue.Delivery
	if cause == noChange || d.Rounds >= s.Rules.Policy.Factory.MaxReviewRounds {
		answer, err := store.Read(ctx, s.DB, func(tx *store.Tx) (int64, error) { return lastRetry(tx, issue, cause) })
		switch {
		case err != nil:
			return err
		case answer > d.Answer:
			d.Answer = answer
		case cause == noChange:
			return s.askToGoOn(ctx, issue, cause, fmt.Sprintf("Run %s has changed nothing, so there is nothing to deliver.", issue.Run), "Try again, with your remark")
		default:
			text := fmt.Sprintf("The work needs a correction for %s. It has had %d, and factory.max_review_rounds allows no more.", c.Why, d.Rounds)
			return s.askToGoOn(ctx, issue, cause, text, "Allow one more correction")
		}
	}
	if err := c.Prepare(ctx, route, delivery.WorkOf(issue), d); err != nil {
		return err
	}
	issue.Stage, issue.Note = store.IssueWaiting, "a correction is due for "+c.Why
	return s.DB.Update(ctx, func(tx *store.Tx) error {
		if err := c.Begin(tx); err != nil {
			return err
		}
		return s.save(tx, issue)
	})
}

// lastRetry returns the last decision with a cause by which a person has let an issue's run go on, or zero.
func lastRetry(tx *store.Tx, issue *store.Issue, cause store.Cause) (id int64, _ error) {
	r, err := tx.Run(issue.Run)
	if err != nil {
		return 0, err
	}
	decisions, err := tx.TopicQuestions(issue.Topic().ID)
	for _, d := range decisions {
		if d.Cause == cause && d.State == store.QuestionAnswered && run.Chosen(d).Effect == run.Retry && d.CreatedAt >= r.CreatedAt {
			id = max(id, d.ID)
		}
	}
	return id, err
}

// askToGoOn has a person say whether a delivery is to go on.
func (s *Service) askToGoOn(ctx context.Context, issue *store.Issue, cause store.Cause, text, retry string) error {
	return s.ask(ctx, issue, cause, text, []store.Option{{Label: retry, Effect: run.Retry}, {Label: "Leave the rest to people", Effect: run.Abort}})
}
