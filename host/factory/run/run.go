// Package run is the ledger of the factory: what each run has attempted and spent,
// what its agents have reported, and what it has asked of people. It starts no
// process. Its functions that take a transaction are steps for package factory and
// package attempt.
//
// It is not a public API; only sdk/... is.
package run

import (
	"cmp"
	"errors"

	"github.com/sluice/sluice/host/knowledge/extract"
	"github.com/sluice/sluice/host/review"
	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/work"
	"github.com/sluice/sluice/store"
)

// The store's records, under the names that surfaces use.
type (
	// Run takes the tasks of one board to a branch.
	Run = store.Run
	// Status is where a run stands.
	Status = store.RunStatus
	// Attempt is one turn of one agent.
	Attempt = store.Attempt
	// Decision is a question that a run or a topic has for a person.
	Decision = store.Question
	// Line is one entry of a transcript.
	Line = store.Line
	// Money is an amount of US dollars.
	Money = store.Money
)

// The statuses of a [Run].
const (
	Running   = store.RunRunning
	Succeeded = store.RunSucceeded
	Escalated = store.RunEscalated
	Failed    = store.RunFailed
	Stopped   = store.RunStopped
	// Paused waits for a person to read its plan, or to give a task back.
	Paused = store.RunPaused
	// Incomplete was ended by a person, short of its goal.
	Incomplete = store.RunIncomplete
)

// The notes of a stopped run. Any other is a failure of the host.
const (
	// StoppedBy comes before a person's name.
	StoppedBy = "stopped by "
	// Interrupted means that its driver was told to end.
	Interrupted = "interrupted"
	// NoIntake is for an issue's run, which would have no daily budget and nobody to deliver it.
	NoIntake = `the policy has no "intake" any more`
	// NoJob and JobPaused are for a job's run, which goes on when its job does.
	NoJob     = "the policy does not have its job any more"
	JobPaused = "its job is paused"
)

// Accepted is the outcome of an [Attempt] whose work was taken.
const Accepted = store.Accepted

// Open is the state of a [Decision] that can be answered.
const Open = store.QuestionOpen

// Service answers one caller's questions about runs, and takes its reports and
// decisions. It is safe for concurrent use.
type Service struct {
	DB     *store.DB
	Caller work.Caller
	Work   *work.Service
	Review *review.Service
}

// NotResumed begins the note of a run that could not be given a driver.
const NotResumed = "it could not be resumed: "

// Actor is what the event log calls a run.
func Actor(id string) string { return "run:" + id }

// Load returns a run.
func Load(tx *store.Tx, id string) (Run, error) {
	r, err := tx.Run(id)
	if errors.Is(err, store.ErrNotFound) {
		err = fault.NotFound.New("there is no run %q", id).WithHint("See the runs with `sluice run list`.")
	}
	r.Attended = err == nil && Attended(tx, r)
	return r, err
}

// Over reports whether a run has ended for good.
func Over(r Run) bool { return r.Status.Over() }

// SetStatus moves a run. Time in which it is not running does not count against
// its deadline, and a run that is over needs no more answers. A run does not succeed
// if a person has just given it more to do, but stays as it is, for its next step to do that.
func SetStatus(tx *store.Tx, r *Run, to Status, actor, note string) error {
	if to == Succeeded {
		waiting, waitingErr := tx.WaitingMessages(r.ID)
		reopened, err := tx.OpenNodes(r.ID)
		if err := cmp.Or(waitingErr, err); err != nil || len(waiting)+len(reopened) > 0 {
			return err
		}
	}
	if r.Deadline != 0 && r.EndedAt != 0 {
		r.Deadline += tx.Now() - r.EndedAt
	}
	r.Status, r.Note, r.EndedAt = to, note, tx.Now()
	if to == Running {
		r.EndedAt = 0
		if err := tx.Beat(r.ID); err != nil {
			return err
		}
	}
	if Over(*r) {
		if err := withdraw(tx, r.ID, func(d Decision) bool { return d.State == Open }); err != nil {
			return err
		}
	}
	if Over(*r) && Advises(*r) {
		if err := extract.Settle(tx, *r); err != nil {
			return err
		}
	}
	if err := stepAside(tx, *r); err != nil {
		return err
	}
	if err := Outdate(tx, r.ID); err != nil {
		return err
	}
	if err := tx.SaveRun(*r); err != nil {
		return err
	}
	return tx.AddEvent(store.EventKind("run."+to), "", actor, struct {
		Run  string `json:"run_id"`
		Note string `json:"note,omitempty"`
	}{r.ID, note})
}
