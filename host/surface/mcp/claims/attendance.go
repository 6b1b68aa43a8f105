package claims

import (
	"context"
	"errors"
	"time"

	"github.com/sluice/sluice/host/sys/fault"
)

// Attend keeps the caller's session open in the store for as long as the keeper lives. One
// whose token only lets it read has none.
func (k *Keeper) Attend(ctx context.Context, caller string) error {
	k.mu.Lock()
	renewed := k.attended[caller]
	k.mu.Unlock()
	if time.Since(renewed) < k.timing.TTL/2 {
		return nil
	}
	now := time.Now()
	_, err := k.desk.As(caller).StartSession(ctx, k.timing.TTL)
	switch {
	case errors.Is(err, fault.Forbidden):
		return nil
	case err == nil:
		k.mu.Lock()
		defer k.mu.Unlock()
		k.attended[caller] = now
	}
	return err
}

// conclude ends the sessions. An agent that is killed looks like one that has quit, so
// the sign of death is a claim that it never gave up.
func (k *Keeper) conclude(ctx context.Context) (err error) {
	for _, held := range k.claims {
		err = errors.Join(err, k.desk.As(held.owner).Desert(ctx, held.ID))
	}
	for caller := range k.attended {
		err = errors.Join(err, k.desk.As(caller).LeaveSession(ctx))
	}
	return err
}
