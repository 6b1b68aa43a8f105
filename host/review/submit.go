package review

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/sluice/sluice/host/fault"
	"github.com/sluice/sluice/host/policy"
	"github.com/sluice/sluice/host/work"
	"github.com/sluice/sluice/store"
)

// While a submission is judged, its claim is kept this far from expiry.
const (
	claimMargin = 15 * time.Second
	heartbeat   = claimMargin / 3
)

// Submit freezes a task's change and puts it before the checks and gates. If
// they refuse it, the task keeps its claim.
func (s *Service) Submit(ctx context.Context, proof work.Proof, allowEmpty bool) (Outcome, error) {
	authorize := func(tx *store.Tx) (work.Task, error) { return work.Authorize(tx, proof) }
	claimed, err := store.Read(ctx, s.DB, authorize)
	if err != nil {
		return Outcome{}, err
	}
	judging, stop := s.KeepAlive(ctx, proof, claimed.ExpiresAt)
	defer stop()

	outcome, err := s.step(judging, func(rules *policy.Resolved, first bool) (Outcome, error) {
		task, err := store.Read(judging, s.DB, authorize)
		if err != nil {
			return Outcome{}, err
		}
		frozen, err := s.freeze(judging, task, rules.Applied)
		if err != nil {
			return Outcome{}, err
		}
		h := &hearing{step: "submit", actor: task.Owner, task: task, rules: rules, submission: frozen, rerunChecks: first, allowEmpty: allowEmpty}
		if err := s.hear(judging, h); err != nil {
			return Outcome{}, err
		}
		// The commit ends the claim, which the heartbeat must not take for its loss.
		return s.decide(ctx, h, authorize, func(tx *store.Tx, task *work.Task) error {
			return work.EnterReview(tx, task, frozen.Submission, h.paths())
		})
	})
	if lost, ok := errors.AsType[*fault.Error](context.Cause(judging)); ok && err != nil && outcome.ID == "" {
		err = lost
	}
	if claimed.Worktree != s.Repo.Root {
		outcome.Warnings = append(outcome.Warnings, "the change was read from "+claimed.Worktree+", where the task was claimed")
	}
	return outcome, err
}

// KeepAlive renews a claim until stop is called. If the claim is lost all the
// same, the context ends with that cause, and running checks with it.
func (s *Service) KeepAlive(ctx context.Context, proof work.Proof, expiry work.Time) (_ context.Context, stop func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	var beating sync.WaitGroup
	beating.Go(func() {
		for wait := min(heartbeat, time.Until(expiry.Std())-claimMargin); ; wait = heartbeat {
			select {
			case <-ctx.Done():
				return
			case <-time.After(wait):
			}
			if err := s.Work.KeepAlive(ctx, proof, claimMargin); err != nil {
				cancel(fmt.Errorf("keep the claim alive: %w", err))
			}
		}
	})
	return ctx, func() {
		cancel(nil)
		beating.Wait()
	}
}
