package session

import (
	"context"
	"errors"
	"time"

	"github.com/sluice/sluice/host/memory"
	"github.com/sluice/sluice/store"
)

// Attend keeps the caller's session open in the store for as long as the keeper lives.
func (k *Keeper) Attend(ctx context.Context, caller string) error {
	k.mu.Lock()
	renewed := k.attended[caller]
	k.mu.Unlock()
	if time.Since(renewed) < k.timing.TTL/2 {
		return nil
	}
	now := time.Now()
	err := k.review.DB.Update(ctx, func(tx *store.Tx) error {
		_, err := memory.Attend(tx, caller, "", k.timing.TTL)
		return err
	})
	if err == nil {
		k.mu.Lock()
		defer k.mu.Unlock()
		k.attended[caller] = now
	}
	return err
}

// conclude ends the sessions. An agent that is killed looks like one that has quit, so
// the sign of death is a claim that it never gave up.
func (k *Keeper) conclude(ctx context.Context) error {
	if len(k.attended) == 0 {
		return nil
	}
	return k.review.DB.Update(ctx, func(tx *store.Tx) (err error) {
		for _, held := range k.claims {
			err = errors.Join(err, memory.Bequeath(tx, held.ID, memory.HandOver{By: held.owner, Abandoned: true}), memory.Abandon(tx, held.owner))
		}
		for caller := range k.attended {
			err = errors.Join(err, memory.Leave(tx, caller))
		}
		return err
	})
}
