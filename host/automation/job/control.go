package job

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/sluice/sluice/host/factory"
	"github.com/sluice/sluice/host/factory/run"
	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/sys/safetext"
	"github.com/sluice/sluice/host/work"
	"github.com/sluice/sluice/sdk/abi"
	"github.com/sluice/sluice/store"
)

// Ticket is a person's place in a job's history.
type Ticket struct {
	// Call is the number of the first call that is theirs.
	Call int64 `json:"call"`
	// Joined is true if agents had work of that call already, so that no other was asked for.
	Joined bool `json:"joined,omitempty"`
}

// Result is what has come of a [Ticket].
type Result struct {
	View
	Joined bool `json:"joined,omitempty"`
	// History has the ticket's calls, oldest first.
	History []store.JobCall `json:"history"`
	// Done is true if there has been a call, and all of its work has ended well or waits to be merged.
	Done bool `json:"done"`
}

// Result returns what has come of the ticket so far: its call, and those that this has asked for. It is
// final once those have ended, or the job gets no further by itself.
func (t Ticket) Result(d Detail) (r Result, final bool) {
	r = Result{View: d.View, Joined: t.Joined, History: []store.JobCall{}}
	failed, overtaken := false, false
	for _, c := range slices.Backward(d.History) {
		if overtaken = overtaken || c.Number > t.Call && c.Cause != string(abi.CauseAgain); c.Number >= t.Call && !overtaken {
			r.History = append(r.History, c)
			failed = failed || slices.ContainsFunc(c.Work, func(w store.JobWork) bool { return w.Failed })
		}
	}
	ended := len(r.History) > 0 && (overtaken || d.State == Idle || d.State == Due)
	r.Done = !failed && (ended || len(r.History) > 0 && d.State == Proposed)
	return r, ended || overtaken || !d.Moving
}

// Ask makes a job due now, without its backoff. If agents have its work in hand, or in the backlog,
// that is the work asked for. Only an operator may.
func Ask(ctx context.Context, db *store.DB, caller work.Caller, name string) (Ticket, error) {
	if err := caller.RequireOperator("run a job"); err != nil {
		return Ticket{}, err
	}
	return store.Write(ctx, db, func(tx *store.Tx) (t Ticket, _ error) {
		_, j, err := load(tx, name)
		if err := cmp.Or(err, run.RequireUnpaused(tx)); err != nil {
			return t, err
		} else if j.Pause.On() {
			return t, fault.Conflict.New("job %s was paused %s", name, run.DescribePause(j.Pause)).WithHint("Let it go on with `sluice job resume %s`.", name)
		}
		last, err := tx.LastJobCall(name)
		for _, w := range last.Work {
			if err == nil && w.EndedAt == 0 && !t.Joined {
				t.Joined, err = isInHand(tx, w)
			}
		}
		if err != nil {
			return t, err
		}
		if t.Call, j.Failure.RetryAt, j.Looked = j.Calls, 0, 0; t.Joined {
			last.By = caller.Name
			err = tx.SaveJobCall(name, last)
		} else {
			t.Call, j.Asked, j.AskedAt = j.Calls+1, caller.Name, tx.Now()
		}
		return t, cmp.Or(err, tx.SaveJob(j), logEvent(tx, "job.asked", caller.Name, detail{Job: name}))
	})
}

// isInHand reports whether agents have yet to do some work, or have done it and nobody has seen that.
func isInHand(tx *store.Tx, w store.JobWork) (bool, error) {
	if w.Run == "" {
		return true, nil
	}
	r, err := run.StandingOf(tx, w.Run)
	return !r.StoppedByPerson() && (!run.Over(r.Run) || r.Status == run.Succeeded && !isOffered(r.Run, w)), err
}

// Switched is the result of [Pause] and [Resume].
type Switched struct {
	View
	// Already is true if it was so before.
	Already bool `json:"already"`
	factory.Halt
}

// Pause holds a job back, and waits a while to see its live turns end. Their work is kept. Only an operator may.
func Pause(ctx context.Context, f *factory.Factory, name, reason string) (s Switched, _ error) {
	if err := cmp.Or(f.Caller.RequireOperator("pause a job"), work.CheckText("reason", reason)); err != nil {
		return s, err
	}
	runs, err := store.Write(ctx, f.DB, func(tx *store.Tx) (runs []run.Run, _ error) {
		_, j, err := load(tx, name)
		if err == nil {
			runs, err = tx.UnfinishedRuns(math.MinInt64)
		}
		runs = slices.DeleteFunc(runs, func(r run.Run) bool { return r.Job() != name || r.Status != run.Running && r.Note != run.JobPaused })
		for i := 0; err == nil && i < len(runs); i++ {
			if runs[i].Status == run.Running {
				err = run.SetStatus(tx, &runs[i], run.Stopped, f.Caller.Name, run.JobPaused)
			}
		}
		if s.Already = j.Pause.On(); err != nil || s.Already {
			return runs, err
		}
		j.Pause = store.Pause{By: f.Caller.Name, At: tx.Now(), Reason: safetext.Abridge(safetext.Squeeze(reason), maxLineBytes)}
		return runs, cmp.Or(tx.SaveJob(j), logEvent(tx, "job.paused", f.Caller.Name, detail{Job: name, Note: j.Pause.Reason}))
	})
	s.Halt = factory.Halt{Ended: []factory.Turn{}, Unconfirmed: []factory.Turn{}}
	for i := 0; err == nil && i < len(runs); i++ {
		var stopped factory.Stopped
		stopped, err = f.Halt(ctx, runs[i].ID)
		s.Ended, s.Unconfirmed = append(s.Ended, stopped.Ended...), append(s.Unconfirmed, stopped.Unconfirmed...)
	}
	if err != nil {
		return s, err
	}
	d, err := store.Read(ctx, f.DB, func(tx *store.Tx) (Detail, error) { return Show(tx, name) })
	s.View = d.View
	return s, err
}

// Resume ends a job's pause. The next pass resumes its run, and makes one call for all that it has missed. Only an operator may.
func Resume(ctx context.Context, db *store.DB, caller work.Caller, name string) (Switched, error) {
	if err := caller.RequireOperator("resume a job"); err != nil {
		return Switched{}, err
	}
	return store.Write(ctx, db, func(tx *store.Tx) (Switched, error) {
		_, j, err := load(tx, name)
		s := Switched{Already: !j.Pause.On(), Halt: factory.Halt{Ended: []factory.Turn{}, Unconfirmed: []factory.Turn{}}}
		if err == nil && !s.Already {
			j.Pause, j.Resumed, j.Failure.RetryAt = store.Pause{}, tx.Now(), 0
			err = cmp.Or(tx.SaveJob(j), logEvent(tx, "job.resumed", caller.Name, detail{Job: name}))
		}
		if err != nil {
			return s, err
		}
		d, err := Show(tx, name)
		s.View = d.View
		return s, err
	})
}
