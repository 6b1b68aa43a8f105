package conductor

import (
	"context"
	"errors"
	"maps"
	"runtime"
	"runtime/debug"
	"time"

	"github.com/sluice/sluice/host/factory"
	"github.com/sluice/sluice/host/factory/run"
	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/sys/wait"
	"github.com/sluice/sluice/store"
)

const (
	// tendInterval is how soon a crash is noticed, since that leaves no event.
	tendInterval = 2 * time.Second
	// unusedTime is how long a plugin stays loaded. The forge's is used by each poll, and so stays.
	unusedTime = DefaultInterval + 10*time.Second
	// strandedGrace lets whoever has just started or answered a run give it a driver, with their own keys.
	strandedGrace = time.Second
	// A run that could not be resumed, or that has needed it more than freeRevivals times, waits
	// from firstRevival to lastRevival. It is forgiven after as long without.
	freeRevivals              = 3
	firstRevival, lastRevival = 10 * time.Second, 15 * time.Minute
)

// leader is one term of a process that leads. All that matters beyond that term is in the store.
type leader struct {
	*Conductor
	factory *factory.Factory
	// once is true if it leaves when nothing is left to do.
	once bool

	// Only feel uses these: the last pulse, and the last event that was read for it.
	pulse store.Pulse
	seen  int64
	// Only tend uses these. expired are the runs that it has ended.
	revivals map[string]*revival
	expired  []string
}

// revival is how a run has fared with being resumed.
type revival struct {
	// found is when it was first seen to be stranded this time, and last when it last was.
	found, last time.Time
	next        time.Time
	strikes     int
	// turns is how many the run had taken at the last try, and failed is true if that gave it no driver.
	turns  int
	failed bool
}

func (c *Conductor) newLeader(ctx context.Context, once bool) (*leader, error) {
	seen, err := store.Read(ctx, c.options.DB, (*store.Tx).LastEventID)
	return &leader{Conductor: c, factory: c.options.Factory, once: once, seen: seen, revivals: map[string]*revival{}}, err
}

// duties are all that a leader does, in the order in which [Conductor.Once] does them.
func (l *leader) duties() []duty {
	return []duty{
		{name: "tend the runs", every: tendInterval, eager: true, watchful: true, steady: true, run: l.tend},
		{name: "move the issues on", every: l.options.Interval, eager: true, steady: true, run: l.pass},
		{name: "keep the finished work", every: l.options.Interval, eager: true, run: l.gather},
		{name: "do the jobs", every: glance, run: l.doJobs},
		{name: "announce the decisions", every: l.options.Interval, eager: true, run: l.factory.Announce},
		{name: embedNotes, every: embedInterval, standing: true, run: l.embed}, // Once does it last, where a slow endpoint delays nothing
		{name: "draft rules", every: draftInterval, run: l.draftRules},
		{name: "give back memory", every: unusedTime / 4, standing: true, run: l.shed},
	}
}

// wired returns the duties of a leader that stays, with one that wakes those that are eager.
func (l *leader) wired() []duty {
	var bells []wait.Bell
	duties := l.duties()
	for i, d := range duties {
		if d.eager {
			if d.woken == nil {
				duties[i].woken = wait.NewBell()
			}
			bells = append(bells, duties[i].woken)
		}
	}
	return append(duties, duty{name: "read the store", every: glance, run: func(ctx context.Context) error {
		changed, err := l.feel(ctx)
		for i := 0; changed && i < len(bells); i++ {
			bells[i].Ring()
		}
		return err
	}})
}

// doJobs is one pass of the jobs, which looks out for a pause and a new policy by itself.
func (l *leader) doJobs(ctx context.Context) error {
	s, err := l.current(ctx)
	if err != nil || s.jobs == nil {
		return err
	}
	if !l.once {
		s.jobs.Interval = l.options.Interval
	}
	return s.jobs.Pass(ctx)
}

// shed unloads the plugins that only work has needed, such as the gates, which take most of the memory.
func (l *leader) shed(context.Context) error {
	if loader := l.factory.Loader; loader != nil && loader.Shed(unusedTime) {
		runtime.GC() // compiled code is unmapped by finalizers, which the first collection only finds
		debug.FreeOSMemory()
	}
	return nil
}

// feel reports whether anything has happened since it was last called that may call for work.
func (l *leader) feel(ctx context.Context) (changed bool, _ error) {
	was := l.pulse
	err := l.options.DB.View(ctx, func(tx *store.Tx) (err error) {
		l.pulse, l.seen, err = tx.Pulse(l.pulse, l.seen)
		return err
	})
	return l.pulse != was, err
}

// tend does what the runs need, which takes no forge.
func (l *leader) tend(ctx context.Context) error {
	answered, answerErr := l.factory.Runs.AnswerReversible(ctx)
	for _, d := range answered {
		l.options.Log.Info("answered", "decision", d.ID, "run", d.Run, "option", run.Chosen(d).Label, "reason", d.Remark)
	}
	ended, expiryErr := l.factory.EndExpired(ctx)
	for _, id := range ended {
		l.expired = append(l.expired, id)
		l.options.Log.Info("ended a run whose decision has expired", "run", id)
	}
	return errors.Join(answerErr, expiryErr, l.revive(ctx))
}

// revive gives each stranded run a driver. One that cannot have one says why in its note.
func (l *leader) revive(ctx context.Context) error {
	stranded, err := store.Read(ctx, l.options.DB, factory.Stranded)
	if err != nil {
		return err
	}
	now := time.Now()
	for _, r := range stranded {
		v := l.revivals[r.ID]
		if v == nil {
			v = &revival{}
			l.revivals[r.ID] = v
		}
		if v.last = now; v.found.IsZero() {
			v.found = now
		}
		if (l.once || now.Sub(v.found) >= strandedGrace) && !now.Before(v.next) {
			l.reviveOne(ctx, r, v)
		}
	}
	maps.DeleteFunc(l.revivals, func(_ string, v *revival) bool {
		if v.last.Before(now) {
			v.found = time.Time{}
		}
		return now.Sub(v.last) > lastRevival
	})
	return nil
}

func (l *leader) reviveOne(ctx context.Context, r run.Run, v *revival) {
	const patience = 2 * time.Minute // for the agents' own checks
	limited, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	err := l.factory.Revive(limited, r)
	if r.Status == run.Running || r.Turns == v.turns { // to go on after an answer is no strike, unless it led nowhere
		v.strikes++
	}
	if v.turns, v.failed = r.Turns, err != nil; err == nil {
		v.found = time.Time{}
		l.options.Log.Info("resumed", "run", r.ID)
	} else if v.strikes = max(v.strikes, freeRevivals); ctx.Err() == nil {
		cause := fault.From(err)
		l.options.Log.Warn("cannot resume a run; will keep trying", "run", r.ID, "error", cause.Message, "hint", cause.Hint)
	}
	if v.strikes >= freeRevivals {
		v.next = time.Now().Add(wait.Backoff(firstRevival, lastRevival, v.strikes-freeRevivals+1))
	}
}

// pass is one of intake's. A new policy cuts it short, and so does a pause, which must stop a merge
// that is being checked.
func (l *leader) pass(ctx context.Context) error {
	s, err := l.current(ctx)
	if err != nil || s.intake == nil {
		return err
	}
	paused, err := store.Read(ctx, l.options.DB, run.AllPaused)
	if err != nil {
		return err
	}
	return l.while(ctx, func(tx *store.Tx) error {
		if err := s.stands(tx); err != nil || paused {
			return err
		}
		return run.RequireUnpaused(tx)
	}, s.intake.Pass)
}
