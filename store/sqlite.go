package store

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

// connectionOptions apply to every pooled connection. A writer takes its
// lock at BEGIN, where it can wait for it, and waits up to a minute. A
// trigger makes each statement journal its pages, which in a file would take a
// quarter of an import's time.
const connectionOptions = "_txlock=immediate&_pragma=busy_timeout(60000)&_pragma=synchronous(FULL)&_pragma=foreign_keys(ON)&_pragma=temp_store(MEMORY)"

// SQLite's own lower knows only ASCII.
func init() {
	sqlite.MustRegisterDeterministicScalarFunction("fold", 1, func(_ *sqlite.FunctionContext, args []driver.Value) (driver.Value, error) {
		text, _ := args[0].(string)
		return strings.ToLower(text), nil
	})
}

func connectSQLite(path string, create bool) (*DB, error) {
	if create {
		if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
			return nil, &StorageError{path, Unwritable, err}
		}
	} else if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return nil, ErrNoStore
	}
	address := url.URL{Scheme: "file", OmitHost: true, Path: filepath.ToSlash(path), RawQuery: connectionOptions}
	pool, err := sql.Open("sqlite", address.String())
	return &DB{sql: pool, dialect: &sqliteDialect, address: path, name: path}, err
}

// prepareSQLite makes a file fit for the first migration.
func (db *DB) prepareSQLite(ctx context.Context) error {
	var foreign bool
	const hasOtherTablesOnly = `SELECT count(*) > 0 AND count(*) FILTER (WHERE name = $1) = 0 FROM sqlite_schema`
	if err := db.sql.QueryRowContext(ctx, hasOtherTablesOnly, versionTable).Scan(&foreign); err != nil {
		return err
	}
	if foreign {
		return &StorageError{db.name, Damaged, errors.New("it holds another program's tables")}
	}
	_, err := db.sql.ExecContext(ctx, `PRAGMA journal_mode = WAL`)
	return err
}

func sqliteTrouble(err error) Trouble {
	failure, ok := errors.AsType[*sqlite.Error](err)
	if !ok {
		return ""
	}
	switch failure.Code() & 0xff { // the low byte is the primary result code
	case sqlite3.SQLITE_FULL:
		return Full
	case sqlite3.SQLITE_IOERR, sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_PERM:
		return Unwritable
	case sqlite3.SQLITE_BUSY:
		return Busy
	case sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB:
		return Damaged
	}
	return ""
}
