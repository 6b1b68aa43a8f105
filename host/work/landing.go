package work

import (
	"strings"

	"github.com/sluice/sluice/host/sys/safetext"
	"github.com/sluice/sluice/store"
)

// The steps here are taken by the landing queue.

// Arrival is a submission that is on a branch.
type Arrival struct {
	Task       string
	Submission int64
	store.Landing
	// Home is true if that is the branch which the task is bound for.
	Home bool
}

// Land records an arrival. A task is known by its first landing, until it has one at home. One
// that was sent back or is in review, and has arrived all the same, is done.
func Land(tx *store.Tx, a Arrival, actor string) error {
	task, err := tx.Task(a.Task)
	if err != nil {
		return err
	}
	approved, err := tx.Submission(a.Submission)
	if err != nil {
		return err
	}
	if a.Home && task.Submission == a.Submission && (task.Status == Ready || task.Status == Backlog || task.Status == InReview) {
		if _, err := Complete(tx, &task, actor); err != nil {
			return err
		}
	}
	if a.Home || approved.Done && approved.Landed == "" {
		if err := tx.MarkLanded(a.Submission, a.Landing); err != nil {
			return err
		}
		if approved.Landing != a.Landing && task.Submission == a.Submission {
			if err := Touch(tx, &task, actor); err != nil {
				return err
			}
		}
	}
	return tx.AddEvent("task.landed", a.Task, actor, struct {
		Branch string `json:"branch"`
		Commit string `json:"commit"`
	}{a.LandedOn, a.Landed})
}

// Return takes a task whose approved submission cannot land back to ready or to review, with the
// evidence as its note. What waited for the task, and has not begun, waits again.
func Return(tx *store.Tx, id string, submission int64, to Status, actor, evidence string) (Task, error) {
	task, err := tx.Task(id)
	if err != nil || task.Submission != submission || task.Status != Done && task.Status != Ready {
		return task, err // someone has taken it up meanwhile
	}
	if err := tx.MarkLanded(submission, store.Landing{}); err != nil { // one on a side branch no longer counts
		return task, err
	}
	if to == Ready {
		if to, err = openStatus(tx, id); err != nil {
			return task, err
		}
	}
	if err := stop(tx, &task, to, "task.returned", actor, safetext.Abridge(strings.Join(safetext.Lines(evidence), "\n"), maxTextBytes/2)); err != nil {
		return task, err
	}
	dependents, err := tx.Dependents(id)
	for _, dependent := range dependents {
		if err == nil && dependent.Status == Ready {
			err = relock(tx, dependent.Task, actor)
		}
	}
	return task, err
}

func relock(tx *store.Tx, id, actor string) error {
	task, err := tx.Task(id)
	if err != nil {
		return err
	}
	return stop(tx, &task, Backlog, "task.locked", actor, task.Note)
}
