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
	"github.com/jackc/pgx/v5"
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
	found, table := int64(0), versionTable
	if db.Shared() { // or a schema that the role may not use would pass for an empty one
		table = pgx.Identifier{db.schema, table}.Sanitize()
	}
	err = db.sql.QueryRowContext(ctx, `SELECT max(version_id) FROM `+table).Scan(&found)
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
	target := engineFacts{PostgreSQL: db.Shared()}
	if db.Shared() {
		if target.Views, err = db.viewPrefix(ctx); err != nil {
			return err
		}
	}
	steps := make([]*goose.Migration, len(files))
	for i, file := range files {
		steps[i] = goose.NewGoMigration(int64(i+1), &goose.GoFunc{RunTx: func(ctx context.Context, tx *sql.Tx) error {
			statements, err := target.render(file)
			if i == 0 && db.Shared() {
				statements += dedication(db.schema, db.schema)
			}
			if err == nil {
				_, err = tx.ExecContext(ctx, statements)
			}
			return err
		}}, nil)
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

// engineFacts are what a migration's template is given. Views is [DB.viewPrefix].
type engineFacts struct {
	PostgreSQL bool
	Views      string
}

func (e engineFacts) render(file string) (string, error) {
	source, err := migrations.ReadFile(file)
	if err != nil {
		return "", err
	}
	text := string(source)
	if e.PostgreSQL {
		text = postgresTypes.Replace(text)
	}
	var statements strings.Builder
	err = template.Must(template.New(file).Parse(text)).Execute(&statements, e)
	return statements.String(), err
}
