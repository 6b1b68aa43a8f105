package session

import (
	"context"
	"errors"
	"maps"
	"time"

	"github.com/sluice/sluice/host/fault"
	"github.com/sluice/sluice/host/work"
)

// Claim takes a task for request.Owner, and keeps its tokens. To claim a task that
// one holds already only leases the paths, so a call whose answer was lost can be
// made again.
func (k *Keeper) Claim(ctx context.Context, request work.ClaimRequest) (_ work.Holding, warnings []string, _ error) {
	if proof, err := k.proof(request.Owner, request.ID); err == nil {
		if holding, err := k.reclaim(ctx, proof, request.Paths); !isLost(err) {
			return withoutTokens(holding), nil, err
		}
	}
	request.TTL = k.timing.TTL
	// A claim that was interrupted as it committed would be granted, and its token lost.
	claim, err := k.work.Claim(context.WithoutCancel(ctx), request)
	if err != nil {
		return work.Holding{}, nil, err
	}
	at := seat{request.Owner, claim.ID}
	k.abandon(at)
	k.mu.Lock()
	defer k.mu.Unlock()
	k.tokens[at] = claim.Token
	return withoutTokens(claim.Holding), claim.Warnings, nil
}

func (k *Keeper) reclaim(ctx context.Context, proof work.Proof, paths []string) (work.Holding, error) {
	if len(paths) == 0 {
		return k.work.Renew(ctx, proof, k.timing.TTL)
	}
	return k.work.Lease(ctx, proof, paths, 0)
}

// Lease adds paths to the caller's claim.
func (k *Keeper) Lease(ctx context.Context, caller, task string, paths []string) (work.Holding, error) {
	proof, err := k.proof(caller, task)
	if err != nil {
		return work.Holding{}, err
	}
	holding, err := k.work.Lease(ctx, proof, paths, 0)
	return withoutTokens(holding), err
}

// Unlease gives up some of the leases of the caller's claim.
func (k *Keeper) Unlease(ctx context.Context, caller, task string, paths []string) (work.Holding, error) {
	proof, err := k.proof(caller, task)
	if err != nil {
		return work.Holding{}, err
	}
	return k.work.Release(ctx, proof, paths, nil)
}

// Yield ends the caller's claim, and any submission of it that is still running.
func (k *Keeper) Yield(ctx context.Context, caller, id string, to work.Status, reason string) (work.Task, error) {
	proof, err := k.proof(caller, id)
	if err != nil {
		return work.Task{}, err
	}
	task, err := k.work.Yield(ctx, proof, to, reason)
	if err == nil {
		k.abandon(seat{caller, id})
		k.forget(seat{caller, id}, proof.Token)
	}
	return task, err
}

// Decompose replaces a task, which the caller may hold, with several.
func (k *Keeper) Decompose(ctx context.Context, caller, task string, parts []work.Draft) (work.Decomposition, error) {
	proof, _ := k.proof(caller, task) // only a claimed task needs a token
	return k.work.Decompose(ctx, proof, parts)
}

// proof returns the proof of the caller's claim, or [fault.BadToken] and a proof
// with no token.
func (k *Keeper) proof(caller, task string) (work.Proof, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	at := seat{caller, task}
	token, held := k.tokens[at]
	if !held {
		return at.proof(""), fault.BadToken.New("this session holds no claim on task %q", task).WithHint("Claim it first.")
	}
	return at.proof(token), nil
}

func (s seat) proof(token work.Token) work.Proof {
	return work.Proof{Ref: work.Ref{ID: s.task}, Token: token}
}

// forget drops a token that is void, unless a newer one has taken its place.
func (k *Keeper) forget(at seat, token work.Token) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.tokens[at] == token {
		delete(k.tokens, at)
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
		tokens := maps.Clone(k.tokens)
		k.mu.Unlock()
		for at, token := range tokens {
			if err := k.work.KeepAlive(k.alive, at.proof(token), k.timing.TTL/3); isLost(err) {
				k.forget(at, token)
			} else if err != nil {
				k.review.Log.Warn("cannot renew a claim", "task", at.task, "error", err)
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
