package run

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/sluice/sluice/host/policy"
	"github.com/sluice/sluice/host/work"
	"github.com/sluice/sluice/sdk/abi"
	"github.com/sluice/sluice/store"
)

// Unchanged is the note of an implementer's turn that has ended well, and has changed no file.
const Unchanged = "the agent changed nothing"

// Standing is a run of a lane, and what it waits for.
type Standing struct {
	Run
	// Open is the first of its decisions that waits for a person, and Expired one that nobody has answered in time.
	Open, Expired int64
	// Answering is true if the conductor is about to answer one itself.
	Answering bool
	// Held is a task that a person has taken over.
	Held Takeover
	// Needless is true if it asks what to do, and all of its implementers have left the code as it was.
	Needless bool
}

// StandingOf returns that of a run.
func StandingOf(tx *store.Tx, id string) (st Standing, err error) {
	if st.Run, err = tx.Run(id); err != nil {
		return st, err
	}
	decisions, decisionsErr := tx.Questions(id)
	held, err := tx.Takeovers(id)
	for _, d := range slices.Backward(decisions) {
		switch d.State {
		case store.QuestionExpired:
			st.Expired = d.ID
		case Open:
			if itself, err := SelfAnswerable(tx, d); err != nil {
				return st, err
			} else if st.Answering = st.Answering || itself; !itself {
				st.Open = d.ID
			}
		}
	}
	if tasks := slices.Sorted(maps.Keys(held)); len(tasks) > 0 {
		st.Held = held[tasks[0]]
	}
	if err = cmp.Or(decisionsErr, err); err == nil && st.Status == Escalated && st.Held.Task == "" {
		st.Needless, err = isNeedless(tx, id)
	}
	return st, err
}

func isNeedless(tx *store.Tx, id string) (bool, error) {
	attempts, err := tx.Attempts(id)
	attempts = slices.DeleteFunc(attempts, func(a Attempt) bool { return a.Role != string(abi.RoleImplement) })
	return len(attempts) > 0 && !slices.ContainsFunc(attempts, func(a Attempt) bool { return a.Note != Unchanged }), err
}

// dropNeedless cancels a job's task whose implementer has left the code as it was. Standing work is often
// needless, and a second try would only press for a change. It spares a task that a planner can revise,
// that others wait for, that has had a change before, or of which people or checks have asked something.
func dropNeedless(tx *store.Tx, node store.Node, last Attempt) (bool, error) {
	if last.Note != Unchanged || node.Integrates != "" {
		return false, nil
	}
	r, runErr := tx.Run(node.Run)
	task, taskErr := tx.Task(node.Task)
	dependents, dependentsErr := tx.Dependents(node.Task)
	messages, err := tx.Messages(node.Run)
	err = cmp.Or(runErr, taskErr, dependentsErr, err)
	if err != nil || r.Job() == "" || r.Goal != "" || task.ID == r.First || task.Status != work.Ready || task.Submission != 0 || len(dependents)+len(messages) > 0 {
		return false, err
	}
	return true, work.Move(tx, &task, work.Cancelled, Actor(r.ID), Unchanged)
}

// StoppedByPerson reports whether `sluice run stop` has stopped it.
func (st Standing) StoppedByPerson() bool {
	return st.Status == Stopped && strings.HasPrefix(st.Note, StoppedBy)
}

// Broke reports whether a failure of the host has stopped it.
func (st Standing) Broke() bool {
	return st.Status == Stopped && !st.StoppedByPerson() && !slices.Contains([]string{Interrupted, NoIntake, NoJob, JobPaused}, st.Note)
}

// Disowned returns the note with which a run must stop, since what it works for is paused or has
// left the policy. It is "" if the run may go on.
func Disowned(tx *store.Tx, r Run, p *policy.Policy) (string, error) {
	if r.Job() == "" {
		if r.Topic != "" && !p.Intake.On() {
			return NoIntake, nil
		}
		return "", nil
	}
	if _, named := p.Jobs[r.Job()]; !named {
		return NoJob, nil
	}
	if j, err := tx.Job(r.Job()); err != nil || !j.Pause.On() {
		return "", err
	}
	return JobPaused, nil
}
