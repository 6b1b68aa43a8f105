package conductor

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/sluice/sluice/host/automation/job"
	"github.com/sluice/sluice/host/automation/watch"
	"github.com/sluice/sluice/host/factory"
	"github.com/sluice/sluice/host/factory/run"
	"github.com/sluice/sluice/host/policy"
	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/sys/wait"
	"github.com/sluice/sluice/store"
)

// Report is what [Conductor.Once] did.
type Report struct {
	watch.Report
	// Watched is true if it has looked at the pull requests. It has not if there is no forge, or if a server does that.
	Watched bool `json:"watched"`
	// Issues are those that it has moved, and Runs those that it has started, resumed, waited for or
	// ended, all as they now stand.
	Issues []store.Issue `json:"issues"`
	Runs   []run.Run     `json:"runs"`
	// Answered are the decisions that it has answered itself.
	Answered []run.Decision `json:"answered"`
	// Jobs are those that it has called, and those that have work or fail.
	Jobs   []job.View `json:"jobs,omitempty"`
	Paused bool       `json:"paused"`
}

// single is a term that ends when nothing is left to do or to wait for.
type single struct {
	*leader
	troubles *troubles
	began    store.Time
	report   Report
	// own has the runs that it has taken in hand.
	own map[string]bool
}

// Once does all that is due, and all that falls due while it waits for its runs: those of the lanes,
// and those that it has resumed. It fails if anything is left undone, and then still reports.
func (c *Conductor) Once(ctx context.Context) (*Report, error) {
	lock, err := c.tryLock(ctx, Leader, 3*glance)
	if err != nil {
		return nil, err
	} else if lock == nil {
		return nil, fault.Conflict.New("another process is conducting on this store").WithHint("Leave the work to it, and see what it does with `sluice status`.")
	}
	defer lock.Release()
	ctx, end := lock.Bound(ctx)
	defer end()
	l, leadErr := c.newLeader(ctx, true)
	began, err := store.Read(ctx, c.options.DB, func(tx *store.Tx) (store.Time, error) { return tx.Now(), nil })
	if err := cmp.Or(leadErr, err); err != nil {
		return nil, err
	}
	s := &single{leader: l, troubles: c.troublesOf(Leader), began: began, own: map[string]bool{}}
	s.report.Judged = []watch.Outcome{}
	if _, err := s.feel(ctx); err != nil {
		return nil, err
	}
	failure := s.withChat(ctx, s.finish)
	return &s.report, errors.Join(failure, c.options.DB.View(context.WithoutCancel(ctx), s.account))
}

// tryLock returns nil if another process keeps the post.
func (c *Conductor) tryLock(ctx context.Context, post store.Post, patience time.Duration) (*store.Lock, error) {
	briefly, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	lock, err := c.options.DB.Lock(briefly, string(post))
	if err != nil {
		if held, _ := store.Read(ctx, c.options.DB, func(tx *store.Tx) (bool, error) { return tx.Locked(string(post)) }); held {
			return nil, nil
		}
	}
	return lock, err
}

// finish judges the pull requests and works until it is idle, again and again until that changes nothing.
func (s *single) finish(ctx context.Context) error {
	for {
		sweepErr := s.do(ctx, "judge the pull requests", s.sweep)
		if _, err := s.feel(ctx); err != nil { // the work below sees what the sweep has found
			return err
		}
		moved, err := s.work(ctx)
		if !moved || ctx.Err() != nil {
			return cmp.Or(context.Cause(ctx), errors.Join(sweepErr, err, s.do(ctx, embedNotes, s.embed)))
		}
	}
}

func (s *single) do(ctx context.Context, duty string, run func(context.Context) error) error {
	err := run(ctx)
	if ctx.Err() == nil {
		s.troubles.note(ctx, duty, err)
	}
	return err
}

func (s *single) sweep(ctx context.Context) error {
	setup, err := s.current(ctx)
	if err != nil || setup.pulls == nil {
		return err
	}
	lock, err := s.tryLock(ctx, Watcher, glance)
	if lock == nil {
		return err
	}
	return s.holdingWatch(ctx, lock, setup, func(ctx context.Context, w *watch.Watch) error {
		swept, err := w.Sweep(ctx)
		s.report.Watched, s.report.Open, s.report.Judged = true, swept.Open, append(s.report.Judged, swept.Judged...)
		return errors.Join(err, s.settle(ctx, setup, w))
	})
}

// work returns when nothing has happened since its last round, and no run is worth waiting for. Its
// error is that of the last round.
func (s *single) work(ctx context.Context) (moved bool, _ error) {
	duties := slices.DeleteFunc(s.duties(), func(d duty) bool { return d.standing })
	failures := make([]error, len(duties))
	var passed time.Time
	for changed := true; ; {
		due := changed || time.Since(passed) >= s.options.Interval
		for i, d := range duties {
			if due || d.watchful {
				failures[i] = s.do(ctx, d.name, d.run)
			}
		}
		if due {
			passed = time.Now()
		}
		// In this order, a run that ends in between is felt.
		busy, err := store.Read(ctx, s.options.DB, s.isBusy)
		if err == nil {
			changed, err = s.feel(ctx)
		}
		if moved = moved || changed; err != nil || !busy && !changed {
			return moved && err == nil, errors.Join(err, errors.Join(failures...))
		}
		if !changed && wait.For(ctx, glance/4) != nil {
			return false, context.Cause(ctx)
		}
	}
}

// isBusy reports whether a run is worth waiting for: one of its own, or one that it is about to resume.
func (s *single) isBusy(tx *store.Tx) (bool, error) {
	runs, err := tx.UnfinishedRuns(math.MaxInt64)
	for _, r := range runs {
		if r.Lane != "" && r.Status == run.Running || s.revivals[r.ID] != nil {
			s.own[r.ID] = true
		}
	}
	if paused, pauseErr := run.AllPaused(tx); cmp.Or(err, pauseErr) != nil || paused {
		return false, cmp.Or(err, pauseErr)
	}
	for id := range s.own {
		r := run.Run{ID: id} // one that is over
		if i := slices.IndexFunc(runs, func(r run.Run) bool { return r.ID == id }); i >= 0 {
			r = runs[i]
		}
		switch {
		case !run.Attended(tx, r):
		case r.Status != run.Running && !r.Pooled: // its driver is running a hook, or clearing up
			return true, nil
		case r.Status == run.Running:
			if resting, err := run.Resting(tx, id); err != nil || !resting {
				return true, err
			}
		}
	}
	// This comes last, so that a driver which leaves meanwhile is seen by one or the other.
	stranded, err := factory.Stranded(tx)
	return slices.ContainsFunc(stranded, func(r run.Run) bool {
		v := s.revivals[r.ID]
		return v == nil || !v.failed && time.Until(v.next) < time.Minute
	}), err
}

// account completes the report from the store.
func (s *single) account(tx *store.Tx) (err error) {
	r := &s.report
	r.Issues, r.Runs = []store.Issue{}, []run.Run{}
	for _, stage := range []store.Stage{
		store.IssueMerged, store.IssueAdvised, store.IssueProposed, store.IssueAsking, store.IssueWorking, store.IssueWaiting, store.IssueDropped,
	} {
		issues, err := tx.IssuesSince(stage, s.began, math.MaxInt32)
		if err != nil {
			return err
		}
		for _, issue := range issues {
			issue.Body = ""
			r.Issues = append(r.Issues, issue)
		}
	}
	slices.SortStableFunc(r.Issues, func(a, b store.Issue) int { return a.Number - b.Number })
	runs, err := tx.RunsSince(s.began, math.MaxInt32)
	if err != nil {
		return err
	}
	for _, each := range runs {
		if s.own[each.ID] || s.revivals[each.ID] != nil || each.Lane != "" && each.CreatedAt >= s.began || slices.Contains(s.expired, each.ID) {
			each.Attended = run.Attended(tx, each)
			r.Runs = append(r.Runs, each)
		}
	}
	if r.Answered, err = tx.AnswersBy(run.Conductor, s.began, math.MaxInt32); err != nil {
		return err
	}
	if r.Paused, err = run.AllPaused(tx); err != nil {
		return err
	}
	return s.accountForJobs(tx)
}

// accountForJobs fails for each job that is left failing.
func (s *single) accountForJobs(tx *store.Tx) error {
	rules, err := policy.Active(tx)
	if err != nil {
		return err
	}
	jobs, err := job.List(tx, rules.Policy)
	for _, j := range jobs {
		if j.Rested >= s.began || j.State != job.Idle && j.State != job.Paused {
			s.report.Jobs = append(s.report.Jobs, j)
		}
		if j.State == job.Failing {
			err = errors.Join(err, fault.Failed.New("job %s has failed: %s", j.Name, j.Failure.Message).WithHint("%s", j.Failure.Hint))
		}
	}
	return err
}
