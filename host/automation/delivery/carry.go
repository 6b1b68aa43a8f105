package delivery

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/sluice/sluice/host/automation/forge"
	"github.com/sluice/sluice/host/factory/run"
	"github.com/sluice/sluice/host/review/land"
	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/sdk/abi"
	"github.com/sluice/sluice/store"
)

// Carried is zero while a job's work waits.
type Carried struct {
	End
	// Correction, unless it is nil, is to be begun as the handover is stored.
	Correction *Correction
}

// Carry takes a job's run that has succeeded as far as it can go: to a pull request and, with autoMerge,
// through the queue. It fails with [ErrNoChange] if there is no work. Of a run that has been reopened
// since, it only finds out whether people have ended its pull request.
//
// The caller stores the handover afterwards, even after an error. A kill before that repeats nothing.
// Admit, unless it is nil, is asked before the checks and after them, and calls a merge off with [ErrWithheld].
func (c Courier) Carry(ctx context.Context, id string, h *store.Handover, autoMerge bool, admit func(context.Context) error) (Carried, error) {
	r, err := store.Read(ctx, c.Queue.DB, func(tx *store.Tx) (run.Run, error) { return tx.Run(id) })
	if err != nil {
		return Carried{}, err
	}
	k := &carriage{Courier: c, Handover: h, run: r, autoMerge: autoMerge, admit: admit}
	end, err := k.carry(ctx)
	return Carried{end, k.correction}, err
}

// carriage is one call of [Courier.Carry].
type carriage struct {
	Courier
	*store.Handover
	route      Route
	run        run.Run
	autoMerge  bool
	admit      func(context.Context) error
	correction *Correction
}

func (k *carriage) carry(ctx context.Context) (_ End, err error) {
	if k.route, err = k.Route(k.work()); err != nil {
		return End{}, k.stuck(err)
	}
	if k.run.Status != run.Succeeded {
		if mark, err := k.route.Mark(ctx, k.work()); err != nil || mark != "" { // the watch has it as open
			return End{}, err
		}
		return k.route.End(ctx, k.work())
	}
	if k.run.EndedAt != k.Delivery.Ended {
		switch offer, err := k.route.Offer(ctx, k.work(), false); {
		case errors.Is(err, ErrNoChange) || forge.Transient(err) || ctx.Err() != nil:
			return End{}, errors.Join(err, ctx.Err())
		case errors.Is(err, ErrOvertaken) && k.hasRound():
			return End{}, k.correct(ctx, Overtaken())
		case err != nil:
			return k.unoffered(ctx, err)
		default:
			k.Pull, k.PullURL = offer.Number, offer.URL
			k.Delivery.Branch, k.Delivery.Ended, k.Delivery.Seen = offer.Branch, k.run.EndedAt, ""
		}
	}
	return k.tend(ctx)
}

func (k *carriage) work() Work {
	return Work{Run: k.run.ID, Title: k.Title, Pull: k.Pull, PullURL: k.PullURL, Delivery: k.Delivery, Hold: k.Hold, Only: k.Only}
}

// unoffered deals with work that cannot be shown to people. They may have ended it by themselves.
func (k *carriage) unoffered(ctx context.Context, cause error) (End, error) {
	if k.Delivery.Branch != "" {
		if end, err := k.route.End(ctx, k.work()); err == nil && end != (End{}) {
			return end, nil
		}
	}
	return End{}, k.stuck(cause)
}

// stuck notes an error that only a person can mend, and returns it.
func (k *carriage) stuck(err error) error {
	k.Note, k.Delivery.NeedsPerson = "it cannot be delivered: "+headline(fault.Redact(err)), true
	return err
}

func (k *carriage) hasRound() bool { return k.Delivery.Rounds < k.Rules.Policy.Factory.MaxReviewRounds }

func (k *carriage) correct(ctx context.Context, faults ...Fault) error {
	c := CorrectionFor(k.run.Topic, faults...)
	err := c.Prepare(ctx, k.route, k.work(), &k.Delivery)
	if err == nil {
		k.correction, k.Note = c, "a correction is due for "+c.Why
	}
	return err
}

// tend corrects, merges or ends work that has been offered. While nothing has changed, it asks the forge nothing.
func (k *carriage) tend(ctx context.Context) (End, error) {
	look, err := k.Look(ctx, k.route, k.work())
	switch {
	case err != nil || look.Rests && !look.Blind:
		return End{}, err
	case look.Rests:
		return k.route.End(ctx, k.work())
	}
	st, err := k.progress(ctx, look.Paused)
	switch {
	case forge.Transient(err) || ctx.Err() != nil:
		return End{}, err
	case errors.Is(err, ErrWithheld):
		k.Note, k.Delivery.Seen, k.Delivery.NeedsPerson = "it is ready to be merged, and that has been called off for now", "", false
		return End{}, nil
	case err != nil:
		st = Troubled()
	case st.End != End{}:
		return st.End, nil
	case st.Faults != nil && k.hasRound():
		return End{}, k.correct(ctx, st.Faults...)
	case st.Faults != nil:
		st.Hold, st.NeedsPerson = "it needs a correction for "+st.Faults[0].Reason+", and factory.max_review_rounds allows no more", true
	}
	look.Rest(&k.Delivery, st)
	k.Note = st.Hold
	return End{}, err
}

// progress inspects offered work, merges it if that is allowed, and returns how it then stands.
func (k *carriage) progress(ctx context.Context, paused bool) (Standing, error) {
	st, err := k.route.Inspect(ctx, k.work())
	st.Note(&k.Delivery)
	switch {
	case err != nil || st.End != End{} || st.Hold != "" || st.Faults != nil:
		return st, err
	case !k.autoMerge:
		return st.ForPerson(k.work()), nil
	}
	switch why, err := k.work().held(ctx, k.Queue.Repo, st.base, st.head); {
	case err != nil:
		return st, err
	case why != "":
		return k.leave(ctx, st, why)
	case paused:
		st.Hold = PausedNote
		return st, nil
	}
	if err := k.mayMerge(ctx); err != nil {
		return st, err
	}
	return k.route.Merge(ctx, k.work(), st, k.mayMerge)
}

func (k *carriage) mayMerge(ctx context.Context) error {
	if err := k.Admit(ctx, k.work()); err != nil || k.admit == nil {
		return err
	}
	return k.admit(ctx)
}

// leave gives work that is held to a person, and says why on its pull request, once for each head.
func (k *carriage) leave(ctx context.Context, st Standing, why string) (Standing, error) {
	st = st.ForPerson(k.work())
	st.Hold += ", since " + why
	key := fmt.Sprintf("held %.12s", st.head)
	if k.Pull == 0 || slices.Contains(k.Delivery.Heeded, key) {
		return st, nil
	}
	grounds := land.Grounds{Message: why, Hint: "Review it, and merge or close it yourself."}
	err := merger{queue: k.Queue, pulls: k.Pulls}.Report(ctx, abi.Pull{Number: k.Pull, Head: st.head}, "Sluice will not merge this by itself", grounds)
	if err == nil {
		k.Delivery.Heeded = append(k.Delivery.Heeded, key)
	}
	return st, err
}
