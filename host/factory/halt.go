package factory

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/dustin/go-humanize/english"
	"golang.org/x/sync/errgroup"

	"github.com/sluice/sluice/host/factory/run"
	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/sys/safetext"
	"github.com/sluice/sluice/host/sys/wait"
	"github.com/sluice/sluice/host/work"
	"github.com/sluice/sluice/store"
)

// haltTime is how long a stop or a pause waits to see turns end.
const haltTime = 30 * time.Second

// Halt is what became of the turns that were live at a stop or a pause.
type Halt struct {
	Ended []Turn `json:"ended"`
	// Unconfirmed may still be running.
	Unconfirmed []Turn `json:"unconfirmed"`
}

// Turn is an attempt in a [Halt].
type Turn struct {
	Attempt string        `json:"attempt_id"`
	Run     string        `json:"run_id"`
	Task    string        `json:"task_id,omitempty"`
	Agent   string        `json:"agent"`
	Role    string        `json:"role"`
	Outcome store.Outcome `json:"outcome,omitempty"`
	// Doubt says why it is not known to have ended.
	Doubt string `json:"doubt,omitempty"`
}

// Err fails if any turn may still be running.
func (h Halt) Err() error {
	if len(h.Unconfirmed) == 0 {
		return nil
	}
	first := h.Unconfirmed[0]
	return fault.Failed.New("turn %s is not known to have ended, since %s", first.Attempt, first.Doubt).WithHint("No new turn starts. Ask again, to see whether it has.")
}

// Stopped is the result of [Factory.Halt].
type Stopped struct {
	run.Run
	// Already is true if the run was stopped, or over, before.
	Already bool `json:"already"`
	Halt
	// Message says what has happened.
	Message string `json:"message"`
}

func (s Stopped) describe() string {
	said := "Run " + s.ID + " is stopped."
	switch {
	case run.Over(s.Run):
		said = fmt.Sprintf("Run %s had ended already (%s), so there was nothing to stop.", s.ID, s.Status)
	case s.Already:
		said = "Run " + s.ID + " was stopped already."
	}
	if len(s.Ended) > 0 {
		said += " " + english.Plural(len(s.Ended), "turn has", "turns have") + " ended."
	}
	if len(s.Unconfirmed) > 0 {
		said += " " + english.Plural(len(s.Unconfirmed), "turn", "") + " may still be running."
	}
	return said
}

// Halt ends a run's agents, and waits a while to see them gone. The run can be resumed.
func (f *Factory) Halt(ctx context.Context, id string) (stopped Stopped, _ error) {
	if _, err := f.load(ctx, id, "stop a run"); err != nil {
		return stopped, err
	}
	live, err := store.Write(ctx, f.DB, func(tx *store.Tx) (_ []run.Attempt, err error) {
		if stopped.Run, err = tx.Run(id); err != nil {
			return nil, err
		}
		if stopped.Already = run.Over(stopped.Run) || stopped.Status == run.Stopped; !stopped.Already {
			if err := run.SetStatus(tx, &stopped.Run, run.Stopped, f.Caller.Name, run.StoppedBy+f.Caller.Name); err != nil {
				return nil, err
			}
		}
		return tx.LiveAttempts(id)
	})
	if err != nil {
		return stopped, err
	}
	r := stopped.Run
	stopped.Halt, err = f.witness(ctx, live, func(ctx context.Context) error {
		if run.Over(r) && len(live) == 0 {
			return nil
		}
		return f.windUp(ctx, r, true) // a living driver sees the status, and leaves
	})
	if err == nil {
		stopped.Run, err = f.Runs.Get(ctx, id)
	}
	stopped.Message = stopped.describe()
	return stopped, err
}

// Stop is [Factory.Halt], but fails if a turn may still be running.
func (f *Factory) Stop(ctx context.Context, id string) (run.Run, error) {
	stopped, err := f.Halt(ctx, id)
	return stopped.Run, cmp.Or(err, stopped.Err())
}

// Paused is the result of [Factory.Pause].
type Paused struct {
	store.Pause
	// Already is true if it was in force before.
	Already bool `json:"already"`
	Halt
}

// Pause holds back all unattended work, and waits a while to see the live turns end. No run changes
// its status: each driver ends its turns, and waits for [Factory.Unpause].
func (f *Factory) Pause(ctx context.Context, reason string) (paused Paused, _ error) {
	if err := cmp.Or(f.Caller.RequireOperator("pause all work"), work.CheckText("reason", reason)); err != nil {
		return paused, err
	}
	live, err := store.Write(ctx, f.DB, func(tx *store.Tx) (live []run.Attempt, err error) {
		if live, err = tx.AllLiveAttempts(); err != nil {
			return nil, err
		}
		if paused.Pause, err = tx.Pause(); err != nil || paused.On() {
			paused.Already = true
			return live, err
		}
		runs, err := tx.UnfinishedRuns(math.MaxInt64)
		paused.Pause = store.Pause{By: f.Caller.Name, At: tx.Now(), Reason: safetext.Abridge(safetext.Squeeze(reason), 200)}
		for _, r := range runs {
			if r.Status == run.Running && (run.Attended(tx, r) || slices.ContainsFunc(live, func(a run.Attempt) bool { return a.Run == r.ID })) {
				paused.Runs = append(paused.Runs, r.ID)
			}
		}
		return live, cmp.Or(err, errors.Join(tx.SavePause(paused.Pause), tx.AddEvent("work.paused", "", f.Caller.Name, paused.Pause)))
	})
	if err != nil {
		return paused, err
	}
	paused.Halt, err = f.witness(ctx, live, func(ctx context.Context) error {
		var group errgroup.Group
		seen := map[string]bool{}
		for _, a := range live {
			if !seen[a.Run] {
				seen[a.Run] = true
				group.Go(func() error { return f.awaitRest(ctx, a.Run) })
			}
		}
		return group.Wait()
	})
	return paused, err
}

// awaitRest returns when a paused run has no live attempt, or when nothing here can end them.
func (f *Factory) awaitRest(ctx context.Context, id string) error {
	for {
		r, runErr := f.Runs.Get(ctx, id)
		live, err := store.Read(ctx, f.DB, func(tx *store.Tx) ([]run.Attempt, error) { return tx.LiveAttempts(id) })
		switch err = cmp.Or(runErr, err); {
		case err != nil || len(live) == 0:
			return err
		case r.Pooled:
			_, err = run.Reap(ctx, f.DB)
		case !r.Attended:
			if err := f.windUp(ctx, r, false); !errors.Is(err, fault.Conflict) {
				return err
			}
		}
		if err := cmp.Or(err, wait.For(ctx, tick/2)); err != nil {
			return err
		}
	}
}

// windUp does what a driver does as it leaves a run. It settles no turn that is out of this process's reach.
func (f *Factory) windUp(ctx context.Context, r run.Run, wait bool) error {
	s, err := f.attend(ctx, r, wait)
	if err != nil {
		return err
	}
	defer s.leave()
	if r.Pooled {
		_, err := s.closePooled(ctx)
		return err
	}
	if far, err := store.Read(ctx, f.DB, func(tx *store.Tx) (bool, error) { return f.isElsewhere(tx, r) }); err != nil || far || f.Repo.Served && f.DB.Shared() {
		return err
	}
	if err := s.branch.Recover(); err != nil {
		return err
	}
	_, err = s.close(context.WithoutCancel(ctx))
	return err
}

// isElsewhere reports whether an agent of a run that has no workers may be alive on another machine.
// None outlasts its turn's timeout.
func (f *Factory) isElsewhere(tx *store.Tx, r run.Run) (bool, error) {
	if !f.DB.Shared() {
		return false, nil
	}
	live, err := tx.LiveAttempts(r.ID)
	return slices.ContainsFunc(live, func(a run.Attempt) bool {
		_, absent := os.Stat(run.JobDir(filepath.Join(f.StateDir, r.ID), a.ID))
		return absent != nil && a.State == store.AttemptRunning && tx.Now() < a.CreatedAt+store.Time(a.TimeoutMS)
	}), err
}

// witness gives end a bounded time, and then reads what has become of some attempts.
func (f *Factory) witness(ctx context.Context, live []run.Attempt, end func(context.Context) error) (Halt, error) {
	limited, cancel := context.WithTimeout(ctx, haltTime)
	defer cancel()
	ended := make(chan error, 1)
	go func() { ended <- end(limited) }()
	var failure error
	select {
	case err := <-ended:
		if limited.Err() == nil {
			failure = err
		}
	case <-limited.Done():
	}
	return store.Read(ctx, f.DB, func(tx *store.Tx) (Halt, error) {
		h := Halt{Ended: []Turn{}, Unconfirmed: []Turn{}}
		for _, was := range live {
			a, err := tx.Attempt(was.ID)
			if err != nil {
				return h, err
			}
			t := Turn{Attempt: a.ID, Run: a.Run, Task: a.Task, Agent: a.Agent, Role: a.Role, Outcome: a.Outcome}
			if t.Doubt, err = doubt(tx, was, a, failure); err != nil {
				return h, err
			} else if t.Doubt == "" {
				h.Ended = append(h.Ended, t)
			} else {
				h.Unconfirmed = append(h.Unconfirmed, t)
			}
		}
		if len(h.Unconfirmed) > 0 {
			return h, nil
		}
		return h, failure
	})
}

// doubt says why the agent of an attempt, as it was and as it is, may still be running.
func doubt(tx *store.Tx, was, a run.Attempt, failure error) (string, error) {
	r, runErr := run.Load(tx, a.Run)
	workers, err := tx.Workers()
	gone := a.Worker != "" && !slices.ContainsFunc(workers, func(w store.Worker) bool { return w.Name == a.Worker })
	switch err = cmp.Or(runErr, err); {
	case err != nil:
		return "", err
	case gone && was.State == store.AttemptRunning:
		return "worker " + a.Worker + " is gone, and its agent may have outlived it; whatever that does is refused", nil
	case a.State == store.AttemptEnded:
		return "", nil
	case failure != nil:
		return failure.Error(), nil //nolint:nilerr // The failure is the reason for the doubt.
	case a.Worker != "":
		return "worker " + a.Worker + " has not answered", nil
	case r.Attended:
		return "the run's driver has not ended it within " + haltTime.String(), nil
	}
	return "it has no driver, and its agent is out of reach from here; run `sluice run stop " + r.ID + "` in the clone that started it", nil
}

// Unpaused is the result of [Factory.Unpause].
type Unpaused struct {
	// Already is true if no pause was in force.
	Already bool `json:"already"`
	// Resumed are the runs that go on, of those that the pause had stopped.
	Resumed    []string     `json:"resumed"`
	NotResumed []NotResumed `json:"not_resumed"`
}

// NotResumed is a run that has no driver, and could not be given one.
type NotResumed struct {
	Run     string `json:"run_id"`
	Message string `json:"message"`
	Hint    string `json:"hint"`
}

// Unpause ends a pause. Of the runs that it stopped, those whose driver has died since get a new one.
func (f *Factory) Unpause(ctx context.Context) (Unpaused, error) {
	if err := f.Caller.RequireOperator("resume all work"); err != nil {
		return Unpaused{}, err
	}
	p, err := store.Write(ctx, f.DB, f.endPause)
	result := Unpaused{Already: !p.On(), Resumed: []string{}, NotResumed: []NotResumed{}}
	for i := 0; err == nil && i < len(p.Runs); i++ {
		var r run.Run
		if r, err = f.Runs.Get(ctx, p.Runs[i]); err != nil || r.Status != run.Running {
			continue
		}
		if failure := f.Revive(ctx, r); failure != nil {
			shown := fault.Disclose(ctx, failure)
			hint := cmp.Or(shown.Hint, "A conductor will resume it, or `sluice run resume "+r.ID+"` does.")
			result.NotResumed = append(result.NotResumed, NotResumed{r.ID, shown.Message, hint})
		} else {
			result.Resumed = append(result.Resumed, r.ID)
		}
	}
	return result, err
}

// endPause returns the pause that was in force, whose time does not count against any run's deadline,
// or any decision's.
func (f *Factory) endPause(tx *store.Tx) (store.Pause, error) {
	p, err := tx.Pause()
	if err != nil || !p.On() {
		return p, err
	}
	runs, err := tx.UnfinishedRuns(math.MaxInt64)
	for _, r := range runs {
		if err == nil && r.Status == run.Running { // its driver has had no step to take
			err = tx.Beat(r.ID)
		}
		if err == nil && r.Status == run.Running && r.Deadline != 0 {
			r.Deadline += tx.Now() - p.At
			err = tx.SaveRun(r)
		}
	}
	return p, cmp.Or(err, errors.Join(tx.PostponeQuestions(p), tx.SavePause(store.Pause{}), tx.AddEvent("work.resumed", "", f.Caller.Name, nil)))
}

// sitOut has a driver, whose turns a pause has ended, wait until that is over. It fails with
// errStopped if the run is not to go on.
func (s *driver) sitOut(ctx context.Context, pause error) error {
	if _, err := s.close(context.WithoutCancel(ctx)); err != nil {
		return err
	}
	s.Tell("", "waiting: "+pause.Error()+"; `sluice resume` lets it go on")
	err := s.DB.Update(ctx, func(tx *store.Tx) error { return noteOn(tx, s.id, run.Running, pause.Error()) })
	for held := true; held && err == nil; {
		if err = wait.For(ctx, 2*tick); err != nil {
			break
		}
		err = s.DB.View(ctx, func(tx *store.Tx) error {
			r, err := tx.Run(s.id)
			if err != nil || r.Status != run.Running {
				return cmp.Or(err, errStopped)
			}
			held, err = run.AllPaused(tx)
			return err
		})
	}
	if err == nil {
		err = s.branch.RequireFree(ctx)
	}
	if err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	return s.performer.Install()
}

// heedPause fails with [run.ErrPaused] for a run that would otherwise go on.
func heedPause(tx *store.Tx, id string) error {
	pause := run.RequireUnpaused(tx)
	if !errors.Is(pause, run.ErrPaused) {
		return pause
	}
	if r, err := tx.Run(id); err != nil || r.Status != run.Running {
		return err
	}
	return pause
}
