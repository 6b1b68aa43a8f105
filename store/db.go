// Package store holds all of Sluice's SQL: tasks, claims, reviews, policy
// versions and the event log. It keeps records whole and tokens secret; the
// rules about them are the host's.
//
// The engine is SQLite or PostgreSQL. A statement about records uses only SQL that both
// have, and the fragments of a [dialect].
//
// It is not a public API; only sdk/... is.
package store

import (
	"context"
	"database/sql"
	"errors"
	"strings"
	"time"
)

// DB is an open store. It is safe for concurrent use, and many processes may
// open the same one.
type DB struct {
	// Clock, which only a test sets, takes the place of the database's.
	Clock func() time.Time
	// RetryFor is how long a transaction waits to begin while the database cannot be reached.
	RetryFor time.Duration

	sql     *sql.DB
	dialect *dialect
	// address opens the store, and name is that without any password.
	address, name string
	// schema holds a PostgreSQL store.
	schema string
}

// IsURL reports whether an address is a PostgreSQL database's, and not a file's path.
func IsURL(address string) bool {
	return strings.HasPrefix(address, "postgres://") || strings.HasPrefix(address, "postgresql://")
}

// Create opens the store at an address, and makes it first if need be.
func Create(ctx context.Context, address string) (*DB, error) {
	return Project(nil).Create(ctx, address)
}

// Open opens the store at an address and migrates it if it is older. It fails with
// [ErrNoStore] if there is none, and [NewerSchemaError] if it is newer.
func Open(ctx context.Context, address string) (*DB, error) { return Project(nil).Open(ctx, address) }

// Create is [Create] for a project.
func (p Project) Create(ctx context.Context, address string) (*DB, error) {
	return p.open(ctx, address, true)
}

// Open is [Open] for a project.
func (p Project) Open(ctx context.Context, address string) (*DB, error) {
	return p.open(ctx, address, false)
}

func (p Project) open(ctx context.Context, address string, create bool) (db *DB, err error) {
	if IsURL(address) {
		db, err = connectPostgres(ctx, address, p)
	} else {
		db, err = connectSQLite(address, create)
	}
	if err != nil {
		return nil, err
	}
	if err := db.upgrade(ctx, create); err != nil {
		return nil, errors.Join(db.classify(err), db.Close())
	}
	return db, nil
}

// Name returns the store's file, or its URL without any password.
func (db *DB) Name() string { return db.name }

// Address returns what opens the store, whatever PGOPTIONS says. It may hold a password.
func (db *DB) Address() string { return db.address }

// Shared reports whether other machines may use the store.
func (db *DB) Shared() bool { return db.dialect == &postgresDialect }

// Close releases the store's connections.
func (db *DB) Close() error { return db.sql.Close() }

// access is what a transaction may do, and so whom it waits for.
type access int

const (
	reading access = iota
	writing
	contending
)

// View calls read with one consistent snapshot. It waits for no writer but [DB.Replace].
func (db *DB) View(ctx context.Context, read func(*Tx) error) error {
	return db.transact(ctx, reading, read)
}

// Update calls write as the only writer, and commits durably unless write
// fails. Every other writer waits meanwhile, so write must not run git, Wasm or
// any process.
func (db *DB) Update(ctx context.Context, write func(*Tx) error) error {
	return db.transact(ctx, writing, write)
}

// Contend is [DB.Update] for a claim, which on PostgreSQL runs beside other claims. It may
// change only a task that [Tx.Queue] has given it, which the others then pass over, and lease only
// what it has given to [Tx.LockNear]. It does not see its own events. If it meets another
// claim, or needs more than that, it is undone and called again as the only writer.
func (db *DB) Contend(ctx context.Context, claim func(*Tx) error) error {
	if db.Shared() {
		if err := db.transact(ctx, contending, claim); !errors.Is(err, errCrowded) {
			return err
		}
	}
	return db.Update(ctx, claim)
}

// errCrowded ends a claim that cannot go on beside others.
var errCrowded = errors.New("the claim must be the only writer")

// ending is how a transaction of either engine ends. Rollback follows even a Commit.
type ending interface {
	Commit() error
	Rollback() error
}

func (tx *Tx) ending() ending {
	if tx.pipe != nil {
		return tx.pipe
	}
	return tx.sql
}

func (db *DB) transact(ctx context.Context, as access, body func(*Tx) error) error {
	var tx *Tx
	err := Retry(ctx, db.RetryFor, func() (err error) {
		tx, err = db.begin(ctx, as)
		return db.classify(err)
	})
	if err == nil {
		defer tx.ending().Rollback() //nolint:errcheck // It fails only when the transaction has already ended.
		if err = body(tx); err == nil {
			err = tx.commit()
		}
	}
	if err != nil && ctx.Err() != nil {
		return ctx.Err() // what failed says only that the transaction has ended
	}
	return err
}

// begin reads the clock with the lock held, so the times of writers follow commit order.
func (db *DB) begin(ctx context.Context, as access) (_ *Tx, err error) {
	tx := &Tx{ctx: ctx, db: db, as: as}
	if db.Shared() {
		err = tx.beginPostgres()
	} else {
		tx.sql, err = db.sql.BeginTx(ctx, &sql.TxOptions{ReadOnly: as == reading})
		tx.now, tx.prepared = TimeOf(time.Now()), map[string]*sql.Stmt{}
	}
	if db.Clock != nil {
		tx.now = TimeOf(db.Clock())
	}
	return tx, err
}

func (tx *Tx) commit() error {
	if err := tx.settle(); err != nil {
		return err
	}
	for _, event := range tx.events {
		if err := tx.postEvent(event); err != nil {
			return err
		}
	}
	return tx.check(tx.ending().Commit())
}

// Retry calls try again while it finds the database [Unreachable], for up to retryFor.
func Retry(ctx context.Context, retryFor time.Duration, try func() error) error {
	const pause = 250 * time.Millisecond
	for deadline := time.Now().Add(retryFor); ; {
		err := try()
		if !Has(err, Unreachable) || !time.Now().Before(deadline) {
			return err
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(pause):
		}
	}
}

// Read returns what read finds in one snapshot.
func Read[T any](ctx context.Context, db *DB, read func(*Tx) (T, error)) (T, error) {
	return returning(ctx, db.View, read)
}

// Write is [DB.Update] for a change that has a result.
func Write[T any](ctx context.Context, db *DB, write func(*Tx) (T, error)) (T, error) {
	return returning(ctx, db.Update, write)
}

func returning[T any](ctx context.Context, transact func(context.Context, func(*Tx) error) error, body func(*Tx) (T, error)) (T, error) {
	var result, none T
	err := transact(ctx, func(tx *Tx) (err error) {
		result, err = body(tx)
		return err
	})
	if err != nil {
		return none, err
	}
	return result, nil
}
