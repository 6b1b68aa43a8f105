package conductor

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/sluice/sluice/host/factory/run"
	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/sys/wait"
	"github.com/sluice/sluice/store"
)

// maxBackoff is the longest that a failing duty waits, unless it is seldom due anyway.
const maxBackoff = 5 * time.Minute

// duty is something to do again and again. Each has a goroutine of its own, so a slow one delays no other.
type duty struct {
	// name completes "cannot".
	name string
	// It is due so long after it last ended, or when woken, which may be nil.
	every time.Duration
	woken wait.Bell
	// The rest of these are for a leader's duty. An eager one is woken whenever the pulse changes. In
	// [Conductor.Once], a standing one is left out, and a watchful one is done in every round, since
	// what it looks for leaves no event.
	eager, standing, watchful bool
	// steady keeps its pace while it fails, for a duty whose failure is seldom that of all its work.
	steady bool
	run    func(context.Context) error
}

// repeat does the duty until ctx ends. While it fails it waits ever longer, and cannot be woken.
func (d duty) repeat(ctx context.Context, troubles *troubles) {
	for failures := 0; ; {
		err := d.run(ctx)
		if ctx.Err() != nil {
			return
		}
		troubles.note(ctx, d.name, err)
		pause, woken := d.every, d.woken
		if failures++; err == nil || d.steady {
			failures = 0
		} else {
			pause, woken = wait.Backoff(d.every, min(30*d.every, maxBackoff), failures), nil
		}
		select {
		case <-ctx.Done():
			return
		case <-woken:
		case <-time.After(pause):
		}
	}
}

func repeatAll(ctx context.Context, troubles *troubles, duties []duty) {
	var running sync.WaitGroup
	for _, d := range duties {
		running.Go(func() { d.repeat(ctx, troubles) })
	}
	running.Wait()
}

// troubles logs a kind of failure when it begins and when it ends, however many duties meet it
// and however often.
type troubles struct {
	log hclog.Logger
	// keep, unless it is nil, stores them for `sluice status`.
	keep func(context.Context, []store.Failing) error

	mu      sync.Mutex
	failing map[string]trouble // by duty
	// kept is true while the store has them as they are.
	kept bool
}

type trouble struct {
	store.Failing
	code fault.Code
}

func newTroubles(log hclog.Logger) *troubles {
	return &troubles{log: log, failing: map[string]trouble{}}
}

func (t *troubles) note(ctx context.Context, duty string, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	lasts := func(code fault.Code) bool {
		return slices.ContainsFunc(slices.Collect(maps.Values(t.failing)), func(f trouble) bool { return f.code == code })
	}
	was, failed := t.failing[duty]
	if err == nil {
		if delete(t.failing, duty); failed && !lasts(was.code) {
			t.log.Info("can " + duty + " again")
		}
	} else {
		cause, since := fault.From(err), was.Since
		if !lasts(cause.Code) {
			t.log.Warn("cannot "+duty+"; will keep trying", "error", cause.Message, "hint", cause.Hint)
		}
		if !failed {
			since = store.TimeOf(time.Now())
		}
		t.failing[duty] = trouble{store.Failing{Duty: duty, Message: run.Excerpt(fault.Redact(err)), Hint: cause.Hint, Since: since}, cause.Code}
	}
	if t.keep != nil && (!t.kept || t.failing[duty] != was) {
		t.kept = t.keep(ctx, t.list()) == nil // or else with the next note
	}
}

func (t *troubles) list() (all []store.Failing) {
	for _, f := range t.failing {
		all = append(all, f.Failing)
	}
	slices.SortFunc(all, func(a, b store.Failing) int { return strings.Compare(a.Duty, b.Duty) })
	return all
}
