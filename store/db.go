// Package store holds all of Sluice's SQL: tasks, claims, reviews, policy
// versions and the event log. It keeps records whole and tokens secret; the
// rules about them are the host's.
//
// Statements outside sqlite.go and the migrations use only SQL that SQLite and
// PostgreSQL share.
//
// It is not a public API; only sdk/... is.
package store

import (
	"context"
	"database/sql"
	"time"
)

// DB is an open store. It is safe for concurrent use, and many processes may
// open the same one.
type DB struct {
	// Clock tells the time. A test may replace it before the first transaction.
	Clock func() time.Time

	sql  *sql.DB
	path string
}

// Path returns the store's file.
func (db *DB) Path() string { return db.path }

// Close releases the store's connections.
func (db *DB) Close() error { return db.sql.Close() }

// View calls read with one consistent snapshot. It never waits for a writer.
func (db *DB) View(ctx context.Context, read func(*Tx) error) error {
	return db.transact(ctx, &sql.TxOptions{ReadOnly: true}, read)
}

// Update calls write as the only writer, and commits durably unless write
// fails. Every other writer waits meanwhile, so write must not run git, Wasm or
// any process.
func (db *DB) Update(ctx context.Context, write func(*Tx) error) error {
	return db.transact(ctx, nil, write)
}

func (db *DB) transact(ctx context.Context, options *sql.TxOptions, body func(*Tx) error) error {
	inner, err := db.sql.BeginTx(ctx, options)
	if err != nil {
		return db.classify(err)
	}
	defer inner.Rollback() //nolint:errcheck // It fails only when the transaction has already ended.

	// The clock is read with the lock held, so times follow commit order.
	tx := &Tx{ctx: ctx, sql: inner, now: TimeOf(db.Clock()), prepared: map[string]*sql.Stmt{}}
	if err = body(tx); err == nil {
		err = inner.Commit()
	}
	if err != nil && ctx.Err() != nil {
		return ctx.Err() // what failed says only that the transaction has ended
	}
	return db.classify(err)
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
