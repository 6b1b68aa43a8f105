package store

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	"github.com/jackc/pgx/v5"
)

const (
	lockInterval = 25 * time.Millisecond
	// PostgreSQL frees a lock whose holder has been silent for lockSilence. The holder gives
	// it up sooner: when the server has not answered for a third of that.
	lockSilence = 9 * time.Second
)

// ErrLockLost is why a [Lock]'s context ends before it is released.
var ErrLockLost = errors.New("the connection that held a lock has ended")

// Lock is held by one process of all that use a store, and ends with that process. It is a
// file's lock for SQLite, and an advisory lock for PostgreSQL.
type Lock struct {
	held context.Context
	// Release may be called more than once.
	Release func()
}

// Bound returns a context that also ends if the lock does.
func (l *Lock) Bound(ctx context.Context) (_ context.Context, end func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	stop := context.AfterFunc(l.held, func() { cancel(context.Cause(l.held)) })
	return ctx, func() { stop(); cancel(nil) }
}

// Lock waits for the lock of a name, which must be fit for a file's. Only the wait ends with ctx.
func (db *DB) Lock(ctx context.Context, name string) (*Lock, error) {
	if db.Shared() {
		lock, err := db.advisoryLock(ctx, name)
		return lock, db.classify(err)
	}
	file := flock.New(db.lockFile(name))
	err := os.MkdirAll(filepath.Dir(file.Path()), 0o750)
	if err == nil {
		_, err = file.TryLockContext(ctx, lockInterval)
	}
	if err != nil && ctx.Err() == nil {
		err = &StorageError{db.name, Unwritable, err}
	}
	if err != nil {
		return nil, err
	}
	held, end := context.WithCancel(context.Background())
	return &Lock{held, func() { end(); _ = file.Close() }}, nil
}

func (db *DB) lockFile(name string) string { return filepath.Join(db.name+"-locks", name) }

// lockKey is the two halves of the key of the lock that is named $1 in the schema $2.
const lockKey = `hashtext($2 || ' lock') & 2147483647, hashtext($1) & 2147483647`

func (db *DB) advisoryLock(ctx context.Context, name string) (*Lock, error) {
	config, err := configure(db.address)
	if err != nil {
		return nil, err
	}
	config.RuntimeParams["idle_session_timeout"] = fmt.Sprint(lockSilence.Milliseconds())
	conn, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return nil, err
	}
	// A process that stood in the server's queue could be given the lock after it had died.
	for taken := false; ; time.Sleep(8 * lockInterval) {
		if err := conn.QueryRow(ctx, `SELECT pg_try_advisory_lock(`+lockKey+`)`, name, db.schema).Scan(&taken); err != nil {
			_ = conn.Close(context.WithoutCancel(ctx)) // the first failure is the cause
			return nil, err
		} else if taken {
			break
		}
	}
	held, end := context.WithCancelCause(context.Background())
	closed := make(chan struct{})
	go func() {
		defer close(closed)
		end(keep(held, conn))
	}()
	return &Lock{held, func() { end(nil); <-closed }}, nil
}

// keep holds a connection's lock until ctx ends, or the server does not answer.
func keep(ctx context.Context, conn *pgx.Conn) error {
	ask := func(statement string) error {
		limited, cancel := context.WithTimeout(context.WithoutCancel(ctx), lockSilence/3)
		defer cancel()
		_, err := conn.Exec(limited, statement)
		return err
	}
	defer conn.Close(context.WithoutCancel(ctx))
	for {
		select {
		case <-ctx.Done():
			return ask(`SELECT pg_advisory_unlock_all()`) // closing would free it only a moment later
		case <-time.After(lockSilence / 9):
		}
		if ask(`SELECT`) != nil {
			return ErrLockLost
		}
	}
}

// Locked reports whether any process holds the lock of a name.
func (tx *Tx) Locked(name string) (bool, error) {
	if tx.db.Shared() {
		return first(each(tx, scalar[bool], `
			SELECT EXISTS (SELECT 1 FROM pg_locks JOIN pg_database d ON d.oid = database AND datname = current_database()
				WHERE locktype = 'advisory' AND (classid::bigint, objid::bigint) = (`+lockKey+`))`, name, tx.db.schema))
	}
	file := flock.New(tx.db.lockFile(name), flock.SetFlag(os.O_RDONLY))
	defer file.Close()
	free, err := file.TryRLock()
	return err == nil && !free, nil // with no file, nobody has ever held it
}
