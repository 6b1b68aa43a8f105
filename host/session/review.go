package session

import (
	"context"
	"errors"
	"reflect"
	"strings"

	"github.com/sluice/sluice/host/fault"
	"github.com/sluice/sluice/host/review"
	"github.com/sluice/sluice/host/work"
	"github.com/sluice/sluice/store"
)

// Diff returns a task's change, and notes which submission the caller has read. A
// caller that reads on, from the middle, is refused any other than it began.
func (k *Keeper) Diff(ctx context.Context, caller, task string, fromStart bool) (review.Diff, error) {
	diff, err := k.review.Diff(ctx, task)
	if err != nil || diff.Of.Status != work.InReview {
		return diff, err
	}
	at := seat{caller, task}
	if !fromStart {
		return diff, k.requireRead(at, diff.Of)
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	k.readings[at] = diff.Of
	return diff, nil
}

// Review gives a verdict on what the reviewer has read with [Keeper.Diff], and is
// refused if the task holds anything else by now. Like a submission, it may run on.
func (k *Keeper) Review(ctx context.Context, task string, opinion review.Opinion) (Result, error) {
	at := seat{opinion.Reviewer, task}
	kind := strings.ToUpper(strings.TrimSpace(opinion.Verdict)) + " review"
	return k.take(ctx, at, kind, func(ctx context.Context) (review.Outcome, error) {
		for {
			now, err := k.work.Report(ctx, task)
			if err == nil {
				err = work.Require(now.Task, "be reviewed", work.InReview)
			}
			if err == nil {
				err = k.requireRead(at, now.Task)
			}
			if err != nil {
				return review.Outcome{}, err
			}
			// Another reviewer's verdict moves the revision, but not what was read.
			outcome, err := k.review.Approve(ctx, work.Ref{ID: task, Revision: now.Revision}, opinion)
			if _, moved := errors.AsType[*store.StaleRevisionError](err); !moved {
				return outcome, err
			}
		}
	})
}

// requireRead refuses unless the caller has read this submission, for this brief.
func (k *Keeper) requireRead(at seat, now work.Task) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	switch read, ok := k.readings[at]; {
	case !ok:
		return fault.StaleReview.New("you have not read the change that task %s has submitted", now.ID).WithHint("Read its diff from the start.")
	case read.Submission != now.Submission || !reflect.DeepEqual(read.Spec, now.Spec):
		return fault.StaleReview.New("task %s was submitted again or edited after you read it, at revision %d", now.ID, read.Revision).
			WithHint("Read its diff again, from the start.")
	}
	return nil
}
