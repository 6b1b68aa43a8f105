// Package job does the standing work that the policy's "jobs" name. It is a reconciler: all that it
// knows is in the store, and each pass takes every step that the store allows.
//
//	due → called → waiting → working → proposed → idle
//
// A call stores the plugin's state, its tasks and its notes in one transaction, with the work that it
// has for agents. That work is the backlog, of which the drainer runs one piece at a time. A job is
// not called again until all of its work has ended.
//
// It is not a public API; only sdk/... is.
package job

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/sluice/sluice/host/automation/delivery"
	"github.com/sluice/sluice/host/automation/pull"
	"github.com/sluice/sluice/host/factory"
	"github.com/sluice/sluice/host/factory/run"
	"github.com/sluice/sluice/host/policy"
	"github.com/sluice/sluice/host/review/land"
	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/sys/wait"
	"github.com/sluice/sluice/store"
)

// lockName is held by the one process that takes steps: the conductor's leader, or a `sluice job run` that has none.
const lockName = "jobs"

const (
	// glance is how often a pass looks at the store while steps are under way.
	glance = time.Second
	// At most so many steps are begun within a glance. One that takes longer leaves its place to another.
	stepsAtOnce = 4
	// A step that has failed is tried again after a time that grows from firstRetry to lastRetry.
	firstRetry, lastRetry = 30 * time.Second, time.Hour
	// With no event to tell of it, a change is noticed within busyRest while any job has work, and else within idleRest.
	busyRest, idleRest = 5 * time.Second, time.Minute
)

// Service works for the jobs of one version of the policy, in one pass at a time.
type Service struct {
	DB    *store.DB
	Rules *policy.Applied
	// Pulls is nil if the policy names no forge.
	Pulls   *pull.Service
	Queue   land.Queue
	Factory *factory.Factory
	Log     hclog.Logger
	// Interval is the time between two looks at work that waits to be merged. If it is zero, as for a
	// process that will not be there later, each pass looks, and none waits for a burst of events to end.
	Interval time.Duration

	// Until restUntil, nothing can be due unless an event follows restEvent.
	restUntil store.Time
	restEvent int64
}

// Pass takes every step that is due, and every one that falls due meanwhile. Each job has its own
// goroutine, so a slow one delays no other. A job's failure is kept with the job, and is not that of
// the pass. While no job has anything to do, it costs one small query.
func (s *Service) Pass(ctx context.Context) error { return s.pass(ctx, "") }

// Attend is a pass for one job, by a process that stands in for the conductor. It does nothing while
// one is running.
func (s *Service) Attend(ctx context.Context, name string) error {
	var stranded []run.Run
	led, err := store.Read(ctx, s.DB, func(tx *store.Tx) (led bool, err error) {
		if led, err = tx.Locked(run.ConductorLock); err == nil && !led {
			stranded, err = factory.Stranded(tx)
		}
		return led, err
	})
	if err != nil || led {
		return err
	}
	for _, r := range stranded {
		if r.Job() != "" { // another job's has the drainer's place
			err = errors.Join(err, s.Factory.Revive(ctx, r))
		}
	}
	_, expiryErr := s.Factory.EndExpired(ctx)
	return errors.Join(err, expiryErr, s.pass(ctx, name))
}

// errand is a step that is under way.
type errand struct {
	began time.Time
	// drains is true if it holds the drainer's place.
	drains bool
	cancel context.CancelFunc
}

// pass works for one job or, for "", for all.
func (s *Service) pass(ctx context.Context, only string) error {
	began, resting, err := s.rests(ctx)
	if err != nil || resting {
		return err
	}
	if due, err := s.survey(ctx, began, only, nil); err != nil || len(due) == 0 {
		return err
	}
	lock, err := s.DB.Lock(ctx, lockName)
	if err != nil {
		return err
	}
	defer lock.Release()
	ctx, end := lock.Bound(ctx)
	defer end()

	underWay := map[string]errand{}
	type ending struct {
		name string
		err  error
	}
	ended := make(chan ending)
	defer func() {
		end()
		for range underWay {
			<-ended
		}
	}()
	for {
		due, err := s.survey(ctx, began, only, underWay)
		if err != nil {
			return err
		}
		for _, v := range due {
			if hasRoom(underWay, v) {
				own, cancel := context.WithCancel(ctx)
				underWay[v.Name] = errand{time.Now(), v.drains(), cancel}
				go func() {
					defer cancel()
					ended <- ending{v.Name, s.take(own, v)}
				}()
			}
		}
		if len(underWay) == 0 {
			return nil
		}
		select {
		case e := <-ended:
			if delete(underWay, e.name); e.err != nil {
				return e.err
			}
		case <-time.After(glance):
		}
	}
}

func hasRoom(underWay map[string]errand, v View) bool {
	var fresh int
	for e := range maps.Values(underWay) {
		if e.drains && v.drains() {
			return false
		} else if time.Since(e.began) < glance {
			fresh++
		}
	}
	return fresh < stepsAtOnce
}

// rests returns the time, and reports whether the last survey still holds.
func (s *Service) rests(ctx context.Context) (now store.Time, resting bool, err error) {
	err = s.DB.View(ctx, func(tx *store.Tx) error {
		newest, err := tx.LastEventID()
		now, resting = tx.Now(), s.Interval > 0 && newest == s.restEvent && tx.Now() < s.restUntil
		return err
	})
	return now, resting, err
}

// survey returns the jobs that have a step to take and none under way, in the order in which they are
// served. It cuts short the steps that a pause or another policy has overtaken.
func (s *Service) survey(ctx context.Context, began store.Time, only string, underWay map[string]errand) (due []View, _ error) {
	heard, err := s.listen(ctx)
	if err != nil {
		return nil, err
	}
	err = s.DB.View(ctx, func(tx *store.Tx) error {
		due, s.restUntil = nil, 0
		c, err := circumstancesOf(tx, s.Rules.Policy)
		if c.lookedBy, c.settles = began, s.Interval > 0; s.Interval > 0 {
			c.lookedBy = tx.Now().Add(-s.Interval)
		}
		active, activeErr := tx.ActivePolicy()
		if err := cmp.Or(err, activeErr); err != nil {
			return err
		}
		views, err := c.views()
		if err != nil {
			return err
		}
		rest := tx.Now().Add(idleRest)
		for _, v := range views {
			overtaken := v.State == Paused || active.Version != s.Rules.Version
			switch e, busy := underWay[v.Name]; {
			case busy && overtaken:
				e.cancel()
			case !busy && !overtaken && v.step != none && (only == "" || only == v.Name):
				due = append(due, v)
			}
			rest = min(rest, cmp.Or(v.wake, rest))
		}
		if len(due)+len(underWay) == 0 {
			s.restUntil, s.restEvent = rest, heard
		}
		return nil
	})
	slices.SortStableFunc(due, func(a, b View) int { return cmp.Compare(a.place(), b.place()) })
	return due, err
}

// take takes a job's step, and keeps its failure. It fails only if it cannot do that.
func (s *Service) take(ctx context.Context, v View) error {
	var failure error
	switch v.step {
	case call:
		failure = s.call(ctx, v)
	case follow:
		failure = s.follow(ctx, v)
	default:
		failure = s.drain(ctx, v)
	}
	switch {
	case ctx.Err() != nil, errors.Is(failure, errOvertaken), failure == nil && v.Failure.Count == 0:
		return nil //nolint:nilerr // A step that was cut short has not failed.
	case failure == nil:
		return s.amend(ctx, v.Name, func(_ *store.Tx, j *store.Job) error {
			j.Failure = store.JobFailure{}
			return nil
		})
	}
	return s.noteFailure(ctx, v.Name, failure)
}

func (s *Service) noteFailure(ctx context.Context, name string, failure error) error {
	cause := fault.From(failure)
	s.Log.Warn("a job has failed; will try again", "job", name, "error", cause.Message, "hint", cause.Hint)
	return s.amend(ctx, name, func(tx *store.Tx, j *store.Job) error {
		j.Failure = store.JobFailure{Message: run.Excerpt(fault.Redact(failure)), Hint: cause.Hint, Count: j.Failure.Count + 1, Since: cmp.Or(j.Failure.Since, tx.Now())}
		if j.Failure.RetryAt = tx.Now().Add(wait.Backoff(firstRetry, lastRetry, j.Failure.Count)); j.Failure.Count > 1 {
			return nil
		}
		return logEvent(tx, "job.failed", store.JobTopic(j.Name), detail{Job: j.Name, Note: j.Failure.Message})
	})
}

// errOvertaken ends a step whose job has been paused or replaced since it began. It is no failure.
var errOvertaken = errors.New("the job has been paused, or another policy is in force")

// requireCurrent fails with [errOvertaken] unless the job may go on.
func (s *Service) requireCurrent(tx *store.Tx, j store.Job) error {
	paused, pauseErr := run.AllPaused(tx)
	active, err := tx.ActivePolicy()
	if err = cmp.Or(pauseErr, err); err == nil && (paused || j.Pause.On() || active.Version != s.Rules.Version) {
		return errOvertaken
	}
	return err
}

// amend changes a job's record as it now stands, since people may have changed it during a step.
func (s *Service) amend(ctx context.Context, name string, change func(*store.Tx, *store.Job) error) error {
	return s.DB.Update(ctx, func(tx *store.Tx) error { return amendIn(tx, name, change) })
}

func amendIn(tx *store.Tx, name string, change func(*store.Tx, *store.Job) error) error {
	j, err := tx.Job(name)
	if err == nil {
		err = change(tx, &j)
	}
	if err != nil {
		return err
	}
	return tx.SaveJob(j)
}

func (s *Service) courier() delivery.Courier {
	return delivery.Courier{Queue: s.Queue, Pulls: s.Pulls, Rules: s.Rules}
}

// detail is that of a job's event.
type detail struct {
	Job     string `json:"job"`
	Cause   string `json:"cause,omitempty"`
	Run     string `json:"run_id,omitempty"`
	PullURL string `json:"pull_url,omitempty"`
	Failed  bool   `json:"failed,omitempty"`
	Note    string `json:"note,omitempty"`
}

func logEvent(tx *store.Tx, kind store.EventKind, actor string, d detail) error {
	return tx.AddEvent(kind, "", actor, d)
}
