package store

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"github.com/pressly/goose/v3"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

//go:embed migrations/sqlite/*.sql
var migrations embed.FS

const (
	migrationsDir = "migrations/sqlite"
	versionTable  = "schema_versions"

	// connectionOptions apply to every pooled connection. A writer takes its
	// lock at BEGIN, where it can wait for it, and waits up to a minute.
	connectionOptions = "_txlock=immediate&_pragma=busy_timeout(60000)&_pragma=synchronous(FULL)&_pragma=foreign_keys(ON)"
)

// SQLite's own lower knows only ASCII.
func init() {
	sqlite.MustRegisterDeterministicScalarFunction("lower", 1, func(_ *sqlite.FunctionContext, args []driver.Value) (driver.Value, error) {
		text, _ := args[0].(string)
		return strings.ToLower(text), nil
	})
}

// Create opens the store at path, and makes it first if need be.
func Create(ctx context.Context, path string) (*DB, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
		return nil, &FileError{path, Unwritable, err}
	}
	return open(ctx, path)
}

// Open opens the store at path and migrates it if it is older. It fails with
// [ErrNoStore] if there is none, and [NewerSchemaError] if it is newer.
func Open(ctx context.Context, path string) (*DB, error) {
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return nil, ErrNoStore
	}
	return open(ctx, path)
}

func open(ctx context.Context, path string) (*DB, error) {
	address := url.URL{Scheme: "file", OmitHost: true, Path: filepath.ToSlash(path), RawQuery: connectionOptions}
	pool, err := sql.Open("sqlite", address.String())
	if err != nil {
		return nil, err
	}
	db := &DB{Clock: time.Now, sql: pool, path: path}
	if err := db.upgrade(ctx); err != nil {
		return nil, errors.Join(db.classify(err), pool.Close())
	}
	return db, nil
}

// Ping fails if the store's file is gone, cannot be read, or has been migrated by a
// newer Sluice since it was opened.
func (db *DB) Ping(ctx context.Context) error {
	if _, err := os.Stat(db.path); err != nil {
		return &FileError{db.path, Damaged, err}
	}
	return db.classify(db.upgrade(ctx))
}

// upgrade brings the schema up to date. When it already is, which is nearly
// always, that takes one query and no lock.
func (db *DB) upgrade(ctx context.Context) error {
	known, err := migrations.ReadDir(migrationsDir)
	if err != nil {
		return err
	}
	var found int64
	err = db.sql.QueryRowContext(ctx, `SELECT max(version_id) FROM `+versionTable).Scan(&found)
	switch latest := int64(len(known)); {
	case err != nil || found < latest:
		return db.migrate(ctx)
	case found > latest:
		return &NewerSchemaError{db.path, found, latest}
	}
	return nil
}

func (db *DB) migrate(ctx context.Context) error {
	lock := flock.New(db.path + ".lock")
	if err := lock.Lock(); err != nil {
		return &FileError{db.path, Unwritable, err}
	}
	defer lock.Close()

	var foreign bool
	const hasOtherTablesOnly = `SELECT count(*) > 0 AND count(*) FILTER (WHERE name = $1) = 0 FROM sqlite_schema`
	if err := db.sql.QueryRowContext(ctx, hasOtherTablesOnly, versionTable).Scan(&foreign); err != nil {
		return err
	}
	if foreign {
		return &FileError{db.path, Damaged, errors.New("it holds another program's tables")}
	}
	if _, err := db.sql.ExecContext(ctx, `PRAGMA journal_mode = WAL`); err != nil {
		return err
	}
	files, err := fs.Sub(migrations, migrationsDir)
	if err != nil {
		return err
	}
	provider, err := goose.NewProvider(goose.DialectSQLite3, db.sql, files, goose.WithTableName(versionTable))
	if err != nil {
		return err
	}
	if _, err := provider.Up(ctx); err != nil {
		return fmt.Errorf("migrate the store: %w", err)
	}
	return nil
}

// classify turns the failures that a user can mend into a [FileError].
func (db *DB) classify(err error) error {
	failure, ok := errors.AsType[*sqlite.Error](err)
	if !ok {
		return err
	}
	switch failure.Code() & 0xff { // the low byte is the primary result code
	case sqlite3.SQLITE_FULL:
		return &FileError{db.path, Full, failure}
	case sqlite3.SQLITE_IOERR, sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_PERM:
		return &FileError{db.path, Unwritable, failure}
	case sqlite3.SQLITE_BUSY:
		return &FileError{db.path, Busy, failure}
	case sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB:
		return &FileError{db.path, Damaged, failure}
	}
	return err
}
