package claims

import (
	"context"
	"errors"
	"maps"
	"time"

	"github.com/sluice/sluice/host/api"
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
func (m *Manager) Claim(ctx context.Context, request work.ClaimRequest) (_ work.Holding, warnings []string, _ error) {
	if holding, err := m.reclaim(ctx, request); !isLost(err) {
		return withoutTokens(holding), nil, err
	}
	request.TTL = m.timing.TTL
	// A claim that was interrupted as it committed would be granted, and its token lost.
	granted, err := api.Claim(context.WithoutCancel(ctx), m.client, request)
	if err != nil {
		return work.Holding{}, nil, err
	}
	m.abandon(seat{request.Owner, granted.ID})
	m.mu.Lock()
	defer m.mu.Unlock()
	m.claims[granted.ID] = claim{work.Proof{Ref: work.Ref{ID: granted.ID}, Token: granted.Token}, request.Owner}
	return withoutTokens(granted.Holding), granted.Warnings, nil
}

func (m *Manager) reclaim(ctx context.Context, request work.ClaimRequest) (work.Holding, error) {
	proof, err := m.join(ctx, request.Owner, request.ID)
	switch {
	case err != nil:
		return work.Holding{}, err
	case len(request.Paths) == 0:
		return api.Renew(ctx, m.client, api.Held{Proof: proof, TTL: m.timing.TTL})
	}
	return api.Lease(ctx, m.client, api.Held{Proof: proof, Paths: request.Paths})
}

// Lease adds paths to the caller's claim.
func (m *Manager) Lease(ctx context.Context, caller, task string, paths []string) (work.Holding, error) {
	proof, err := m.join(ctx, caller, task)
	if err != nil {
		return work.Holding{}, err
	}
	holding, err := api.Lease(ctx, m.client, api.Held{Proof: proof, Paths: paths})
	return withoutTokens(holding), err
}

// Unlease gives up some of the leases of the caller's claim.
func (m *Manager) Unlease(ctx context.Context, caller, task string, paths []string) (work.Holding, error) {
	held, err := m.held(caller, task)
	if err != nil {
		return work.Holding{}, err
	}
	return api.Release(ctx, m.client, api.Held{Proof: held.Proof, Paths: paths})
}

// Yield ends the caller's claim, and any submission of it that is still running.
func (m *Manager) Yield(ctx context.Context, caller, id string, to work.Status, reason string) (work.Task, error) {
	held, err := m.held(caller, id)
	if err != nil {
		return work.Task{}, err
	}
	task, err := api.Yield(ctx, m.client, api.Held{Proof: held.Proof, To: to, Reason: reason})
	if err == nil {
		m.abandon(seat{caller, id})
		m.forget(held.Proof)
	}
	return task, err
}

// Decompose replaces a task, which the caller may hold, with several.
func (m *Manager) Decompose(ctx context.Context, caller, task string, parts []work.Draft) (work.Decomposition, error) {
	held, _ := m.held(caller, task) // only a claimed task needs a token
	return api.Decompose(ctx, m.client.As(caller), held.Proof, parts)
}

// Holds reports whether the caller can act on a task's claim.
func (m *Manager) Holds(caller, task string) bool {
	_, err := m.held(caller, task)
	return err == nil
}

// held returns the claim of the caller or of its kin. Beside [fault.BadToken], it
// returns one with no token.
func (m *Manager) held(caller, task string) (claim, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if held, ok := m.claims[task]; ok && work.Related(caller, held.owner) {
		return held, nil
	}
	return claim{Proof: work.Proof{Ref: work.Ref{ID: task}}},
		fault.BadToken.New("you hold no claim on task %q", task).WithHint("Claim it first.")
}

// join is held for a caller that takes part in the work, and so becomes an author.
func (m *Manager) join(ctx context.Context, caller, task string) (work.Proof, error) {
	held, err := m.held(caller, task)
	if err == nil && caller != held.owner {
		err = api.Join(ctx, m.client.As(caller), held.Proof)
	}
	return held.Proof, err
}

// forget drops a token that is void, unless a newer one has taken its place.
func (m *Manager) forget(proof work.Proof) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.claims[proof.ID].Token == proof.Token {
		delete(m.claims, proof.ID)
	}
}

// renew looks at each claim several times within the last third of its life, so
// that a busy store does not cost it.
func (m *Manager) renew() {
	for ticks := time.Tick(m.timing.TTL / 15); ; {
		select {
		case <-m.alive.Done():
			return
		case <-ticks:
		}
		m.mu.Lock()
		claims, callers := maps.Clone(m.claims), maps.Clone(m.attended)
		m.mu.Unlock()
		for caller := range callers {
			if err := m.Attend(m.alive, caller); err != nil {
				m.log.Warn("cannot renew a session", "owner", caller, "error", err)
			}
		}
		for _, held := range claims {
			if err := api.KeepAlive(m.alive, m.client, api.Held{Proof: held.Proof, TTL: m.timing.TTL / 3}); isLost(err) {
				m.forget(held.Proof)
			} else if err != nil {
				m.log.Warn("cannot renew a claim", "task", held.ID, "error", err)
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
