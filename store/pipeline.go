package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/jackc/pgx/v5/stdlib"
)

// pipeline is the connection of one PostgreSQL transaction. A statement whose answer nobody waits for
// travels with the next one, since a round trip costs more than most statements, and others wait meanwhile.
type pipeline struct {
	ctx     context.Context
	conn    *sql.Conn
	waiting pgx.Batch
	// lost is why statements that had waited may not have run. Nothing is sent after it.
	lost error
}

// maxWaiting bounds the memory of a [pipeline].
const maxWaiting = 256

func (db *DB) openPipeline(ctx context.Context, begin string) (*pipeline, error) {
	conn, err := db.sql.Conn(ctx)
	if err != nil {
		return nil, err
	}
	p := &pipeline{ctx: ctx, conn: conn}
	p.queue(begin, nil)
	return p, nil
}

func (p *pipeline) use(do func(*pgx.Conn) error) error {
	return p.conn.Raw(func(driver any) error { return do(driver.(*stdlib.Conn).Conn()) })
}

func (p *pipeline) queue(query string, args []any) *pgx.QueuedQuery {
	return p.waiting.Queue(query, asSQLiteValues(args)...)
}

// flush runs all that waits, in one round trip once the connection has prepared it.
func (p *pipeline) flush() error {
	if batch := p.waiting; p.lost == nil && batch.Len() > 0 {
		p.waiting = pgx.Batch{}
		p.lost = p.use(func(conn *pgx.Conn) error { return conn.SendBatch(p.ctx, &batch).Close() })
	}
	return p.lost
}

// trim is flush if enough is waiting.
func (p *pipeline) trim() error {
	if p.waiting.Len() < maxWaiting {
		return p.lost
	}
	return p.flush()
}

// exec returns how many rows a statement has changed. With no arguments, it may be several.
func (p *pipeline) exec(query string, args []any) (changed int64, err error) {
	if len(args) > 0 && p.waiting.Len() > 0 {
		p.queue(query, args).Exec(func(tag pgconn.CommandTag) error { changed = tag.RowsAffected(); return nil })
		err = p.flush()
	} else if err = p.flush(); err == nil {
		err = p.use(func(conn *pgx.Conn) error {
			tag, err := conn.Exec(p.ctx, query, asSQLiteValues(args)...)
			changed = tag.RowsAffected()
			return err
		})
	}
	return changed, err
}

// query gives its rows to read.
func (p *pipeline) query(query string, args []any, read func(pgx.Rows) error) error {
	anew := strings.HasPrefix(query, planAnew)
	if !anew && p.waiting.Len() > 0 {
		p.queue(query, args).Query(read)
		return p.flush()
	}
	if err := p.flush(); err != nil {
		return err
	}
	if args = asSQLiteValues(args); anew {
		args = append([]any{pgx.QueryExecModeCacheDescribe}, args...)
	}
	return p.use(func(conn *pgx.Conn) error {
		rows, err := conn.Query(p.ctx, query, args...)
		if err != nil {
			return err
		}
		defer rows.Close()
		if err := read(rows); err != nil {
			return err
		}
		rows.Close()
		return rows.Err()
	})
}

// Commit also runs all that waits.
func (p *pipeline) Commit() error {
	p.queue(`COMMIT`, nil).Exec(func(tag pgconn.CommandTag) error {
		if tag.String() != "COMMIT" { // a statement has failed, and its caller went on
			return pgx.ErrTxCommitRollback
		}
		return nil
	})
	return p.flush()
}

// Rollback undoes what is not committed, and gives the connection back.
func (p *pipeline) Rollback() error {
	err := p.use(func(conn *pgx.Conn) error {
		const idle = 'I'
		if conn.PgConn().TxStatus() == idle {
			return nil
		}
		if _, err := conn.Exec(p.ctx, `ROLLBACK`); err != nil {
			return conn.Close(p.ctx) // which frees its locks as well
		}
		return nil
	})
	return errors.Join(err, p.conn.Close())
}

// scanRow is [pgx.Rows.Scan] with the conversions of database/sql, so that the engines read the same.
func scanRow(rows pgx.Rows, into []any) error {
	fields := rows.FieldDescriptions()
	for i, target := range into[:min(len(into), len(fields))] {
		_, scans := target.(sql.Scanner)
		_, isString := target.(*string)
		if !scans && (!isString || fields[i].DataTypeOID != pgtype.TextOID) {
			into[i] = cell{reflect.ValueOf(target).Elem()}
		}
	}
	return rows.Scan(into...)
}

// cell is where a column goes.
type cell struct{ reflect.Value }

func (c cell) Scan(column any) error {
	switch {
	case c.Kind() == reflect.Interface:
		c.Set(reflect.ValueOf(&column).Elem())
		return nil
	case c.Kind() == reflect.Slice:
		return convert(column, c.SetBytes)
	case column == nil:
		return fmt.Errorf("want %s, found NULL", c.Type())
	case c.Kind() == reflect.String:
		return convert(column, c.SetString)
	case c.Kind() == reflect.Bool:
		return convert(column, c.SetBool)
	case c.CanInt():
		return convert(column, c.SetInt)
	case c.CanFloat():
		return convert(column, c.SetFloat)
	}
	return fmt.Errorf("cannot read a column into %s", c.Type())
}

func convert[T any](column any, set func(T)) error {
	var value sql.Null[T]
	err := value.Scan(column)
	set(value.V)
	return err
}
