// Package attempt carries out one attempt of a run, from its worktree to its
// settlement. All that it knows is in the store, in git or in a receipt, so it can
// be killed at any point and called again, and the agent still runs only once.
//
// It is not a public API; only sdk/... is.
package attempt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"

	"github.com/sluice/sluice/host/agent/turn"
	"github.com/sluice/sluice/host/factory/branch"
	"github.com/sluice/sluice/host/factory/run"
	"github.com/sluice/sluice/host/knowledge/impact"
	"github.com/sluice/sluice/host/knowledge/note"
	"github.com/sluice/sluice/host/policy"
	"github.com/sluice/sluice/host/review"
	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/sys/git"
	"github.com/sluice/sluice/host/sys/process"
	"github.com/sluice/sluice/host/sys/telemetry"
	"github.com/sluice/sluice/host/work"
	"github.com/sluice/sluice/sdk/abi"
	"github.com/sluice/sluice/store"
)

// Performer carries out the attempts of one run. It is safe for concurrent use.
type Performer struct {
	DB       *store.DB
	Repo     *git.Repo
	Work     *work.Service
	Evidence *impact.Service
	Notes    *note.Service
	Review   *review.Service
	Branch   *branch.Branch
	Agents   *Agents
	// Sluice is this program as agents call it, and CacheDir its cache.
	Sluice, CacheDir string
	// Tell is told of progress with a task, which is "" for the first plan.
	Tell func(task, phrase string)
	// Freed is called when an attempt gives up its slot.
	Freed func()
	// Stalled reports whether no other turn can start until a person decides.
	Stalled func() bool
}

// Install sets Sluice, to a path in the run's folder.
func (p *Performer) Install() (err error) {
	p.Sluice, err = turn.Install(p.Branch.Run.Dir)
	return err
}

// performance is one call of [Performer.Perform].
type performance struct {
	*Performer
	run.Attempt
	job *process.Job
	// task is zero for the first plan.
	task  work.Task
	rules *policy.Applied
	agent *turn.Agent
	// unjudged is the task's last attempt, if this one is to take its result.
	unjudged *run.Attempt
	// messages are those that its prompt has, and session is the one that it goes on with.
	messages []run.Message
	session  turn.Resumed
	// finished is true once a turn has left something to judge.
	finished bool
}

// Perform takes an attempt as far as it has yet to go. If ctx ends, the agent is
// stopped and the attempt settled as interrupted. After an error it is still live.
func (p *Performer) Perform(ctx context.Context, id string) error {
	lasting := context.WithoutCancel(ctx)
	a := &performance{Performer: p, job: &process.Job{Dir: run.JobDir(p.Branch.Run.Dir, id)}}
	if err := a.load(lasting, id); err != nil {
		return err
	}
	if a.State == store.AttemptEnded { // it may have been forfeited while its agent lived
		return a.job.Stop()
	}
	ctx, span := telemetry.Start(ctx, telemetry.Attempt, a.Role, "run", a.Run, "task", a.Task, "attempt", id, "agent", a.Agent)
	defer span.End()
	end, err := a.perform(ctx)
	if stage, _, lookErr := a.job.Look(); stage == process.Running {
		return errors.Join(fmt.Errorf("attempt %s is not proven to have ended", id), err, lookErr)
	}
	switch {
	case store.Has(err, store.Unreachable):
		return err
	case err != nil && ctx.Err() != nil && a.finished:
		end = run.Ending{Outcome: store.Unjudged, Note: fault.Redact(context.Cause(ctx))}
	case err != nil && (ctx.Err() != nil || lostTask(err) || errors.Is(err, run.ErrPaused)):
		end = run.Ending{Outcome: store.Interrupted, Note: fault.Redact(cmp.Or(context.Cause(ctx), err))}
	case err != nil:
		end = run.Ending{Outcome: store.SetupFailed, Note: fault.Redact(err)}
	}
	if end.Outcome == store.Fruitless {
		end.Note = strings.Join(append([]string{end.Note}, a.denialsBeyond(end.Note)...), "\n")
	}
	if a.Worker != "" && a.Role == string(abi.RoleImplement) {
		if err := a.vacate(lasting, end); err != nil && end.Outcome == store.Unjudged {
			end = run.Ending{Outcome: store.Interrupted, Note: fault.Redact(err)} // nobody could judge what is not kept
		}
	}
	settled, err := store.Write(lasting, a.DB, func(tx *store.Tx) (run.Attempt, error) { return run.Settle(tx, id, end) })
	if err != nil {
		return err
	}
	span.Outcome = string(settled.Outcome)
	p.Tell(a.Task, run.DescribeEnd(settled))
	// What stays after a failure here goes when the run is cleared.
	_ = os.RemoveAll(a.job.Dir)
	if a.Role != string(abi.RoleImplement) {
		_ = p.Branch.Discard(a.checkoutName())
	}
	return nil
}

// vacate leaves nothing of a task on this worker, since its next attempt may be on another.
func (a *performance) vacate(ctx context.Context, end run.Ending) error {
	if end.Outcome == store.Accepted || a.DB.View(ctx, a.stands) != nil {
		return a.Branch.Release(a.Task)
	}
	err := a.Branch.Park(ctx, a.Task)
	if err != nil {
		a.Tell(a.Task, err.Error())
	}
	return err
}

// stands refuses whatever comes of an attempt that has been ended without its worker.
func (a *performance) stands(tx *store.Tx) error {
	_, err := a.standing(tx)
	return err
}

// standing is [performance.stands], and returns the attempt as it is stored.
func (a *performance) standing(tx *store.Tx) (store.Attempt, error) {
	stored, err := tx.Attempt(a.ID)
	if err == nil && stored.State == store.AttemptEnded {
		err = fmt.Errorf("%w: attempt %s has ended, so its result is refused", errTaskLost, a.ID)
	}
	return stored, err
}

func (a *performance) load(ctx context.Context, id string) error {
	err := a.DB.View(ctx, func(tx *store.Tx) (err error) {
		if a.Attempt, err = tx.Attempt(id); err != nil || a.Task == "" {
			return err
		}
		if a.task, err = tx.Task(a.Task); err != nil {
			return err
		}
		history, err := tx.TaskAttempts(a.Run, a.Task)
		a.session = a.resumed(history)
		if i := len(history) - 2; i >= 0 && a.continues(history[i]) {
			a.unjudged = &history[i]
		}
		return err
	})
	if err == nil {
		a.rules, a.agent, err = a.Agents.Get(ctx, a.PolicyVersion, a.Agent)
	}
	return err
}

// continues reports whether an attempt left a result for this one's very job.
func (a *performance) continues(last run.Attempt) bool {
	return last.Outcome == store.Unjudged && last.Role == a.Role && last.Submission == a.Submission && last.Subject == a.Subject &&
		(a.Role == string(abi.RoleImplement) || last.Agent == a.Agent)
}

func (a *performance) perform(ctx context.Context) (run.Ending, error) {
	switch abi.Role(a.Role) {
	case abi.RolePlan:
		return a.plan(ctx)
	case run.RoleAdvise:
		return a.advise(ctx)
	case abi.RoleReview:
		if run.IsJudge(a.Attempt) {
			return a.judge(ctx)
		}
		return a.review(ctx)
	}
	return a.implement(ctx)
}

// checkoutName names the worktree of a planner, a reviewer or an adviser.
func (a *performance) checkoutName() string { return a.Role + strings.TrimPrefix(a.ID, a.Run+".") }

// update changes the stored attempt, in which an agent may have reported meanwhile. The edit
// must bear repeating, since a database that restarts must not cost a turn.
func (a *performance) update(ctx context.Context, edit func(*store.Tx) error) error {
	ctx = context.WithoutCancel(ctx)
	return store.Retry(ctx, a.DB.RetryFor, func() error {
		return a.DB.Update(ctx, func(tx *store.Tx) error {
			stored, err := a.standing(tx)
			if err != nil {
				return err
			}
			a.Attempt = stored
			if err := edit(tx); err != nil {
				return err
			}
			return tx.SaveAttempt(a.Attempt)
		})
	})
}

// Agents opens each agent of each policy version once. It is safe for concurrent use.
type Agents struct {
	Policies *policy.Service

	mu     sync.Mutex
	opened map[agentKey]openedAgent
}

type agentKey struct {
	version int64
	name    string
}

type openedAgent struct {
	rules *policy.Applied
	agent *turn.Agent
}

// Get returns a policy version and one of its agents.
func (s *Agents) Get(ctx context.Context, version int64, name string) (*policy.Applied, *turn.Agent, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if known, ok := s.opened[agentKey{version, name}]; ok {
		return known.rules, known.agent, nil
	}
	rules, offer, err := s.Policies.Adapters(ctx, version)
	if err != nil {
		return nil, nil, err
	}
	agent, err := turn.Open(rules.Policy, offer, name)
	if err != nil {
		return nil, nil, err
	}
	if s.opened == nil {
		s.opened = map[agentKey]openedAgent{}
	}
	s.opened[agentKey{version, name}] = openedAgent{rules, agent}
	return rules, agent, nil
}
