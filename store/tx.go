package store

import (
	"context"
	"database/sql"
	"errors"
	"iter"
)

// Tx is one transaction. It is valid only inside the function that received it,
// and only on that goroutine.
type Tx struct {
	ctx      context.Context
	sql      *sql.Tx
	now      Time
	prepared map[string]*sql.Stmt
}

// Now returns the one instant at which the whole transaction happens.
func (tx *Tx) Now() Time { return tx.now }

// statement prepares each query once, since an import repeats a few of them
// many thousand times. They are closed with the transaction.
func (tx *Tx) statement(query string) (*sql.Stmt, error) {
	if statement, ok := tx.prepared[query]; ok {
		return statement, nil
	}
	statement, err := tx.sql.PrepareContext(tx.ctx, query)
	if err == nil {
		tx.prepared[query] = statement
	}
	return statement, err
}

// uninterrupted is the context for one statement. The transaction already ends
// with tx.ctx; to watch it again would cost a goroutine for each statement.
func (tx *Tx) uninterrupted() context.Context { return context.WithoutCancel(tx.ctx) }

// count runs a statement and returns how many rows it changed.
func (tx *Tx) count(query string, args ...any) (int64, error) {
	statement, err := tx.statement(query) //nolint:sqlclosecheck // The transaction closes it.
	if err != nil {
		return 0, err
	}
	result, err := statement.ExecContext(tx.uninterrupted(), args...)
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

func (tx *Tx) exec(query string, args ...any) error {
	_, err := tx.count(query, args...)
	return err
}

// columns lists where the columns of a row go in a T.
type columns[T any] func(*T) []any

// scalar is the columns of a query that selects one value.
func scalar[T any](value *T) []any { return []any{value} }

// each streams the rows of a query. An error is the last thing it yields.
func each[T any](tx *Tx, into columns[T], query string, args ...any) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		var none T
		statement, err := tx.statement(query) //nolint:sqlclosecheck // The transaction closes it.
		if err != nil {
			yield(none, err)
			return
		}
		rows, err := statement.QueryContext(tx.uninterrupted(), args...)
		if err != nil {
			yield(none, err)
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
			yield(none, err)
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
