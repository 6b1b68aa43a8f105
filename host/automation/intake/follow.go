package intake

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/sluice/sluice/host/factory/run"
	"github.com/sluice/sluice/store"
)

// runBroke is the cause of a decision about a run that a failure of the host has stopped.
const runBroke store.Cause = "run_stopped"

// stopTime is how long a pass waits for a run's agents to end. Its driver ends them in any case.
const stopTime = 30 * time.Second

// follow brings the stage of each issue into line with its run. It makes no request.
func (s *Service) follow(ctx context.Context) error {
	return s.each(ctx, s.followOne, store.IssueWorking, store.IssueAsking, store.IssueWaiting)
}

// standing is a run, and what it waits for.
type standing struct {
	run.Standing
	// ownQuestion is true if the issue has a decision of its own that has yet to be acted on.
	ownQuestion bool
}

func standingOf(tx *store.Tx, issue *store.Issue) (st standing, err error) {
	if st.Standing, err = run.StandingOf(tx, issue.Run); err != nil {
		return st, err
	}
	own, err := tx.TopicQuestions(issue.Topic().ID)
	st.ownQuestion = slices.ContainsFunc(own, func(d run.Decision) bool { return !d.Heeded && d.State != store.QuestionWithdrawn })
	return st, err
}

func (s *Service) followOne(ctx context.Context, issue *store.Issue) error {
	r, err := store.Read(ctx, s.DB, func(tx *store.Tx) (standing, error) { return standingOf(tx, issue) })
	switch {
	case err != nil:
		return err
	case r.Status == run.Running && issue.Stage != store.IssueWorking: // it counts against its lane, whoever has resumed it
		return s.settle(ctx, issue, store.IssueWorking, "")
	case r.Status == run.Running:
		return nil
	case r.ownQuestion:
		return nil
	case r.Status == run.Succeeded, run.Over(r.Run) && issue.Lane == store.LaneAdvisory: // [Service.conclude] goes on from here
		if issue.Stage == store.IssueAsking { // a person has answered and resumed it, all between two passes
			return s.move(ctx, issue, store.IssueWaiting, "")
		}
		return nil
	case run.Over(r.Run):
		return s.abandon(ctx, issue, fmt.Sprintf("run %s ended as %s: %s", r.ID, r.Status, r.Note))
	case r.Expired != 0:
		return s.abandon(ctx, issue, fmt.Sprintf("decision %d expired with no answer", r.Expired))
	case r.StoppedByPerson():
		issue.Stopped = true
		return s.drop(ctx, issue, "run "+r.ID+" was "+r.Note)
	case r.Broke() && issue.Stage == store.IssueWorking:
		// The run's note may name this machine's files, and a question is shown on the issue.
		text := fmt.Sprintf("Run %s was stopped by a failure of Sluice or of its machine. `sluice run show %[1]s` says which.", r.ID)
		return s.ask(ctx, issue, runBroke, text, []store.Option{{Label: "Try again", Effect: run.Retry}, {Label: "Drop the issue", Effect: run.Abort}})
	case r.Open != 0:
		return s.move(ctx, issue, store.IssueAsking, awaiting(r.Open))
	case r.Held.Task != "":
		return s.move(ctx, issue, store.IssueAsking, "task "+r.Held.Task+" has been taken over by "+r.Held.Holder)
	case issue.Stage != store.IssueWaiting && !r.Answering:
		return s.move(ctx, issue, store.IssueWaiting, farBack(issue.Lane))
	}
	return nil
}

// reinstate takes up again the issues whose run a person has stopped, and then resumed.
func (s *Service) reinstate(ctx context.Context) error {
	issues, err := store.Read(ctx, s.DB, func(tx *store.Tx) ([]store.Issue, error) { return tx.ResumedIssues(s.source()) })
	return errors.Join(err, inOne(ctx, s.DB, issues, func(tx *store.Tx, issue *store.Issue) error {
		issue.Stage, issue.Note, issue.Stopped = store.IssueWorking, "", false
		return s.save(tx, issue)
	}))
}

// abandon ends an issue's run for good, and drops the issue.
func (s *Service) abandon(ctx context.Context, issue *store.Issue, why string) error {
	if err := s.endRun(ctx, issue, why); err != nil {
		return err
	}
	return s.drop(ctx, issue, why)
}

func (s *Service) drop(ctx context.Context, issue *store.Issue, why string) error {
	return s.settle(ctx, issue, store.IssueDropped, why)
}

// settle is [Service.move] to a stage at which the issue's own decisions are moot.
func (s *Service) settle(ctx context.Context, issue *store.Issue, to store.Stage, note string) error {
	issue.Stage, issue.Note = to, note
	return s.DB.Update(ctx, func(tx *store.Tx) error {
		if err := run.WithdrawAbout(tx, issue.Topic().ID, actor); err != nil {
			return err
		}
		return s.save(tx, issue)
	})
}

// endRun stops an issue's agents, and fails its run, which withdraws that run's decisions. The branch stays.
func (s *Service) endRun(ctx context.Context, issue *store.Issue, why string) error {
	if issue.Run == "" {
		return nil
	}
	briefly, cancel := context.WithTimeout(ctx, stopTime)
	defer cancel()
	if _, err := s.Factory.Stop(briefly, issue.Run); err != nil && (ctx.Err() != nil || !errors.Is(briefly.Err(), context.DeadlineExceeded)) {
		return err
	}
	return s.DB.Update(ctx, func(tx *store.Tx) error {
		r, err := tx.Run(issue.Run)
		if err != nil || run.Over(r) {
			return err
		}
		return run.SetStatus(tx, &r, run.Failed, actor, why)
	})
}
