package attempt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sluice/sluice/host/factory/branch"
	"github.com/sluice/sluice/host/factory/run"
	"github.com/sluice/sluice/host/policy/change"
	"github.com/sluice/sluice/host/policy/prompt"
	"github.com/sluice/sluice/host/review"
	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/work"
	"github.com/sluice/sluice/store"
)

// ClaimTTL is how long a run's claim outlives a driver that is killed.
const ClaimTTL = 5 * time.Minute

const holderInterval = 100 * time.Millisecond

// errTaskLost means that someone has cancelled or taken the task.
var errTaskLost = errors.New("the run has lost the task")

func lostTask(err error) bool {
	return errors.Is(err, errTaskLost) || errors.Is(err, fault.BadToken) || errors.Is(err, fault.ExpiredToken)
}

func (a *performance) implement(ctx context.Context) (run.Ending, error) {
	if a.State == store.AttemptJudging && a.task.Submission != a.Submission {
		return run.Ending{Outcome: store.Accepted}, nil
	}
	// The token is in no store, so each call has a new one.
	proof, err := store.Write(context.WithoutCancel(ctx), a.DB, func(tx *store.Tx) (work.Proof, error) {
		if err := a.stands(tx); err != nil {
			return work.Proof{}, err
		}
		return a.Work.Assign(tx, a.Task, run.Owner(a.Attempt), ClaimTTL)
	})
	if store.Has(err, store.Unreachable) {
		return run.Ending{}, err
	}
	claimed, lose := context.WithCancelCause(ctx)
	defer lose(nil)
	if err != nil {
		lose(fmt.Errorf("%w: %w", errTaskLost, err)) // an agent that lives must still be stopped and paid for
	} else {
		var release func()
		claimed, release = a.Review.KeepAlive(claimed, proof, store.TimeOf(time.Now().Add(ClaimTTL)))
		defer release()
		go a.yieldToPeople(claimed, a.Task, lose)
	}
	result, err := a.takeTurn(claimed, func() (stage, error) { return a.prepareWorkplace(claimed, proof) })
	if err != nil {
		return run.Ending{}, cmp.Or(context.Cause(claimed), err)
	}
	refused, held, err := a.refusal(ctx)
	var end run.Ending
	switch {
	case err != nil:
	case !result.Succeeded || result.Setback.Kind != "" || run.ReportOf(a.Attempt).Question != "":
		end = a.excuseLostSession(a.unfinished(claimed, result, ""), result)
	case held: // what it has done lacks those files
		end = refused
	default:
		end, err = a.submit(ctx, proof)
	}
	if refused.Outcome != "" && (end.Outcome == store.Fruitless || end.Outcome == store.Asked) {
		end = refused
	}
	return end, err
}

func (a *performance) prepareWorkplace(ctx context.Context, proof work.Proof) (stage, error) {
	brief, err := store.Read(ctx, a.DB, a.briefing)
	if err == nil && a.Worker != "" {
		err = a.Branch.Release(a.Task) // a worker that was killed may have left it behind
	}
	if err != nil {
		return stage{}, err
	}
	earlier, err := store.Read(ctx, a.DB, func(tx *store.Tx) (string, error) { return Groundwork(tx, a.Run, a.Task, a.Submission) })
	if err != nil {
		return stage{}, err
	}
	w, err := a.Branch.Workplace(ctx, a.task, branch.WorktreeOptions{
		Workspace: a.rules.Policy.CheckWorkspace(), Earlier: earlier,
		StartAttempt: func(address string, fresh *change.Start) error {
			return a.DB.Update(ctx, func(tx *store.Tx) error { return work.StartAttempt(tx, proof, address, fresh) })
		},
	})
	if err != nil {
		return stage{}, err
	}
	brief.Conflicts = prompt.Quote(w.Conflicts...)
	text, err := a.prompt(ctx, brief, w.Repo)
	return stage{dir: w.Repo.Root, prompt: text}, err
}

// submit commits what the agent has left in its worktree, and puts it before the gates.
func (a *performance) submit(ctx context.Context, proof work.Proof) (run.Ending, error) {
	w, err := a.Branch.Reopen(ctx, a.Task)
	if err != nil {
		return run.Ending{}, err
	}
	if w.Overlaid {
		if files, err := w.Repo.Unresolved(ctx); err != nil || len(files) > 0 {
			return run.Ending{Outcome: store.Fruitless, Note: "conflict markers are left in " + change.ListPaths(files)}, err
		}
	}
	integrates, err := store.Read(ctx, a.DB, func(tx *store.Tx) (bool, error) {
		r, runErr := tx.Run(a.Run)
		node, err := tx.Node(a.Run, a.Task)
		return node.Integrates != "" || r.Merging != nil && r.First == a.Task, cmp.Or(runErr, err)
	})
	if err != nil {
		return run.Ending{}, err
	}
	content, err := a.givenBackMerged(ctx)
	if err != nil {
		return run.Ending{}, err
	}
	a.index(ctx, w.Repo)
	var warning string
	warns := func(tx *store.Tx, task work.Task, rulings []work.Ruling) (_ bool, err error) {
		warning, err = a.warning(tx, task, rulings)
		return warning != "", err
	}
	for {
		// The branch's own side can be all that a conflict needs, or that a person wants.
		outcome, err := a.Review.SubmitUnless(ctx, proof, integrates || content, warns)
		if holder, held := errors.AsType[change.Holder](err); held {
			if end, err := a.outwaitRun(ctx, holder); err != nil || end.Outcome != "" {
				return end, err
			}
			if a.outwait(ctx, holder.Task) {
				continue
			}
		}
		switch {
		case err == nil && warning != "":
			return run.Ending{Outcome: store.Held, Note: warning}, nil
		case err == nil:
			return run.Ending{Outcome: store.Accepted}, nil
		case errors.Is(err, fault.GateRefused):
			return run.Ending{Outcome: store.Fruitless, Note: review.DescribeRefusal(err.Error(), outcome.Gates, outcome.Checks)}, nil
		case errors.Is(err, fault.EmptyChange):
			return run.Ending{Outcome: store.Fruitless, Note: run.Unchanged}, nil
		case ctx.Err() == nil && isAgentsFault(err):
			return run.Ending{Outcome: store.Fruitless, Note: err.Error()}, nil
		}
		return run.Ending{}, err
	}
}

func isAgentsFault(err error) bool {
	return errors.Is(err, fault.Leased) || errors.Is(err, fault.DirtySubmodule) || errors.Is(err, fault.TooLarge) || errors.Is(err, fault.Invalid)
}

// outwait waits while the run reviews a task whose reserved files are in the way, and
// reports whether they are free. Tasks that name no files meet like this without fault.
func (a *performance) outwait(ctx context.Context, holder string) bool {
	for {
		var task work.Task
		var node store.Node
		err := a.DB.View(ctx, func(tx *store.Tx) (err error) {
			if task, err = tx.Task(holder); err == nil {
				node, err = tx.Node(a.Run, holder)
			}
			return err
		})
		switch {
		case err != nil || task.Status == work.InProgress:
			return false
		case task.Status != work.InReview:
			return true
		case task.Board != a.Branch.Run.Board || node.Deviation != "" || a.Stalled():
			return false
		}
		time.Sleep(holderInterval)
	}
}
