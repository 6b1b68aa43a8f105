package git

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

// Lock waits until no other Sluice process of this clone is moving a branch beneath its
// worktrees, or reading one of them, and keeps them from starting until unlock is called.
func (r *Repo) Lock(ctx context.Context) (unlock func(), _ error) {
	return r.lock(ctx, (*flock.Flock).TryLockContext)
}

// RLock is [Repo.Lock] for one who only reads a worktree.
func (r *Repo) RLock(ctx context.Context) (unlock func(), _ error) {
	return r.lock(ctx, (*flock.Flock).TryRLockContext)
}

func (r *Repo) lock(ctx context.Context, take func(*flock.Flock, context.Context, time.Duration) (bool, error)) (func(), error) {
	if err := os.MkdirAll(r.StateDir(), 0o750); err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(r.StateDir(), "land.lock"))
	if _, err := take(lock, ctx, 5*time.Millisecond); err != nil {
		return nil, fmt.Errorf("wait for a landing: %w", err)
	}
	return func() { _ = lock.Close() }, nil
}
