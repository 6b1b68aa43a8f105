package delivery

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/sluice/sluice/host/automation/forge"
	"github.com/sluice/sluice/host/factory/run"
	"github.com/sluice/sluice/host/policy"
	"github.com/sluice/sluice/host/review/land"
	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/sys/git"
	"github.com/sluice/sluice/store"
)

// Local is the [Route] of a policy that has no forge. The work stays on the run's branch until it lands.
type Local struct{ Queue land.Queue }

// place is where a run and its target are. The head is "" if the run's branch is gone.
type place struct {
	Standing
	run run.Run
}

func (l Local) locate(ctx context.Context, w Work) (at place, _ error) {
	var rules *policy.Applied
	err := l.Queue.DB.View(ctx, func(tx *store.Tx) (err error) {
		if rules, err = policy.Active(tx); err == nil {
			at.run, err = tx.Run(w.Run)
		}
		return err
	})
	if err != nil {
		return at, err
	}
	depot, home := rules.Depot(l.Queue.Repo).Refs(), git.RefStore(l.Queue.Repo)
	if at.target = cmp.Or(at.run.Target, rules.Target); l.Queue.Caller.Authenticated { // as the queue has it
		home = depot
	}
	if at.base, err = home.Resolve(ctx, "refs/heads/"+at.target); err != nil || at.base == "" {
		return at, cmp.Or[error](err, fault.NotFound.New("there is no target branch %q", at.target).WithHint(`Make it, or set "target" in the policy.`))
	}
	at.head, err = depot.Resolve(ctx, "refs/heads/"+at.run.Branch)
	return at, err
}

// Offer is part of [Route]. It defuses the commits' messages, since the target will be pushed some day.
func (l Local) Offer(ctx context.Context, w Work, _ bool) (Offer, error) {
	h, err := openHistory(ctx, l.Queue, w.Run)
	if err != nil {
		return Offer{}, err
	}
	defer h.close()
	at, err := l.locate(ctx, w)
	if err != nil {
		return Offer{}, err
	}
	if w.Delivery.Branch == "" {
		if adds, _, err := addsTo(ctx, l.Queue.Repo, h.run.Base, at.head); err != nil || !adds {
			return Offer{}, cmp.Or(err, ErrNoChange)
		}
	}
	return Offer{Branch: h.run.Branch}, h.defuse(ctx, at.base, h.run.Base)
}

// Mark is part of [Route].
func (l Local) Mark(ctx context.Context, w Work) (string, error) {
	at, err := l.locate(ctx, w)
	return at.base + " " + at.head, err
}

// End is part of [Route].
func (l Local) End(ctx context.Context, w Work) (End, error) {
	st, err := l.Inspect(ctx, w)
	return st.End, err
}

// Inspect is part of [Route]. The work has landed if the queue says so, or if the target has all of it.
func (l Local) Inspect(ctx context.Context, w Work) (Standing, error) {
	at, err := l.locate(ctx, w)
	if err != nil || at.run.Status != run.Succeeded { // its branch may be at the target, in the middle of a correction
		return at.Standing, err
	}
	if at.End, err = l.recorded(ctx, at); err != nil || at.End != (End{}) {
		return at.Standing, err
	}
	if at.head == "" {
		at.End.Declined = w.Issue == nil // a job's work has nothing else that could be closed
		at.hold("branch "+at.run.Branch+" is gone", true)
		return at.Standing, nil
	}
	if at.End, err = l.arrival(ctx, at, at.head); err != nil || at.End != (End{}) {
		return at.Standing, err
	}
	adds, conflicts, err := addsTo(ctx, l.Queue.Repo, at.base, at.head)
	if len(conflicts) > 0 {
		at.blame(w, at.behind("a conflict with "+at.target))
	} else if !adds {
		at.End = End{Commit: at.base, Branch: at.target}
	}
	return at.Standing, err
}

// recorded returns the end of a run whose tasks the queue has all taken to the target.
func (l Local) recorded(ctx context.Context, at place) (End, error) {
	landed, err := store.Read(ctx, l.Queue.DB, func(tx *store.Tx) (landed []store.Submission, _ error) {
		tasks, err := tx.LandedTasks(at.run.ID)
		if err != nil {
			return nil, err
		}
		all, err := tx.Landed(at.run.Board)
		return slices.DeleteFunc(all, func(s store.Submission) bool {
			return !slices.Contains(tasks, store.LandedTask{Task: s.Task, Commit: s.Landed})
		}), err
	})
	if err != nil || len(landed) == 0 || slices.ContainsFunc(landed, func(s store.Submission) bool { return s.LandedOn != at.target }) {
		return End{}, err
	}
	return l.arrival(ctx, at, landed[len(landed)-1].Landed)
}

// arrival returns the first of the target's own commits that has another, or the zero value if none does.
func (l Local) arrival(ctx context.Context, at place, commit string) (End, error) {
	if there, err := l.Queue.Repo.Has(ctx, at.base, commit); err != nil || !there {
		return End{}, err
	}
	since, err := l.Queue.Repo.Log(ctx, at.base, commit)
	has, parents := map[string]bool{commit: true}, map[string]string{}
	for _, c := range since {
		has[c.ID], parents[c.ID] = slices.ContainsFunc(c.Parents, func(id string) bool { return has[id] }), c.Parent()
	}
	first := at.base
	for has[parents[first]] {
		first = parents[first]
	}
	return End{Commit: first, Branch: at.target}, err
}

// Merge is part of [Route].
func (l Local) Merge(ctx context.Context, w Work, st Standing, admit func(context.Context) error) (Standing, error) {
	terms := land.Terms{Reword: forge.DefusePlain, Admit: func(ctx context.Context) error {
		at, err := l.locate(ctx, w)
		if err == nil {
			err = w.requireFree(ctx, l.Queue.Repo, at.base, at.head)
		}
		if err != nil {
			return err
		}
		return admit(ctx)
	}}
	_, refusal := l.Queue.LandOn(ctx, land.Request{Tasks: []string{w.Run}}, terms)
	if refusal != nil && !errors.Is(refusal, fault.GateRefused) && !errors.Is(refusal, fault.Conflict) {
		return st, refusal
	}
	st, err := l.Inspect(ctx, w)
	if err != nil || refusal == nil || st.End != (End{}) || st.Faults != nil {
		return st, err
	}
	current, err := l.Queue.Repo.Has(ctx, st.head, st.base)
	if errors.Is(refusal, fault.Conflict) { // as with a person's edits in the way
		st.Within = time.Minute
	} else if !current {
		st.blame(w, st.behind("the queue's refusal to merge it into "+st.target))
	}
	st.hold(headline(refusal.Error()), true)
	return st, err
}

// Rejoin is part of [Route]. People commit to the run's own branch, so that is in place.
func (l Local) Rejoin(ctx context.Context, w Work) (Upstream, error) {
	h, err := openHistory(ctx, l.Queue, w.Run)
	if err != nil {
		return Upstream{}, err
	}
	defer h.close()
	at, err := l.locate(ctx, w)
	if err != nil {
		return Upstream{}, err
	}
	return Upstream{at.target, at.base}, h.share(ctx, at.base)
}
