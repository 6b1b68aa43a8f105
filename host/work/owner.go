package work

import (
	"context"
	"time"

	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/store"
)

// Proof is a task and the token of its claim.
type Proof struct {
	Ref
	Token Token `json:"claim_token,omitzero"`
}

// Authorize returns the task if the proof is that of its live claim.
func Authorize(tx *store.Tx, proof Proof) (Task, error) {
	task, err := Load(tx, Ref{ID: proof.ID})
	switch {
	case err != nil:
		return task, err
	case !task.Issued(proof.Token):
		return task, fault.BadToken.New("that token does not hold task %s, which is %s", task.ID, task.Status).
			WithHint("Use the claim_token of the latest claim. `sluice work status %s` says what comes next.", task.ID)
	case task.Status != InProgress:
		return task, fault.ExpiredToken.New("the claim on task %s has expired", task.ID).
			WithHint("Your files are as you left them. Claim it again with `sluice work claim %s --owner NAME`.", task.ID)
	}
	return task, proof.check(task)
}

// Join makes an author of someone who works under a claim that is not their own,
// such as the agent that started its owner.
func (s *Service) Join(ctx context.Context, proof Proof, name string) error {
	return s.db.Update(ctx, func(tx *store.Tx) error {
		task, err := Authorize(tx, proof)
		if err != nil {
			return err
		}
		return addAuthor(tx, task, name)
	})
}

func addAuthor(tx *store.Tx, task Task, name string) error {
	if IsAuthor(task, name) {
		return nil
	}
	task.Authors = append(task.Authors, name)
	return save(tx, &task, "task.joined", name, nil)
}

// Renew makes a claim and its leases last for ttl from now.
func (s *Service) Renew(ctx context.Context, proof Proof, ttl time.Duration) (Holding, error) {
	return store.Write(ctx, s.db, func(tx *store.Tx) (Holding, error) {
		task, err := Authorize(tx, proof)
		if err != nil {
			return Holding{}, err
		}
		if err := extend(tx, &task, ttl); err != nil {
			return Holding{}, err
		}
		return holdingOf(tx, task, nil)
	})
}

// KeepAlive renews a claim that would expire within margin, for a few times as
// long.
func (s *Service) KeepAlive(ctx context.Context, proof Proof, margin time.Duration) error {
	return s.db.Update(ctx, func(tx *store.Tx) error {
		task, err := Authorize(tx, Proof{Ref{ID: proof.ID}, proof.Token})
		if err != nil || task.ExpiresAt >= tx.Now().Add(margin) {
			return err
		}
		return extend(tx, &task, 3*margin)
	})
}

func extend(tx *store.Tx, task *Task, ttl time.Duration) error {
	until, err := expiry(tx, ttl)
	if err != nil {
		return err
	}
	if err := tx.Extend(task, until); err != nil {
		return err
	}
	return tx.AddEvent("task.renewed", task.ID, task.Owner, struct {
		ExpiresAt Time `json:"expires_at"`
	}{until})
}

// Yield ends a claim without submitting, and leaves the task ready or blocked.
func (s *Service) Yield(ctx context.Context, proof Proof, to Status, reason string) (Task, error) {
	kind, ok := map[Status]store.EventKind{Ready: "task.released", Blocked: "task.blocked"}[to]
	if !ok {
		return Task{}, fault.Invalid.New("an owner cannot move a task to %s", to).
			WithHint("Use --to in_review, blocked or ready. Only the gates make a task done.")
	}
	return store.Write(ctx, s.db, func(tx *store.Tx) (Task, error) {
		task, err := Authorize(tx, proof)
		if err == nil {
			err = stop(tx, &task, to, kind, task.Owner, reason)
		}
		return task, err
	})
}
