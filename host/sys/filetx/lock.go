package filetx

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"runtime"
	"syscall"
	"time"

	"github.com/gofrs/flock"

	"github.com/sluice/sluice/host/sys/fault"
)

const (
	lockFile = "lock"
	// Windows cannot remove a file that is open.
	lockFileIsRemoved = runtime.GOOS != "windows"
	lockPoll          = 5 * time.Millisecond
	lockTimeout       = 2 * time.Minute
)

// locked runs work with the journal to itself and no transaction half done.
func (j Journal) locked(ctx context.Context, work func() error) error {
	lock, err := j.lock(ctx)
	if errors.Is(err, context.DeadlineExceeded) {
		return fault.Conflict.New("another process holds %s: %w", j.file(lockFile), err).WithHint("Let it finish, and run the command again.")
	} else if err != nil {
		return fault.Storage.New("lock %s: %w", j.Dir, err).WithHint("Check that folder's permissions and free space.")
	}
	defer func() {
		// What a failure here leaves, the next holder removes.
		_ = j.do("unlock", func() error { return os.Remove(lock.Path()) })
		_ = j.do("unlock", func() error { return syscall.Rmdir(j.Dir) })
		_ = lock.Close()
	}()
	if err := j.recover(); err != nil {
		return err
	}
	return work()
}

// lock takes the lock. Holders remove its file as they leave, so a lock counts
// only if its file is still the one in the folder.
func (j Journal) lock(ctx context.Context) (*flock.Flock, error) {
	ctx, cancel := context.WithTimeout(ctx, lockTimeout)
	defer cancel()
	for ctx.Err() == nil {
		lock := flock.New(j.file(lockFile))
		held, err := j.tryLock(lock)
		if held {
			return lock, nil
		}
		_ = lock.Close()
		if err != nil {
			return nil, err
		}
		time.Sleep(lockPoll)
	}
	return nil, ctx.Err()
}

func (j Journal) tryLock(lock *flock.Flock) (bool, error) {
	if err := j.do("make folder", func() error { return os.MkdirAll(j.Dir, 0o700) }); err != nil {
		if info, gone := os.Lstat(j.Dir); errors.Is(err, fs.ErrExist) && (gone != nil || info.IsDir()) && exists(j.file("..")) {
			return false, nil // made and removed again by another process
		}
		return false, err
	}
	var held bool
	err := j.do("lock", func() (err error) { held, err = lock.TryLock(); return err })
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if !held {
		return false, err
	}
	ours, err := lock.Stat()
	if err != nil {
		return false, err
	}
	present, err := os.Stat(lock.Path())
	return err == nil && os.SameFile(ours, present), nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return !missing(err)
}
