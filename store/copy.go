package store

import (
	"context"
	"errors"
	"strings"
)

// table is a name with its columns, joined by commas.
type table struct{ name, columns string }

// tables lists those of a SQLite store that hold records, each after any that it refers to.
func (tx *Tx) tables() ([]table, error) {
	all, err := collect(each(tx, func(t *table) []any { return []any{&t.name, &t.columns} }, `
		SELECT s.name, (SELECT string_agg(name, ',') FROM pragma_table_info(s.name))
		FROM sqlite_schema s JOIN pragma_table_list l ON l.name = s.name
		WHERE l.type = 'table' AND s.name NOT IN ('sqlite_sequence', 'tallies', 'unindexed', $1) ORDER BY s.rowid`, versionTable))
	return append(all, table{"note_words", "rowid,words"}), err
}

// copyTables adds the rows of one store to another, of either engine.
func copyTables(from, to *Tx, tables []table) error {
	const rowsAtOnce = 1024
	to.unsettled = true
	for _, t := range tables {
		width := strings.Count(t.columns, ",") + 1
		into := func(row *[]any) []any {
			*row = make([]any, width)
			cells := make([]any, width)
			for i := range cells {
				cells[i] = &(*row)[i]
			}
			return cells
		}
		var batch [][]any
		flush := func() error {
			defer func() { batch = nil }()
			return insertAll(to, t.name+" ("+t.columns+")", batch, func(row []any) []any { return row })
		}
		for row, err := range stream(from, into, `SELECT `+t.columns+` FROM `+t.name) {
			if batch = append(batch, row); err == nil && len(batch) == rowsAtOnce {
				err = flush()
			}
			if err != nil {
				return err
			}
		}
		if err := flush(); err != nil {
			return err
		}
	}
	return nil
}

// exportTo fills an empty SQLite file from one snapshot of a PostgreSQL store.
func (db *DB) exportTo(ctx context.Context, path string) error {
	file, err := Create(ctx, path)
	if err != nil {
		return err
	}
	err = file.Update(ctx, func(to *Tx) error {
		tables, err := to.tables()
		if err != nil {
			return err
		}
		return db.View(ctx, func(from *Tx) error { return copyTables(from, to, tables) })
	})
	return errors.Join(err, file.Close())
}

// A table that is truncated looks empty to every earlier snapshot. So a reader takes a lock
// before its snapshot, and a restore waits for that lock before it truncates.
const (
	awaitRestore = `LOCK TABLE settings IN ACCESS SHARE MODE`
	awaitReaders = `LOCK TABLE settings IN ACCESS EXCLUSIVE MODE`
)

// importFrom is [DB.Replace] for a PostgreSQL store.
func (db *DB) importFrom(ctx context.Context, path string, locked func() error) error {
	return db.Update(ctx, func(to *Tx) error {
		if err := to.exec(`SET LOCAL idle_in_transaction_session_timeout = 0`); err != nil {
			return err
		}
		if err := locked(); err != nil {
			return err
		}
		file, err := Open(ctx, path)
		if err != nil {
			return err
		}
		defer file.Close()
		return file.View(ctx, func(from *Tx) error {
			tables, err := from.tables()
			names := []string{"tallies", "task_grams", "session_grams"} // which the copies fill again
			for _, t := range tables {
				names = append(names, t.name)
			}
			if err == nil {
				err = to.exec(awaitReaders + `; ` + dropPoints + `; TRUNCATE ` + strings.Join(names, ", "))
			}
			if err != nil {
				return err
			}
			return copyTables(from, to, tables)
		})
	})
}
