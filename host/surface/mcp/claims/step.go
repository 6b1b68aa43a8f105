package claims

import (
	"context"
	"time"

	"github.com/sluice/sluice/host/api"
	"github.com/sluice/sluice/host/review"
	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/work"
)

// Result is how a submission or a review stands.
type Result struct {
	review.Outcome
	// Running is true, and the outcome empty, if the step has not ended yet.
	// [Manager.Await] fetches the outcome later.
	Running bool
}

// step is a submission or a review, which runs on when its call has been answered.
type step struct {
	// kind is a noun, by which a repeated call is told from a different one.
	kind    string
	at      seat
	cancel  context.CancelFunc
	done    chan struct{}
	outcome review.Outcome
	err     error
}

// submission is the kind of the one step that kin share, as they share its claim.
const submission = "submission"

// Submit puts the caller's change before the checks and gates. If an earlier
// submission is running, or its outcome has not been told, it answers for that one.
func (m *Manager) Submit(ctx context.Context, caller, task string, allowEmpty bool) (Result, error) {
	return m.take(ctx, seat{caller, task}, submission, func(ctx context.Context) (review.Outcome, error) {
		proof, err := m.join(ctx, caller, task)
		if err != nil {
			return review.Outcome{}, err
		}
		outcome, err := api.Submit(ctx, m.client, proof, allowEmpty)
		if err == nil {
			m.forget(proof)
		}
		return outcome, err
	})
}

// Await waits once more for the caller's step on a task. The result is nil if there
// is none whose outcome is yet to be told.
func (m *Manager) Await(ctx context.Context, caller, task string) (*Result, error) {
	at := seat{caller, task}
	m.mu.Lock()
	s := m.stepOf(at)
	m.mu.Unlock()
	if s == nil {
		return nil, nil
	}
	result, err := m.await(ctx, at, s)
	return &result, err
}

// stepOf returns the caller's own step, or else a submission of its kin that is
// still running, or nil. An outcome is kept only for whoever asked for it. m.mu
// must be held.
func (m *Manager) stepOf(at seat) *step {
	if own := m.steps[at]; own != nil {
		return own
	}
	for _, s := range m.steps {
		if s.kind == submission && s.at.task == at.task && work.Related(s.at.caller, at.caller) && s.running() {
			return s
		}
	}
	return nil
}

func (s *step) running() bool {
	select {
	case <-s.done:
		return false
	default:
		return true
	}
}

type stepFunc func(context.Context) (review.Outcome, error)

func (m *Manager) take(ctx context.Context, at seat, kind string, run stepFunc) (Result, error) {
	s, err := m.start(at, kind, run)
	if err != nil {
		return Result{}, err
	}
	return m.await(ctx, at, s)
}

func (m *Manager) start(at seat, kind string, run stepFunc) (*step, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if earlier := m.stepOf(at); earlier != nil {
		if earlier.kind == kind {
			return earlier, nil
		}
		return nil, fault.Conflict.New("you have not had the outcome of your %s of task %s", earlier.kind, at.task).
			WithHint("Ask for the task's `status` first.")
	}
	ctx, cancel := context.WithCancel(m.alive)
	s := &step{kind: kind, at: at, cancel: cancel, done: make(chan struct{})}
	m.steps[at] = s
	m.stepping.Go(func() {
		defer close(s.done)
		defer cancel()
		s.outcome, s.err = run(ctx)
	})
	return s, nil
}

func (m *Manager) await(ctx context.Context, at seat, s *step) (Result, error) {
	select {
	case <-s.done:
	case <-time.After(m.timing.Wait):
	case <-ctx.Done():
		return Result{}, ctx.Err()
	}
	if s.running() {
		return Result{Running: true}, nil
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.steps[at] == s {
		delete(m.steps, at)
	}
	return Result{Outcome: s.outcome}, s.err
}

// abandon stops a step, if there is one, and discards its outcome.
func (m *Manager) abandon(at seat) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if s := m.stepOf(at); s != nil {
		s.cancel()
		delete(m.steps, s.at)
	}
}
