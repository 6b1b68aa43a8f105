package git

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

// Lock waits until no other Sluice process of this clone is moving a branch beneath its worktrees,
// and keeps any from starting until unlock is called.
func (r *Repo) Lock(ctx context.Context) (unlock func(), _ error) {
	lock, err := r.lockFile()
	if err != nil {
		return nil, err
	}
	if _, err := lock.TryLockContext(ctx, 5*time.Millisecond); err != nil {
		return nil, fmt.Errorf("wait for a landing: %w", err)
	}
	return func() { _ = lock.Close() }, nil
}

// TryLock is [Repo.Lock], but returns nil in place of waiting.
func (r *Repo) TryLock() (unlock func(), _ error) {
	lock, err := r.lockFile()
	if err != nil {
		return nil, err
	}
	if taken, err := lock.TryLock(); !taken {
		return nil, err
	}
	return func() { _ = lock.Close() }, nil
}

func (r *Repo) lockFile() (*flock.Flock, error) {
	return flock.New(filepath.Join(r.StateDir(), "land.lock")), os.MkdirAll(r.StateDir(), 0o750)
}
