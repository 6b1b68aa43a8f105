// Package conductor is the standing loop above all runs. Any number of processes may run it on one
// store, and all of them can receive webhooks. Its work is in two posts, each with a lock:
//
//   - The leader resumes runs, answers what is reversible, takes issues and does the jobs. A server never leads,
//     since it starts no driver.
//   - The watcher keeps the pull requests judged. It is the leader, unless a server came first.
//
// It is not a public API; only sdk/... is.
package conductor

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/sluice/sluice/host/automation/chat"
	"github.com/sluice/sluice/host/automation/intake"
	"github.com/sluice/sluice/host/automation/job"
	"github.com/sluice/sluice/host/automation/pull"
	"github.com/sluice/sluice/host/automation/watch"
	"github.com/sluice/sluice/host/factory"
	"github.com/sluice/sluice/host/factory/run"
	"github.com/sluice/sluice/host/policy"
	"github.com/sluice/sluice/host/sys/wait"
	"github.com/sluice/sluice/store"
)

// DefaultInterval is the time between two polls of the forge.
const DefaultInterval = 30 * time.Second

// The posts.
const (
	Leader  store.Post = run.ConductorLock
	Watcher store.Post = "watcher"
)

const (
	// glance is how often the store is asked for what other processes have put there.
	glance = time.Second
	// outboxInterval is how often writes that have failed are looked for.
	outboxInterval = 10 * time.Second
)

var errNewPolicy = errors.New("another policy is in force")

// Options say what a [Conductor] works with.
type Options struct {
	DB *store.DB
	// Open returns the service of the forge that the policy in force names.
	Open func(context.Context) (*pull.Service, error)
	// Settle records the tasks of merged pull requests. It is told which are open.
	Settle func(ctx context.Context, pulls *pull.Service, open []int) error
	// Factory and Intake are nil for a server. Intake returns nil if the policy in force takes no
	// issues, and is given nil if that names no forge.
	Factory *factory.Factory
	Intake  func(context.Context, *pull.Service) (*intake.Service, error)
	// Jobs is like Intake, for the policy's jobs.
	Jobs func(context.Context, *pull.Service) (*job.Service, error)
	// Chat may be nil.
	Chat *chat.Service
	Log  hclog.Logger
	// Interval defaults to [DefaultInterval].
	Interval time.Duration
}

// Conductor runs the loop, and receives its webhooks. It is safe for concurrent use.
type Conductor struct {
	options  Options
	received wait.Bell

	mu     sync.Mutex
	opened *setup
}

// setup is what one version of the policy makes of the forge, of intake and of the jobs. Each may be nil.
type setup struct {
	version int64
	pulls   *pull.Service
	intake  *intake.Service
	jobs    *job.Service
}

// New returns a conductor that has not started.
func New(options Options) *Conductor {
	options.Interval = cmp.Or(options.Interval, DefaultInterval)
	return &Conductor{options: options, received: wait.NewBell()}
}

// Ready says why this process could not do all that the policy asks, if it could not. It makes no request.
func (c *Conductor) Ready(ctx context.Context) error {
	_, err := c.current(ctx)
	return err
}

// Run takes each post that it can fill whenever nobody else has it, until ctx ends. Whatever fails
// is logged and tried again.
func (c *Conductor) Run(ctx context.Context) {
	t := newTroubles(c.options.Log)
	d := duty{name: "conduct", every: glance, run: c.lead}
	if c.options.Factory == nil {
		d = c.watching(t)
	}
	d.repeat(ctx, t)
}

// lead waits for its turn, and then does the leader's duties until the lock is lost.
func (c *Conductor) lead(ctx context.Context) error {
	lock, err := c.options.DB.Lock(ctx, string(Leader))
	if err != nil {
		return err
	}
	defer lock.Release()
	ctx, end := lock.Bound(ctx)
	defer end()
	l, err := c.newLeader(ctx, false)
	if err != nil {
		return err
	}
	c.options.Log.Info("conducting")
	t := c.troublesOf(Leader)
	telling, hearing := c.chatDuties()
	repeatAll(ctx, t, slices.Concat(l.wired(), telling, hearing, []duty{c.watching(t)}))
	return context.Cause(ctx)
}

func (c *Conductor) troublesOf(post store.Post) *troubles {
	t := newTroubles(c.options.Log)
	t.keep = func(ctx context.Context, all []store.Failing) error {
		return c.options.DB.Update(ctx, func(tx *store.Tx) error { return tx.SaveTroubles(post, all) })
	}
	return t
}

func (c *Conductor) watching(t *troubles) duty {
	const name = "watch the pull requests"
	return duty{name: name, every: glance, run: func(ctx context.Context) error {
		s, err := c.current(ctx)
		if err != nil || s.pulls == nil { // one that cannot open the forge never takes the lock from one that can
			return err
		}
		t.note(ctx, name, nil)
		return c.watch(ctx, s)
	}}
}

// watch waits for its turn, and then does the watcher's duties until the policy changes or the lock
// is lost.
func (c *Conductor) watch(ctx context.Context, s *setup) error {
	return c.while(ctx, s.stands, func(ctx context.Context) error {
		lock, err := c.options.DB.Lock(ctx, string(Watcher))
		if err != nil {
			return err
		}
		return c.holdingWatch(ctx, lock, s, func(ctx context.Context, w *watch.Watch) error {
			c.options.Log.Info("watching the pull requests", "repo", s.pulls.Forge.Site.Repo, "policy", s.version)
			repeatAll(ctx, c.troublesOf(Watcher), []duty{
				{name: "read the webhooks", every: glance, woken: c.received, run: w.TakeHints},
				{name: "poll the forge", every: c.options.Interval, woken: w.BaseMoved, run: w.Poll},
				{name: "judge the pull requests", every: glance, woken: w.Marked, run: w.Judge},
				{name: "drain the outbox", every: outboxInterval, run: w.Drain},
				{name: "record what has been merged", every: c.options.Interval, run: func(ctx context.Context) error { return c.settle(ctx, s, w) }},
			})
			return context.Cause(ctx)
		})
	})
}

// holdingWatch works on what the last watcher left, for no longer than the lock lasts, and releases it.
func (c *Conductor) holdingWatch(ctx context.Context, lock *store.Lock, s *setup, work func(context.Context, *watch.Watch) error) error {
	defer lock.Release()
	ctx, end := lock.Bound(ctx)
	defer end()
	w, err := watch.Load(ctx, c.options.DB, s.pulls, s.version, c.options.Log)
	if err != nil {
		return err
	}
	return work(ctx, w)
}

func (c *Conductor) settle(ctx context.Context, s *setup, w *watch.Watch) error {
	if open, known := w.OpenNumbers(); known {
		return c.options.Settle(ctx, s.pulls, open)
	}
	return nil
}

// while does some work, and cuts it short if a glance at the store gives [errNewPolicy] or
// [run.ErrPaused]. That is no failure.
func (c *Conductor) while(ctx context.Context, holds func(*store.Tx) error, work func(context.Context) error) error {
	isOver := func(err error) bool { return errors.Is(err, errNewPolicy) || errors.Is(err, run.ErrPaused) }
	ctx, end := context.WithCancelCause(ctx)
	var follower sync.WaitGroup
	defer follower.Wait()
	defer end(nil)
	follower.Go(func() {
		for wait.For(ctx, glance) == nil {
			if err := c.options.DB.View(ctx, holds); isOver(err) { // the duties report a store that fails
				end(err)
			}
		}
	})
	if err := work(ctx); !isOver(context.Cause(ctx)) {
		return err
	}
	return nil
}

// stands fails with [errNewPolicy] once another is in force.
func (s *setup) stands(tx *store.Tx) error {
	version, err := versionOf(tx)
	if err == nil && version != s.version {
		return errNewPolicy
	}
	return err
}

func versionOf(tx *store.Tx) (int64, error) {
	active, err := tx.ActivePolicy()
	if errors.Is(err, store.ErrNotFound) {
		return 0, nil
	}
	return active.Version, err
}

// current returns the setup of the policy in force.
func (c *Conductor) current(ctx context.Context) (*setup, error) {
	version, err := store.Read(ctx, c.options.DB, versionOf)
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.opened != nil && c.opened.version == version {
		return c.opened, nil
	}
	applied, err := store.Read(ctx, c.options.DB, policy.Active)
	if err != nil {
		return nil, err
	}
	s := &setup{version: applied.Version}
	if applied.Policy.Forge.Use != "" {
		if s.pulls, err = c.options.Open(ctx); err != nil {
			return nil, err
		}
	}
	if c.options.Intake != nil {
		if s.intake, err = c.options.Intake(ctx, s.pulls); err != nil {
			return nil, err
		} else if s.intake != nil {
			s.intake.Interval = c.options.Interval
		}
	}
	if c.options.Jobs != nil {
		if s.jobs, err = c.options.Jobs(ctx, s.pulls); err != nil {
			return nil, err
		}
	}
	c.opened = s
	return s, nil
}
