package delivery

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sluice/sluice/host/automation/pull"
	"github.com/sluice/sluice/host/factory/run"
	"github.com/sluice/sluice/host/policy"
	"github.com/sluice/sluice/host/review/land"
	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/store"
)

// Work that shows no sign of change is inspected again after restTime, and work that could not be after retryTime.
const restTime, retryTime = time.Hour, 5 * time.Minute

// PausedNote is what work waits for while only `sluice pause` keeps it from being merged.
const PausedNote = "it is ready to be merged, and waits for `sluice resume`"

// Courier has the rules by which work goes to its target with nobody there, under one version of the policy.
// Issues and jobs share them.
type Courier struct {
	Queue land.Queue
	// Pulls is nil if the policy names no forge.
	Pulls *pull.Service
	Rules *policy.Applied
}

// Tip returns the target's newest commit: the forge's, if there is one.
func (c Courier) Tip(ctx context.Context) (tip string, err error) {
	switch {
	case c.Rules.Target == "":
	case c.Pulls == nil:
		tip, err = c.Rules.TargetOr("").Tip(ctx, c.Queue.Repo)
	default:
		tips, err := c.Pulls.Forge.Fetch(ctx, "refs/heads/"+c.Rules.Target)
		if err != nil {
			return "", fmt.Errorf("fetch branch %s: %w", c.Rules.Target, err)
		}
		tip = tips[0]
	}
	if err == nil && tip == "" {
		err = fault.NotFound.New("there is no target branch to start from").WithHint(`Set "target" in %s to a branch that exists.`, policy.Path)
	}
	return tip, err
}

// Route returns the one that some work has begun on, or else the policy's.
func (c Courier) Route(w Work) (Route, error) {
	switch {
	case c.Pulls != nil && (w.Pull != 0 || w.Delivery.Branch == ""):
		return New(c.Queue, c.Pulls), nil
	case w.Pull != 0:
		return nil, fault.InvalidPolicy.New("it has a pull request, and the policy names no forge any more").WithHint(`Put "forge" back.`)
	}
	return Local{Queue: c.Queue}, nil
}

// Look is what can be told of offered work without a request.
type Look struct {
	// Rests is true if it needs no inspection. If it is also Blind, nothing would tell of its end.
	Rests, Blind bool
	// Paused is true while `sluice pause` is in force.
	Paused bool

	seen string
}

// Look takes one.
func (c Courier) Look(ctx context.Context, route Route, w Work) (Look, error) {
	mark, err := route.Mark(ctx, w)
	if err != nil {
		return Look{}, err
	}
	paused, err := store.Read(ctx, c.Queue.DB, run.AllPaused)
	seen := fmt.Sprint(mark, " ", c.Rules.Version, " ", paused)
	return Look{Rests: w.Delivery.Seen == seen && time.Now().Before(w.Delivery.Again.Std()), Blind: mark == "", Paused: paused, seen: seen}, err
}

// Rest lets a delivery wait as it stands, until it looks otherwise or its time has come.
func (l Look) Rest(d *store.Delivery, st Standing) {
	if st.Within == 0 || st.Within > restTime {
		st.Within = restTime
	}
	d.Seen, d.Again, d.NeedsPerson = l.seen, store.TimeOf(time.Now().Add(st.Within)), st.NeedsPerson
}

// Admit fails with [ErrWithheld] if a pause, another policy or more work has come while the checks ran.
func (c Courier) Admit(ctx context.Context, w Work) error {
	return c.Queue.DB.View(ctx, func(tx *store.Tx) error {
		paused, pausedErr := run.AllPaused(tx)
		rules, rulesErr := tx.ActivePolicy()
		r, err := tx.Run(w.Run)
		if err = errors.Join(pausedErr, rulesErr, err); err == nil && (paused || rules.Version != c.Rules.Version || r.EndedAt != w.Delivery.Ended) {
			return ErrWithheld
		}
		return err
	})
}

// Troubled is how work stands that could not be inspected or merged.
func Troubled() Standing {
	return Standing{Hold: "it cannot be judged or merged for now, and the conductor's log says why", NeedsPerson: true, Within: retryTime}
}

// Note keeps in a delivery what an inspection has learnt.
func (s *Standing) Note(d *store.Delivery) {
	if d.Heeded = append(d.Heeded, s.Heeded...); s.Heads != nil {
		d.Heads = s.Heads
	}
}

// ForPerson returns how work stands that is ready, and that only a person may merge.
func (s *Standing) ForPerson(w Work) Standing {
	left := *s
	if left.Hold, left.NeedsPerson = "it passes the policy, and waits for a person to merge it", true; w.Pull == 0 {
		left.Hold = "it waits for a person to land it, with `sluice work land " + w.Run + "`"
	}
	return left
}
