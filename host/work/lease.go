package work

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/store"
)

// Grant is a lease as its holder sees it. The token is shown once, when the
// lease is granted.
type Grant struct {
	Path      string `json:"path"`
	Token     Token  `json:"lease_token,omitempty"`
	ExpiresAt Time   `json:"expires_at"`
}

// Holding is a task with the leases that it holds.
type Holding struct {
	Task
	Leases []Grant `json:"leases"`
}

type leaseDetail struct {
	Paths     []string `json:"paths"`
	ExpiresAt Time     `json:"expires_at,omitempty"`
}

// Lease adds paths to a claim, all or none. Unless ttl is zero it also renews
// the claim.
func (s *Service) Lease(ctx context.Context, proof Proof, paths []string, ttl time.Duration) (Holding, error) {
	return s.LeaseFor(ctx, func(tx *store.Tx) (Task, error) { return Authorize(tx, proof) }, paths, ttl)
}

// LeaseFor is [Service.Lease] for a caller that has another proof of its claim.
func (s *Service) LeaseFor(ctx context.Context, authorize func(*store.Tx) (Task, error), paths []string, ttl time.Duration) (Holding, error) {
	if len(paths) == 0 {
		return Holding{}, fault.Usage.New("no path to lease").WithHint("Name a file, a folder or a glob.")
	}
	regions, err := s.locateAll(paths)
	if err != nil {
		return Holding{}, err
	}
	return store.Write(ctx, s.db, func(tx *store.Tx) (Holding, error) {
		task, err := authorize(tx)
		if err == nil && ttl != 0 {
			task.ExpiresAt, err = expiry(tx, ttl)
		}
		if err != nil {
			return Holding{}, err
		}
		ledger, err := openLedger(tx, regions)
		if err != nil {
			return Holding{}, err
		}
		if err := ledger.requireFree(task.ID, regions); err != nil {
			return Holding{}, err
		}
		granted, err := grant(tx, task, ledger, regions)
		if err != nil {
			return Holding{}, err
		}
		if err := save(tx, &task, "task.leased", task.Owner, leaseDetail{pathsOf(granted), task.ExpiresAt}); err != nil {
			return Holding{}, err
		}
		return holdingOf(tx, task, granted)
	})
}

// Release gives up the leases named by path or by token, and keeps the claim.
// With none named, it gives up the claim and all its leases.
func (s *Service) Release(ctx context.Context, proof Proof, paths []string, tokens []Token) (Holding, error) {
	if len(paths)+len(tokens) == 0 {
		task, err := s.Yield(ctx, proof, Ready, "")
		return Holding{task, []Grant{}}, err
	}
	regions, err := s.locateAll(paths)
	if err != nil {
		return Holding{}, err
	}
	return store.Write(ctx, s.db, func(tx *store.Tx) (Holding, error) {
		task, err := Authorize(tx, proof)
		if err != nil {
			return Holding{}, err
		}
		released, err := findLeases(tx, task, regions, tokens)
		if err != nil {
			return Holding{}, err
		}
		for _, path := range released {
			if err := tx.DropLease(task.ID, path); err != nil {
				return Holding{}, err
			}
		}
		if err := save(tx, &task, "task.unleased", task.Owner, leaseDetail{Paths: released}); err != nil {
			return Holding{}, err
		}
		return holdingOf(tx, task, nil)
	})
}

// findLeases returns the paths of the task's leases that are named.
func findLeases(tx *store.Tx, task Task, regions []region, tokens []Token) ([]string, error) {
	held, err := holdingOf(tx, task, nil)
	if err != nil {
		return nil, err
	}
	var paths []string
	for _, r := range regions {
		i := slices.IndexFunc(held.Leases, func(g Grant) bool { return r.isSpelt(g.Path) })
		if i < 0 {
			return nil, fault.NotFound.New("task %s has no lease on %s", task.ID, r.path).
				WithHint("See its leases with `sluice work status %s`.", task.ID)
		}
		paths = append(paths, held.Leases[i].Path)
	}
	for _, token := range tokens {
		path, err := tx.LeasedPath(task.ID, token)
		if errors.Is(err, store.ErrNotFound) {
			err = fault.BadToken.New("that is not the token of a lease of task %s", task.ID).WithHint("Name the lease with --path instead.")
		}
		if err != nil {
			return nil, err
		}
		paths = append(paths, path)
	}
	return paths, nil
}

// grant leases regions that are known to be free.
func grant(tx *store.Tx, task Task, ledger *ledger, regions []region) ([]Grant, error) {
	granted := []Grant{}
	for _, r := range regions {
		if ledger.isShared(r) {
			continue
		}
		for _, own := range ledger.holders(r) {
			if r.isSpelt(own.Path) {
				r.path = own.Path // one lease, however it is spelt
			}
		}
		token, err := tx.AddLease(task.ID, task.Owner, r.stored())
		if err != nil {
			return nil, err
		}
		granted = append(granted, Grant{r.path, token, task.ExpiresAt})
	}
	return granted, nil
}

// holdingOf lists the leases just granted, and then the task's others.
func holdingOf(tx *store.Tx, task Task, granted []Grant) (Holding, error) {
	leases, err := tx.FindLeases(store.LeaseFilter{Task: task.ID})
	all, fresh := append([]Grant{}, granted...), pathsOf(granted)
	for _, lease := range leases {
		if !slices.Contains(fresh, lease.Path) {
			all = append(all, Grant{Path: lease.Path, ExpiresAt: lease.ExpiresAt})
		}
	}
	return Holding{task, all}, err
}

func pathsOf(grants []Grant) []string {
	paths := make([]string, len(grants))
	for i, g := range grants {
		paths[i] = g.Path
	}
	return paths
}
