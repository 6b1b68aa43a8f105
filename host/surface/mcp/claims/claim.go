package claims

import (
	"context"
	"errors"
	"maps"
	"time"

	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/work"
)

type claim struct {
	work.Proof
	owner string
}

// Claim takes a task for request.Owner, and keeps its tokens. To claim a task that
// one holds already only leases the paths, so a call whose answer was lost can be
// made again.
func (k *Keeper) Claim(ctx context.Context, request work.ClaimRequest) (_ work.Holding, warnings []string, _ error) {
	if holding, err := k.reclaim(ctx, request); !isLost(err) {
		return withoutTokens(holding), nil, err
	}
	request.TTL = k.timing.TTL
	// A claim that was interrupted as it committed would be granted, and its token lost.
	granted, err := k.desk.Claim(context.WithoutCancel(ctx), request)
	if err != nil {
		return work.Holding{}, nil, err
	}
	k.abandon(seat{request.Owner, granted.ID})
	k.mu.Lock()
	defer k.mu.Unlock()
	k.claims[granted.ID] = claim{work.Proof{Ref: work.Ref{ID: granted.ID}, Token: granted.Token}, request.Owner}
	return withoutTokens(granted.Holding), granted.Warnings, nil
}

func (k *Keeper) reclaim(ctx context.Context, request work.ClaimRequest) (work.Holding, error) {
	proof, err := k.join(ctx, request.Owner, request.ID)
	switch {
	case err != nil:
		return work.Holding{}, err
	case len(request.Paths) == 0:
		return k.desk.Renew(ctx, proof, k.timing.TTL)
	}
	return k.desk.Lease(ctx, proof, request.Paths, 0)
}

// Lease adds paths to the caller's claim.
func (k *Keeper) Lease(ctx context.Context, caller, task string, paths []string) (work.Holding, error) {
	proof, err := k.join(ctx, caller, task)
	if err != nil {
		return work.Holding{}, err
	}
	holding, err := k.desk.Lease(ctx, proof, paths, 0)
	return withoutTokens(holding), err
}

// Unlease gives up some of the leases of the caller's claim.
func (k *Keeper) Unlease(ctx context.Context, caller, task string, paths []string) (work.Holding, error) {
	held, err := k.held(caller, task)
	if err != nil {
		return work.Holding{}, err
	}
	return k.desk.Release(ctx, held.Proof, paths, nil)
}

// Yield ends the caller's claim, and any submission of it that is still running.
func (k *Keeper) Yield(ctx context.Context, caller, id string, to work.Status, reason string) (work.Task, error) {
	held, err := k.held(caller, id)
	if err != nil {
		return work.Task{}, err
	}
	task, err := k.desk.Yield(ctx, held.Proof, to, reason)
	if err == nil {
		k.abandon(seat{caller, id})
		k.forget(held.Proof)
	}
	return task, err
}

// Decompose replaces a task, which the caller may hold, with several.
func (k *Keeper) Decompose(ctx context.Context, caller, task string, parts []work.Draft) (work.Decomposition, error) {
	held, _ := k.held(caller, task) // only a claimed task needs a token
	return k.desk.As(caller).Decompose(ctx, held.Proof, parts)
}

// Holds reports whether the caller can act on a task's claim.
func (k *Keeper) Holds(caller, task string) bool {
	_, err := k.held(caller, task)
	return err == nil
}

// held returns the claim of the caller or of its kin. Beside [fault.BadToken], it
// returns one with no token.
func (k *Keeper) held(caller, task string) (claim, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if held, ok := k.claims[task]; ok && work.Related(caller, held.owner) {
		return held, nil
	}
	return claim{Proof: work.Proof{Ref: work.Ref{ID: task}}},
		fault.BadToken.New("you hold no claim on task %q", task).WithHint("Claim it first.")
}

// join is held for a caller that takes part in the work, and so becomes an author.
func (k *Keeper) join(ctx context.Context, caller, task string) (work.Proof, error) {
	held, err := k.held(caller, task)
	if err == nil && caller != held.owner {
		err = k.desk.As(caller).Join(ctx, held.Proof)
	}
	return held.Proof, err
}

// forget drops a token that is void, unless a newer one has taken its place.
func (k *Keeper) forget(proof work.Proof) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.claims[proof.ID].Token == proof.Token {
		delete(k.claims, proof.ID)
	}
}

// renew looks at each claim several times within the last third of its life, so
// that a busy store does not cost it.
func (k *Keeper) renew() {
	for ticks := time.Tick(k.timing.TTL / 15); ; {
		select {
		case <-k.alive.Done():
			return
		case <-ticks:
		}
		k.mu.Lock()
		claims, callers := maps.Clone(k.claims), maps.Clone(k.attended)
		k.mu.Unlock()
		for caller := range callers {
			if err := k.Attend(k.alive, caller); err != nil {
				k.log.Warn("cannot renew a session", "owner", caller, "error", err)
			}
		}
		for _, held := range claims {
			if err := k.desk.KeepAlive(k.alive, held.Proof, k.timing.TTL/3); isLost(err) {
				k.forget(held.Proof)
			} else if err != nil {
				k.log.Warn("cannot renew a claim", "task", held.ID, "error", err)
			}
		}
	}
}

// isLost reports whether an error says that a claim has ended.
func isLost(err error) bool {
	return errors.Is(err, fault.BadToken) || errors.Is(err, fault.ExpiredToken) || errors.Is(err, fault.NotFound)
}

// withoutTokens discards the tokens of leases, which can be released by path.
func withoutTokens(holding work.Holding) work.Holding {
	for i := range holding.Leases {
		holding.Leases[i].Token = ""
	}
	return holding
}
