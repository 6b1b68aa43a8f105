package intake

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/sluice/sluice/host/automation/delivery"
	"github.com/sluice/sluice/host/automation/forge"
	"github.com/sluice/sluice/host/factory/run"
	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/sys/wait"
	"github.com/sluice/sluice/sdk/abi"
	"github.com/sluice/sluice/store"
)

func (s *Service) courier() delivery.Courier {
	return delivery.Courier{Queue: s.Queue, Pulls: s.Pulls, Rules: s.Rules}
}

// deliver moves on an issue of the delivery lane whose run has succeeded, or which is proposed.
func (s *Service) deliver(ctx context.Context, issue *store.Issue) error {
	route, err := s.courier().Route(delivery.WorkOf(issue))
	if err != nil {
		return err
	}
	r, err := store.Read(ctx, s.DB, func(tx *store.Tx) (run.Run, error) { return tx.Run(issue.Run) })
	switch {
	case err != nil:
		return err
	case r.Status != run.Succeeded: // a person has told it something
		issue.Delivery.NeedsPerson = false
		return s.move(ctx, issue, store.IssueWorking, "")
	case r.EndedAt != issue.Delivery.Ended:
		if offered, err := s.offer(ctx, route, issue, r); err != nil || !offered {
			return err
		}
	}
	return s.tend(ctx, route, issue)
}

// offer shows people a run's work, or else deals with why that cannot be.
func (s *Service) offer(ctx context.Context, route delivery.Route, issue *store.Issue, r run.Run) (offered bool, _ error) {
	offer, err := route.Offer(ctx, delivery.WorkOf(issue), s.Pulls != nil && s.Pulls.Forge.Site == s.Source.Site)
	lasting := func(code fault.Code) bool { return errors.Is(err, code) }
	switch {
	case errors.Is(err, delivery.ErrNoChange):
		text := fmt.Sprintf("The run has ended without changing anything, so the issue still stands:\n\n%s\n\n%s", issue.Title, issue.Body)
		return false, s.correct(ctx, route, issue, noChange, delivery.Fault{Reason: "a run that changed nothing", Text: text})
	case errors.Is(err, delivery.ErrOvertaken):
		return false, s.correct(ctx, route, issue, run.RoundsSpent, delivery.Overtaken())
	case slices.ContainsFunc([]fault.Code{fault.GateRefused, fault.Forbidden, fault.NotFound, fault.TooLarge, fault.Usage, fault.NothingReady}, lasting):
		why := fault.From(err)
		return false, s.askToGoOn(ctx, issue, undelivered, fmt.Sprintf("The work of run %s cannot be delivered: %s. %s", r.ID, why.Message, why.Hint), "Try again")
	case err != nil:
		return false, err
	}
	d := &issue.Delivery
	issue.Pull, issue.PullURL = offer.Number, offer.URL
	d.Branch, d.Ended, d.Seen = offer.Branch, r.EndedAt, ""
	return true, s.move(ctx, issue, store.IssueProposed, "")
}

// tend corrects, merges or ends work that has been offered. While nothing has changed, it asks the forge nothing.
func (s *Service) tend(ctx context.Context, route delivery.Route, issue *store.Issue) error {
	look, err := s.courier().Look(ctx, route, delivery.WorkOf(issue))
	if err != nil {
		return err
	}
	d := &issue.Delivery
	if issue.Stage == store.IssueProposed && look.Rests {
		if look.Blind {
			if ended, err := s.delivered(ctx, issue, true); err != nil || ended {
				return err
			}
		}
		if _, listed := s.listed[issue.Number]; !d.Unwanted || !listed {
			return nil
		}
		if why, err := s.unwanted(ctx, issue); err != nil || why != "" {
			return err
		}
	}
	st, failure := s.progress(ctx, route, issue, look.Paused)
	switch {
	case forge.Transient(failure) || ctx.Err() != nil:
		return failure
	case errors.Is(failure, delivery.ErrWithheld):
		d.Seen = "" // so that the next pass finds out why
		return s.move(ctx, issue, store.IssueProposed, failure.Error())
	case failure != nil:
		st = delivery.Troubled()
	case st.End != delivery.End{}:
		return s.end(ctx, issue, st.End)
	case st.Faults != nil:
		return s.correct(ctx, route, issue, run.RoundsSpent, st.Faults...)
	}
	look.Rest(d, st)
	return errors.Join(failure, s.move(ctx, issue, store.IssueProposed, st.Hold))
}

// progress inspects offered work, merges it if that is allowed, and returns how it then stands.
func (s *Service) progress(ctx context.Context, route delivery.Route, issue *store.Issue, paused bool) (delivery.Standing, error) {
	st, err := route.Inspect(ctx, delivery.WorkOf(issue))
	d := &issue.Delivery
	st.Note(d)
	d.Unwanted = false
	switch {
	case err != nil || st.End != delivery.End{} || st.Hold != "" && st.Faults == nil:
		return st, err
	case st.Faults == nil && !s.Rules.Policy.Intake.AutoMerge:
		return st.ForPerson(delivery.WorkOf(issue)), nil
	}
	why, err := s.unwanted(ctx, issue)
	switch d.Unwanted = why != ""; {
	case err != nil:
	case d.Unwanted:
		st.Faults, st.Hold, st.NeedsPerson = nil, why+", so Sluice neither corrects nor merges its work", true
	case st.Faults != nil:
	case paused:
		st.Hold = delivery.PausedNote
	default:
		return s.merge(ctx, route, issue, st)
	}
	return st, err
}

// merge takes work through the queue. Its checks may take long, so the other issues are seen to meanwhile.
func (s *Service) merge(ctx context.Context, route delivery.Route, issue *store.Issue, st delivery.Standing) (delivery.Standing, error) {
	issue.Delivery.Seen, issue.Delivery.NeedsPerson = "", false
	if err := s.move(ctx, issue, store.IssueProposed, "it is in the queue to be merged"); err != nil {
		return st, err
	}
	merging, done := context.WithCancel(ctx)
	var rounds sync.WaitGroup
	defer rounds.Wait()
	defer done()
	beside := *s
	rounds.Go(func() {
		for s.Interval > 0 && wait.For(merging, s.Interval) == nil {
			_ = beside.round(ctx, 0) // the round after the merge meets any failure again
			s.listed, s.listedAt, s.behind = beside.listed, beside.listedAt, true
		}
	})
	return route.Merge(ctx, delivery.WorkOf(issue), st, func(ctx context.Context) error { return s.admitMerge(ctx, issue) })
}

// admitMerge makes sure, after checks that may have taken long, that nobody has called the merge off.
func (s *Service) admitMerge(ctx context.Context, issue *store.Issue) error {
	if why, err := s.unwanted(ctx, issue); err != nil {
		return err
	} else if why != "" {
		return delivery.ErrWithheld
	}
	return s.courier().Admit(ctx, delivery.WorkOf(issue))
}

// unwanted says why an issue no longer asks for its work, or "" if it does.
func (s *Service) unwanted(ctx context.Context, issue *store.Issue) (string, error) {
	labels := s.Rules.Policy.Intake.Labels
	switch now, err := forge.Ask(ctx, s.Source, abi.GetIssue, abi.IssueRef{Number: issue.Number}); {
	case forge.Refused(err, abi.RefusedNotFound) || err == nil && now.Closed:
		return "the issue is closed", nil
	case err != nil:
		return "", err
	case !slices.ContainsFunc(labels, now.Has):
		return "the issue has lost its label", nil
	}
	vouch, err := s.Source.Vouched(ctx, issue.Number, labels)
	if err != nil || vouch.MayWrite || vouch.Own {
		return "", err
	}
	return "the issue's label was last set by someone without write access", nil
}

// delivered ends an issue whose work has been merged or turned down, and reports whether it has.
// Unless it must be certain, it takes the word of the conductor's watch that a pull request is open.
func (s *Service) delivered(ctx context.Context, issue *store.Issue, certain bool) (bool, error) {
	if issue.Delivery.Branch == "" {
		return false, nil
	}
	route, err := s.courier().Route(delivery.WorkOf(issue))
	if err != nil {
		return false, err
	}
	if !certain {
		if mark, err := route.Mark(ctx, delivery.WorkOf(issue)); err != nil || mark != "" && issue.Pull != 0 {
			return false, err
		}
	}
	end, err := route.End(ctx, delivery.WorkOf(issue))
	if err != nil || end == (delivery.End{}) {
		return false, err
	}
	return true, s.end(ctx, issue, end)
}

// end closes an issue against a merge that has been seen, or drops one whose pull request was closed.
func (s *Service) end(ctx context.Context, issue *store.Issue, end delivery.End) error {
	if err := s.endRun(ctx, issue, "its issue's delivery has ended"); err != nil { // a correction may be under way
		return err
	}
	issue.Stage, issue.Note = store.IssueDropped, "its pull request was closed without being merged"
	if !end.Declined {
		issue.Stage, issue.Note = store.IssueMerged, fmt.Sprintf("it is on %s as commit %s", end.Branch, end.Commit)
	}
	d := issue.Delivery
	issue.Delivery = store.Delivery{Branch: d.Branch, Rounds: d.Rounds, Merged: end.Commit}
	return s.DB.Update(ctx, func(tx *store.Tx) error {
		if err := run.WithdrawAbout(tx, issue.Topic().ID, actor); err != nil {
			return err
		}
		if err := s.save(tx, issue); err != nil || end.Declined {
			return err
		}
		return s.Source.QueueIssue(tx, forge.IssueWrite{Number: issue.Number, Close: true})
	})
}
