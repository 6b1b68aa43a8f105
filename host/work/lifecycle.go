package work

import (
	"cmp"
	"context"

	"github.com/sluice/sluice/store"
)

type reasonDetail struct {
	Reason string `json:"reason,omitempty"`
}

// Cancel ends a task for good, or until a retry. What depends on it keeps
// waiting.
func (s *Service) Cancel(ctx context.Context, ref Ref, reason string) (Task, error) {
	return s.change(ctx, ref, func(tx *store.Tx, task *Task) error {
		if err := Require(*task, "be cancelled", Backlog, Ready, InProgress, InReview, Blocked); err != nil {
			return err
		}
		if err := s.requireSayOver(tx, task.Board); err != nil {
			return err
		}
		if task.Status == InProgress {
			if err := s.caller.RequireOperator("cancel a claimed task"); err != nil {
				return err
			}
		}
		if err := s.requireRewritable(tx, *task, "cancel"); err != nil {
			return err
		}
		return s.cancel(tx, task, reason)
	})
}

func (s *Service) cancel(tx *store.Tx, task *Task, reason string) error {
	if err := vacate(tx, task, Cancelled, reason); err != nil {
		return err
	}
	return save(tx, task, taskCancelled, s.caller.Name, struct {
		reasonDetail
		writing
	}{reasonDetail{reason}, s.caller.writing()})
}

// Retry opens a task again that is in review, blocked or cancelled.
func (s *Service) Retry(ctx context.Context, ref Ref) (Task, error) {
	return s.change(ctx, ref, func(tx *store.Tx, task *Task) error {
		if err := cmp.Or(Require(*task, "be retried", InReview, Blocked, Cancelled), s.requireSayOver(tx, task.Board)); err != nil {
			return err
		}
		if task.Status == Cancelled {
			if err := s.requireRewritable(tx, *task, "bring back"); err != nil {
				return err
			}
		}
		return reopen(tx, task, s.caller.Name)
	})
}

func reopen(tx *store.Tx, task *Task, actor string) error {
	status, err := openStatus(tx, task.ID)
	if err != nil {
		return err
	}
	return stop(tx, task, status, "task.retried", actor, "")
}

// Recover ends a claim without its token, and records why.
func (s *Service) Recover(ctx context.Context, ref Ref, reason string) (Task, error) {
	if err := s.caller.RequireOperator("end a claim without its token"); err != nil {
		return Task{}, err
	}
	reason, err := cleanLine("reason", reason, maxTextBytes)
	if err != nil {
		return Task{}, err
	}
	return s.change(ctx, ref, func(tx *store.Tx, task *Task) error {
		if err := Require(*task, "be recovered", InProgress); err != nil {
			return err
		}
		return stop(tx, task, Ready, "task.recovered", s.caller.Name, reason)
	})
}

// change applies an edit to one task, in one transaction.
func (s *Service) change(ctx context.Context, ref Ref, edit func(*store.Tx, *Task) error) (Task, error) {
	return store.Write(ctx, s.db, func(tx *store.Tx) (Task, error) {
		task, err := Load(tx, ref)
		if err == nil {
			err = edit(tx, &task)
		}
		return task, err
	})
}

// stop moves a task to a status in which it holds no claim, lease or
// reservation.
func stop(tx *store.Tx, task *Task, to Status, kind store.EventKind, actor, reason string) error {
	if err := vacate(tx, task, to, reason); err != nil {
		return err
	}
	return save(tx, task, kind, actor, reasonDetail{reason})
}

// vacate is [stop], but leaves the task to be saved.
func vacate(tx *store.Tx, task *Task, to Status, reason string) error {
	if err := CheckText("reason", reason); err != nil {
		return err
	}
	task.Unclaim(to)
	task.Note = reason
	return tx.DropLeases(task.ID)
}

// The steps below are taken by package review, inside the transaction that
// records why.

// EnterReview stores an accepted submission and ends the task's claim. Its
// leases, and the files that it changed, stay reserved. It is refused if
// another task holds one of those files.
func EnterReview(tx *store.Tx, task *Task, submission store.Submission, files []string) error {
	ledger, err := openLedger(tx, fileRegions(files))
	if err == nil {
		err = dropLapsed(tx, *task)
	}
	if err != nil {
		return err
	}
	var reserved []store.Extent
	for _, file := range files {
		r := newRegion(file, true)
		if err := ledger.requireFree(task.ID, []region{r}); err != nil {
			return err
		}
		if !ledger.isShared(r) {
			reserved = append(reserved, r.stored())
		}
	}
	holder := task.Owner
	if holder == "" && len(task.Authors) > 0 { // an override lets in a change whose claim has ended
		holder = task.Authors[len(task.Authors)-1]
	}
	if err := tx.Reserve(task.ID, holder, reserved); err != nil {
		return err
	}
	if err := tx.AddSubmission(&submission); err != nil {
		return err
	}
	owner := task.Owner
	task.Unclaim(InReview)
	task.Note, task.Submission = "", submission.ID
	return save(tx, task, "task.submitted", owner, struct {
		Base string `json:"base"`
		Head string `json:"head"`
	}{submission.Base, submission.Head})
}

// AddReview stores a review of the task's submission.
func AddReview(tx *store.Tx, task *Task, review store.Review) error {
	if err := tx.AddReview(task.Submission, review); err != nil {
		return err
	}
	return save(tx, task, "task.reviewed", review.Reviewer, struct {
		Verdict  string    `json:"verdict"`
		Evidence string    `json:"evidence,omitempty"`
		Comments []Comment `json:"comments,omitempty"`
	}{review.Verdict, review.Evidence, review.Comments})
}

// SendBack returns a task from review to ready, with the reviewer's findings.
func SendBack(tx *store.Tx, task *Task, reviewer, findings string) error {
	return stop(tx, task, Ready, "task.returned", reviewer, findings)
}

// Complete makes a task in review done, and returns the tasks that this makes
// ready.
func Complete(tx *store.Tx, task *Task, actor string) (unlocked []string, err error) {
	if err := stop(tx, task, Done, "task.completed", actor, ""); err != nil {
		return nil, err
	}
	if err := tx.MarkDone(task.Submission); err != nil {
		return nil, err
	}
	dependents, err := tx.Dependents(task.ID)
	if err != nil {
		return nil, err
	}
	for _, dependent := range dependents {
		if dependent.Status != Backlog {
			continue
		}
		status, err := openStatus(tx, dependent.Task)
		if err != nil {
			return nil, err
		}
		if status != Ready {
			continue
		}
		next, err := tx.Task(dependent.Task)
		if err != nil {
			return nil, err
		}
		next.Status = Ready
		if err := save(tx, &next, "task.unlocked", actor, nil); err != nil {
			return nil, err
		}
		unlocked = append(unlocked, next.ID)
	}
	return unlocked, nil
}
