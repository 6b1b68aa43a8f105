package store

import (
	"cmp"
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"regexp"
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
	config.RuntimeParams["lock_timeout"] = "60s"
	config.RuntimeParams["jit"] = "off" // it takes longer than any of these queries
	return config, nil
}

func connectPostgres(ctx context.Context, address string, project Project) (*DB, error) {
	config, err := configure(address)
	if err != nil {
		return nil, err
	}
	db := &DB{dialect: &postgresDialect, address: address, name: NameOf(address)}
	// The first connection finds the schema, and each then sees no other.
	db.sql = stdlib.OpenDB(*config, stdlib.OptionAfterConnect(func(ctx context.Context, conn *pgx.Conn) (err error) {
		if db.schema == "" {
			err = db.settle(ctx, conn, project)
		}
		if err == nil {
			_, err = conn.Exec(ctx, `SET search_path = `+pgx.Identifier{db.schema}.Sanitize())
		}
		if err != nil {
			_ = conn.Close(ctx) // the first failure is the cause
		}
		return err
	}))
	db.sql.SetMaxOpenConns(maxConnections)
	db.sql.SetMaxIdleConns(maxConnections)
	db.sql.SetConnMaxIdleTime(time.Minute)
	first, err := db.sql.Conn(ctx)
	if err != nil {
		return nil, errors.Join(db.classify(err), db.Close())
	}
	return db, first.Close()
}

// settle finds the store's schema, and writes into its address one that was chosen.
func (db *DB) settle(ctx context.Context, conn *pgx.Conn, project Project) error {
	schema, chosen, err := locate(ctx, conn, project)
	if err != nil {
		return err
	}
	if db.schema = schema; chosen {
		if !plainName.MatchString(schema) {
			schema = pgx.Identifier{schema}.Sanitize()
		}
		address, separator := strings.TrimRight(db.address, "?&"), "?"
		if strings.Contains(address[strings.IndexByte(address, '@')+1:], "?") {
			separator = "&"
		}
		db.address = address + separator + searchPath(schema) // the last of a name counts
		db.name = NameOf(db.address)
	}
	return nil
}

var plainName = regexp.MustCompile(`^[a-z_][a-z0-9_]*$`)

// searchPath returns that parameter of a URL, in which PostgreSQL takes no plus for a space.
func searchPath(value string) string {
	return "search_path=" + strings.ReplaceAll(url.QueryEscape(value), "+", "%20")
}

// NameOf returns an address without what may hold a password: that of its user, and all of
// its query but the search_path.
func NameOf(address string) string {
	if !IsURL(address) {
		return address
	}
	parsed, err := url.Parse(address)
	if err != nil {
		return "postgres://"
	}
	paths := parsed.Query()["search_path"]
	if parsed.RawQuery = ""; len(paths) > 0 {
		parsed.RawQuery = searchPath(paths[len(paths)-1])
	}
	if parsed.User != nil {
		parsed.User = url.User(parsed.User.Username())
	}
	return parsed.String()
}

// beginPostgres waits for the transaction's turn, and learns the time, in one round trip.
func (tx *Tx) beginPostgres() (err error) {
	begin := `BEGIN ISOLATION LEVEL READ COMMITTED` // a writer must see all that was committed while it waited
	if tx.as == reading {
		begin = `BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY`
	}
	if tx.pipe, err = tx.db.openPipeline(tx.ctx, begin); err != nil {
		return err
	}
	if tx.as == reading {
		tx.pipe.queue(awaitRestore, nil)
	}
	if tx.now, err = first(each(tx, scalar[Time], awaitTurn[tx.as])); err != nil {
		_ = tx.pipe.Rollback() // the first failure is the cause
	}
	return err
}

// awaitTurn has, for each access, a query that waits for its turn and then tells the time.
var awaitTurn = map[access]string{
	reading: `SELECT clock()`,
	writing: afterLock("pg_advisory_xact_lock", ""),
	// To plan a claim's statements takes longer than to run them. So their plans are kept, and
	// must use the indexes even if they are made while a table is small.
	contending: afterLock("pg_advisory_xact_lock_shared",
		`set_config('plan_cache_mode', 'force_generic_plan', true), set_config('enable_seqscan', 'off', true), `),
}

// afterLock tells the time once it has a lock. It also has the server end the transaction of
// a machine that is cut off, which would hold up all others. Locks are the database's, so each key has the schema.
func afterLock(function, settings string) string {
	return `SELECT clock() FROM (SELECT ` + settings + `set_config('idle_in_transaction_session_timeout', '20s', true), ` +
		function + `(hashtext(current_schema()), 1)) AS locked`
}

// planAnew starts a query whose best plan depends on how rare its words are. After five runs of a
// prepared one, PostgreSQL may settle on a plan that reads the whole table for a rare word.
const planAnew = `/* plan anew */ `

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
	if err != nil {
		return err
	}
	return db.createSchemas(ctx)
}
