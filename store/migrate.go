package store

import (
	"context"
	"database/sql"
	"embed"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"text/template"

	"github.com/jackc/pgerrcode"
	"github.com/pressly/goose/v3"
)

// migrations serve both engines. They are in SQLite's types, and are templates for what
// only one engine has.
//
//go:embed migrations/*.sql
var migrations embed.FS

const versionTable = "schema_versions"

// postgresTypes keep SQLite's 64 bits and its order of text.
var postgresTypes = strings.NewReplacer(" INTEGER", " BIGINT", " BLOB", " BYTEA", " TEXT", ` TEXT COLLATE "C"`, " STRICT, WITHOUT ROWID", "", " STRICT", "")

// Ping fails if the store is gone, cannot be read, or has been migrated by a newer Sluice
// since it was opened.
func (db *DB) Ping(ctx context.Context) error {
	if !db.Shared() {
		if _, err := os.Stat(db.name); err != nil {
			return &StorageError{db.name, Damaged, err}
		}
	}
	return db.classify(db.upgrade(ctx, false))
}

// upgrade brings the schema up to date. When it already is, which is nearly
// always, that takes one query and no lock.
func (db *DB) upgrade(ctx context.Context, create bool) error {
	known, err := fs.Glob(migrations, "migrations/*")
	if err != nil {
		return err
	}
	var found int64
	err = db.sql.QueryRowContext(ctx, `SELECT max(version_id) FROM `+versionTable).Scan(&found)
	switch latest, absent := int64(len(known)), hasCode(err, pgerrcode.UndefinedTable); {
	case absent && !create:
		return ErrNoStore
	case err != nil && !absent && db.Shared():
		return err
	case err != nil || found < latest:
		return db.migrate(ctx, known)
	case found > latest:
		return &NewerSchemaError{db.name, found, latest}
	}
	return nil
}

func (db *DB) migrate(ctx context.Context, files []string) error {
	lock, err := db.Lock(ctx, "migration")
	if err != nil {
		return err
	}
	defer lock.Release()
	prepare, engine := db.prepareSQLite, goose.DialectSQLite3
	if db.Shared() {
		prepare, engine = db.preparePostgres, goose.DialectPostgres
	}
	if err := prepare(ctx); err != nil {
		return err
	}
	steps := make([]*goose.Migration, len(files))
	for i, file := range files {
		steps[i] = goose.NewGoMigration(int64(i+1), &goose.GoFunc{RunTx: func(ctx context.Context, tx *sql.Tx) error { return db.apply(ctx, tx, file) }}, nil)
	}
	provider, err := goose.NewProvider(engine, db.sql, nil, goose.WithGoMigrations(steps...), goose.WithTableName(versionTable))
	if err != nil {
		return err
	}
	if _, err := provider.Up(ctx); err != nil {
		return fmt.Errorf("migrate the store: %w", err)
	}
	return nil
}

func (db *DB) apply(ctx context.Context, tx *sql.Tx, file string) error {
	var text strings.Builder
	if err := template.Must(template.ParseFS(migrations, file)).Execute(&text, struct{ PostgreSQL bool }{db.Shared()}); err != nil {
		return err
	}
	statements := text.String()
	if db.Shared() {
		statements = postgresTypes.Replace(statements)
	}
	_, err := tx.ExecContext(ctx, statements)
	return err
}
