package store

import (
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"strings"
	"time"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
)

// maxConnections is for each process. A server allows 100 in all, unless it is told otherwise.
const maxConnections = 8

// ErrBadURL is returned for a URL that cannot be read. It does not quote it, for the password's sake.
var ErrBadURL = errors.New("the store's URL cannot be read")

func configure(address string) (*pgx.ConnConfig, error) {
	config, err := pgx.ParseConfig(address)
	if err != nil {
		return nil, ErrBadURL
	}
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, 10*time.Second)
	config.RuntimeParams["search_path"], config.RuntimeParams["lock_timeout"] = "sluice", "60s"
	config.RuntimeParams["jit"] = "off" // it takes longer than any of these queries
	return config, nil
}

func connectPostgres(_ context.Context, address string, _ bool) (*DB, error) {
	config, err := configure(address)
	if err != nil {
		return nil, err
	}
	pool := stdlib.OpenDB(*config)
	pool.SetMaxOpenConns(maxConnections)
	pool.SetMaxIdleConns(maxConnections)
	pool.SetConnMaxIdleTime(time.Minute)
	return &DB{sql: pool, dialect: &postgresDialect, address: address, name: NameOf(address)}, nil
}

// NameOf returns an address without what may hold a password: that of its user, and its query.
func NameOf(address string) string {
	if !IsURL(address) {
		return address
	}
	parsed, err := url.Parse(address)
	if err != nil {
		return "postgres://"
	}
	if parsed.RawQuery = ""; parsed.User != nil {
		parsed.User = url.User(parsed.User.Username())
	}
	return parsed.String()
}

// postgresStatement leaves it to the driver to prepare a query, once for each connection.
type postgresStatement struct {
	tx    *sql.Tx
	query string
}

func (s postgresStatement) ExecContext(ctx context.Context, args ...any) (sql.Result, error) {
	return s.tx.ExecContext(ctx, s.query, asSQLiteValues(args)...)
}

func (s postgresStatement) QueryContext(ctx context.Context, args ...any) (*sql.Rows, error) {
	return s.tx.QueryContext(ctx, s.query, asSQLiteValues(args)...)
}

// asSQLiteValues gives arguments the types that SQLite stores, so that the engines hold the
// same. Text that PostgreSQL would refuse, such as a mistyped id, gets U+FFFD in those places.
func asSQLiteValues(args []any) []any {
	values := make([]any, len(args))
	for i, arg := range args {
		value, err := driver.DefaultParameterConverter.ConvertValue(arg)
		switch values[i] = value; value := value.(type) {
		case string:
			values[i] = strings.ToValidUTF8(strings.ReplaceAll(value, "\x00", "\ufffd"), "\ufffd")
		case bool:
			if values[i] = 0; value {
				values[i] = 1
			}
		}
		if err != nil {
			values[i] = arg // for the driver to refuse
		}
	}
	return values
}

func hasCode(err error, code string) bool {
	failure, ok := errors.AsType[*pgconn.PgError](err)
	return ok && failure.Code == code
}

func postgresTrouble(err error) Trouble {
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok {
		switch code := failure.Code; {
		case code == pgerrcode.DiskFull:
			return Full
		case code == pgerrcode.LockNotAvailable:
			return Busy
		case code == pgerrcode.DataCorrupted, code == pgerrcode.IndexCorrupted:
			return Damaged
		case code == pgerrcode.InsufficientPrivilege, code == pgerrcode.InvalidCatalogName, pgerrcode.IsInvalidAuthorizationSpecification(code):
			return Refused
		case code == pgerrcode.TooManyConnections, code == pgerrcode.IdleInTransactionSessionTimeout,
			pgerrcode.IsConnectionException(code), pgerrcode.IsOperatorIntervention(code):
			return Unreachable
		}
		return ""
	}
	_, refused := errors.AsType[*pgconn.ConnectError](err)
	_, cut := errors.AsType[*net.OpError](err)
	if refused || cut || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, driver.ErrBadConn) || errors.Is(err, pgconn.ErrConnClosed) {
		return Unreachable
	}
	return ""
}

// preparePostgres makes a database fit for the first migration.
func (db *DB) preparePostgres(ctx context.Context) error {
	const oldest = 14
	var version int
	var encoding string
	err := db.sql.QueryRowContext(ctx, `SELECT current_setting('server_version_num')::int / 10000, getdatabaseencoding()`).Scan(&version, &encoding)
	if err == nil && (version < oldest || encoding != "UTF8") {
		err = fmt.Errorf("%s is on PostgreSQL %d with encoding %s, and Sluice needs %d or later with UTF8", db.name, version, encoding, oldest)
	}
	if err == nil {
		_, err = db.sql.ExecContext(ctx, `CREATE SCHEMA IF NOT EXISTS sluice`)
	}
	return err
}
