package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
)

// Tx is one transaction. It is valid only inside the function that received it,
// and only on that goroutine.
type Tx struct {
	ctx context.Context
	db  *DB
	as  access
	now Time
	// SQLite has sql and prepared, and PostgreSQL has pipe.
	sql      *sql.Tx
	prepared map[string]*sql.Stmt
	pipe     *pipeline
	// unsettled is true from a write of a task or a session until [Tx.settle].
	unsettled bool
	// A claim that runs beside others holds stemLocks locks, and keeps the values of its events until it commits.
	stemLocks int
	events    [][]any
}

// Now returns the one instant at which the whole transaction happens.
func (tx *Tx) Now() Time { return tx.now }

func (tx *Tx) check(err error) error { return tx.db.classify(err) }

// prepare returns a query's statement on SQLite, and the context to run it in. It prepares each
// once, since an import repeats a few many thousand times. They are closed with the
// transaction, which ends with tx.ctx; to watch that again would cost a goroutine for each.
func (tx *Tx) prepare(query string) (_ *sql.Stmt, _ context.Context, err error) {
	if tx.prepared[query] == nil {
		tx.prepared[query], err = tx.sql.PrepareContext(tx.ctx, query) //nolint:sqlclosecheck // The transaction closes it.
	}
	return tx.prepared[query], context.WithoutCancel(tx.ctx), tx.check(err)
}

// count runs a statement and returns how many rows it changed.
func (tx *Tx) count(query string, args ...any) (int64, error) {
	if tx.pipe != nil {
		changed, err := tx.pipe.exec(query, args)
		return changed, tx.check(err)
	}
	statement, ctx, err := tx.prepare(query) //nolint:sqlclosecheck // The transaction closes it.
	if err != nil {
		return 0, err
	}
	result, err := statement.ExecContext(ctx, args...)
	if err != nil {
		return 0, tx.check(err)
	}
	return result.RowsAffected()
}

func (tx *Tx) exec(query string, args ...any) error {
	_, err := tx.count(query, args...)
	return err
}

// post is [Tx.exec] with no round trip of its own. If the statement fails, the error may be that of a
// later one, or of the commit. The bytes of its arguments must not change meanwhile.
func (tx *Tx) post(query string, args ...any) error {
	if tx.pipe == nil {
		return tx.exec(query, args...)
	}
	tx.pipe.queue(query, args)
	return tx.check(tx.pipe.trim())
}

// gather is [Tx.post] for a query. It has appended its rows once a later [each] or [Tx.exec] has succeeded.
func gather[T any](tx *Tx, all *[]T, into columns[T], query string, args ...any) error {
	if tx.pipe == nil {
		rows, err := collect(stream(tx, into, query, args...))
		*all = append(*all, rows...)
		return err
	}
	tx.pipe.queue(query, args).Query(readRows(into, func(row T) bool { *all = append(*all, row); return true }))
	return tx.check(tx.pipe.trim())
}

// readRows gives PostgreSQL's rows to take, until that returns false.
func readRows[T any](into columns[T], take func(T) bool) func(pgx.Rows) error {
	return func(rows pgx.Rows) error {
		for rows.Next() {
			var row T
			if err := scanRow(rows, into(&row)); err != nil || !take(row) {
				return err
			}
		}
		return rows.Err()
	}
}

// insertAll writes several rows with each statement, which halves the time on SQLite and
// saves most round trips to PostgreSQL. The table's name may be followed by its columns.
func insertAll[T any](tx *Tx, table string, rows []T, values func(T) []any) error {
	statements, atOnce := map[int]string{}, 8
	if tx.db.Shared() {
		atOnce = 256
	}
	for chunk := range slices.Chunk(rows, atOnce) {
		var args []any
		for _, row := range chunk {
			args = append(args, values(row)...)
		}
		if statements[len(chunk)] == "" {
			var tuples []string
			for columns := range slices.Chunk(placeholders(len(args)), len(args)/len(chunk)) {
				tuples = append(tuples, strings.Join(columns, ", "))
			}
			statements[len(chunk)] = `INSERT INTO ` + table + ` VALUES (` + strings.Join(tuples, "), (") + `)`
		}
		if err := tx.exec(statements[len(chunk)], args...); err != nil {
			return err
		}
	}
	return nil
}

func placeholders(n int) []string {
	all := make([]string, n)
	for i := range all {
		all[i] = fmt.Sprint("$", i+1)
	}
	return all
}

// columns lists where the columns of a row go in a T.
type columns[T any] func(*T) []any

// scalar is the columns of a query that selects one value.
func scalar[T any](value *T) []any { return []any{value} }

// each yields the rows of a query. An error is the last thing it yields. The loop's body may
// run other queries, which on PostgreSQL means that all rows are read first.
func each[T any](tx *Tx, into columns[T], query string, args ...any) iter.Seq2[T, error] {
	if !tx.db.Shared() {
		return stream(tx, into, query, args...)
	}
	return func(yield func(T, error) bool) {
		rows, err := collect(stream(tx, into, query, args...))
		if err != nil {
			yield(*new(T), err)
		}
		for _, row := range rows {
			if !yield(row, nil) {
				return
			}
		}
	}
}

func stream[T any](tx *Tx, into columns[T], query string, args ...any) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		var none T
		if tx.pipe != nil {
			wanted := true
			err := tx.pipe.query(query, args, readRows(into, func(row T) bool { wanted = yield(row, nil); return wanted }))
			if err != nil && wanted {
				yield(none, tx.check(err))
			}
			return
		}
		statement, ctx, err := tx.prepare(query) //nolint:sqlclosecheck // The transaction closes it.
		if err != nil {
			yield(none, err)
			return
		}
		rows, err := statement.QueryContext(ctx, args...)
		if err != nil {
			yield(none, tx.check(err))
			return
		}
		defer rows.Close()
		for rows.Next() {
			var row T
			err := rows.Scan(into(&row)...)
			if !yield(row, err) || err != nil {
				return
			}
		}
		if err := rows.Err(); err != nil {
			yield(none, tx.check(err))
		}
	}
}

// collect drains rows into a slice that is never nil.
func collect[T any](rows iter.Seq2[T, error]) ([]T, error) {
	all := []T{}
	for row, err := range rows {
		if err != nil {
			return nil, err
		}
		all = append(all, row)
	}
	return all, nil
}

// first returns the first row, or [ErrNotFound].
func first[T any](rows iter.Seq2[T, error]) (T, error) {
	for row, err := range rows {
		return row, err
	}
	var none T
	return none, ErrNotFound
}

// orZero makes a missing row the zero value.
func orZero[T any](row T, err error) (T, error) {
	if errors.Is(err, ErrNotFound) {
		return row, nil
	}
	return row, err
}
