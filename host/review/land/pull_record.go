package land

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/sys/git"
	"github.com/sluice/sluice/host/work"
	"github.com/sluice/sluice/sdk/abi"
	"github.com/sluice/sluice/store"
)

// Settle records what has become of the pull requests that Sluice has opened, or was cut short in
// merging, and returns those that have landed. Of those that are known to be open, it asks only about the second kind.
func (q PullQueue) Settle(ctx context.Context, open []int) (landed []*PullLanding, _ error) {
	awaited, err := store.Read(ctx, q.DB, (*store.Tx).AwaitedPulls)
	if err != nil {
		return nil, err
	}
	for _, number := range awaited {
		settle := q.settle
		if slices.Contains(open, number) {
			settle = q.FinishMerge
		}
		landing, err := settle(ctx, number)
		if landing != nil {
			landed = append(landed, landing)
		}
		if err != nil {
			return landed, err
		}
	}
	return landed, nil
}

func (q PullQueue) settle(ctx context.Context, number int) (*PullLanding, error) {
	pull, err := q.Forge.Pull(ctx, number)
	drop := func(tx *store.Tx) error { return forget(tx, number, nil) }
	if no, ok := errors.AsType[*abi.ForgeRefusal](err); ok && no.Code == abi.RefusedNotFound {
		return nil, q.DB.Update(ctx, drop)
	} else if err != nil {
		return nil, err
	}
	if pull.State != abi.PullMerged {
		if landing, err := q.settleUnmarked(ctx, pull); landing != nil || err != nil || pull.State == abi.PullOpen {
			return landing, err
		}
		return nil, q.DB.Update(ctx, drop)
	}
	turn, err := q.awaitTurn(ctx, pull.Base)
	if err != nil {
		return nil, err
	}
	defer turn.Release()
	return q.conclude(ctx, pull)
}

// conclude records a merged pull request, once. If the queue asked for the merge, it first makes sure that
// the base has the tree that was judged, or one that passes too. If not, the landing comes with an error.
func (q PullQueue) conclude(ctx context.Context, pull abi.Pull) (*PullLanding, error) {
	landing := &PullLanding{Number: pull.Number, URL: pull.URL, Head: pull.Head, Branch: pull.Base, Commit: pull.Merged}
	m, err := store.Read(ctx, q.DB, func(tx *store.Tx) (store.Merge, error) { return tx.Merge(pull.Number) })
	if m.Head != pull.Head { // someone else has merged it
		m = store.Merge{Commits: 1, Actor: q.Caller.Name}
	}
	if err == nil {
		err = q.verify(ctx, pull, m, landing)
	}
	if err == nil {
		err = q.record(context.WithoutCancel(ctx), m, landing)
	}
	if err != nil {
		return landing, fault.From(fmt.Errorf("pull request #%d is merged, but that is not yet verified and recorded: %w", pull.Number, err)).
			WithHint("Run `sluice pr land %d` again.", pull.Number)
	}
	if landing.Failure == nil {
		return landing, nil
	}
	q.report(ctx, pull, "This was merged, and does not pass as it landed", *landing.Failure)
	return landing, fault.GateRefused.New("pull request #%d HAS LANDED AND DOES NOT PASS, so the queue has stopped: %s", pull.Number, landing.Failure.Message).
		WithHint("%s", landing.Failure.Hint)
}

// verify fetches what has landed, and gives a landing its warning and its failure.
func (q PullQueue) verify(ctx context.Context, pull abi.Pull, m store.Merge, landing *PullLanding) error {
	there, err := q.awaitCommit(ctx, landing)
	if err != nil || m.Tree == "" {
		return err
	}
	mend := fmt.Sprintf("Mend %s, or revert the pull request. To rule this out, let only Sluice merge there, or have the forge require branches to be up to date.", pull.Base)
	if !there {
		landing.Warning = fmt.Sprintf("the forge says that it merged commit %.12s, but %s does not have that", landing.Commit, pull.Base)
		landing.Failure = new(groundsOf(Failed, landing.Warning, "Find out who has rewritten "+pull.Base+"."))
		return nil
	}
	last, err := q.Repo.Mainline(ctx, landing.Commit, m.Commits+1)
	if err != nil || last[0].Tree == m.Tree {
		return err
	}
	before := last[len(last)-1].ID
	if slices.ContainsFunc(last[1:], func(c git.Commit) bool { return c.ID == m.Base }) {
		before = m.Base
	}
	landing.Warning = fmt.Sprintf("%s moved from %.12s to %.12s in the last instant", pull.Base, m.Base, before)
	if before == m.Base {
		landing.Warning = "the forge has merged it in another way than git does here"
	}
	landing.Warning += fmt.Sprintf(", so commit %.12s was judged only after it had landed", landing.Commit)
	q.Progress(fmt.Sprintf("pull request #%d has landed as another tree than was judged; judging that now", pull.Number))

	p, err := q.Forge.Recall(ctx, pull, before)
	if err != nil {
		return err
	}
	l := q.lineOf(pull)
	t, a, err := l.prepare(ctx, p)
	if err != nil {
		return err
	}
	refusal, err := l.examine(ctx, t, a, last[0])
	if refusal != nil {
		landing.Failure, refusal.Hint = &refusal.Grounds, mend
	}
	return err
}

// awaitCommit reports whether a landing's branch has its commit. A forge's git may lag behind its API.
func (q PullQueue) awaitCommit(ctx context.Context, landing *PullLanding) (bool, error) {
	for try := 0; ; try++ {
		tip, err := q.Forge.Tip(ctx, landing.Branch)
		if err != nil {
			return false, err
		}
		landing.Commit = cmp.Or(landing.Commit, tip) // where the forge names none
		if there, err := q.Repo.Has(ctx, tip, landing.Commit); err != nil || there || try == maxPauses {
			return there, err
		}
		if err := q.pause(ctx, try); err != nil {
			return false, err
		}
	}
}

// record logs a landing that the queue asked for, and lands the tasks that the pull request was opened for.
func (q PullQueue) record(ctx context.Context, m store.Merge, landing *PullLanding) error {
	active, err := q.Policies.Active(ctx)
	if err != nil {
		return err
	}
	return q.DB.Update(ctx, func(tx *store.Tx) error {
		brought, err := proposedIn(tx, landing.Number)
		if err != nil {
			return err
		}
		landing.Tasks = nil
		for _, s := range brought {
			arrival := work.Arrival{Task: s.Task, Submission: s.ID, Home: landing.Branch == active.Target}
			arrival.Landing = store.Landing{Landed: landing.Commit, LandedOn: landing.Branch, LandedCommits: m.Commits}
			if err := work.Land(tx, arrival, m.Actor); err != nil {
				return err
			}
			landing.Tasks = append(landing.Tasks, s.Task)
		}
		if err := forget(tx, landing.Number, landing); err != nil || m.Tree == "" && brought == nil {
			return err
		}
		event := struct {
			PullLanding
			// Judged is the tree that the queue had merged, and is empty if someone else did that.
			Judged  string `json:"judged_tree,omitempty"`
			Failure string `json:"failure,omitempty"`
		}{PullLanding: *landing, Judged: m.Tree}
		if landing.Failure != nil {
			event.Failure = landing.Failure.Message
		}
		return tx.AddEvent("pull.landed", "", m.Actor, event)
	})
}

// proposedIn returns the submissions that are yet to land with a pull request.
func proposedIn(tx *store.Tx, number int) (brought []store.Submission, _ error) {
	proposals, err := tx.ProposalsOf(number)
	for _, proposal := range proposals {
		for _, id := range proposal.Submissions {
			s, err := tx.Submission(id)
			if err != nil {
				return nil, err
			}
			brought = append(brought, s)
		}
	}
	return brought, err
}

// forget stops waiting for a pull request. One that is only closed, and has no landing, keeps its tasks, since it can be reopened.
func forget(tx *store.Tx, number int, landing *PullLanding) error {
	proposals, err := tx.ProposalsOf(number)
	for _, proposal := range proposals {
		if proposal.Open = false; landing != nil {
			proposal.Submissions, proposal.Merged, proposal.MergedInto = nil, landing.Commit, landing.Branch
		}
		err = errors.Join(err, tx.SaveProposal(proposal))
	}
	return errors.Join(err, tx.DropMerge(number))
}
