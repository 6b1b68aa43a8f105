package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"

	"modernc.org/sqlite"
)

// Census counts what a store holds.
type Census struct {
	Tasks       int `json:"tasks"`
	Events      int `json:"events"`
	Submissions int `json:"submissions"`
	Policies    int `json:"policy_versions"`
}

// Census counts the store's records.
func (tx *Tx) Census() (Census, error) {
	into := func(c *Census) []any { return []any{&c.Tasks, &c.Events, &c.Submissions, &c.Policies} }
	return first(each(tx, into, `SELECT (SELECT count(*) FROM tasks), (SELECT count(*) FROM events),
		(SELECT count(*) FROM submissions), (SELECT count(*) FROM policies)`))
}

// ForgetWorktree records that a submission's worktree is no more.
func (tx *Tx) ForgetWorktree(submission int64) error {
	return tx.exec(`UPDATE submissions SET worktree = '' WHERE id = $1`, submission)
}

// Check reads the whole of a SQLite store, and fails with a [StorageError] if it is [Damaged].
// A PostgreSQL server looks after its own files.
func (db *DB) Check(ctx context.Context) error {
	if db.Shared() {
		return db.Ping(ctx)
	}
	var verdict string
	if err := db.sql.QueryRowContext(ctx, `PRAGMA integrity_check(1)`).Scan(&verdict); err != nil {
		return db.classify(err)
	}
	if verdict != "ok" {
		return &StorageError{db.name, Damaged, errors.New(verdict)}
	}
	return nil
}

// Snapshot copies the store, as it is at one instant, to a new private SQLite file.
// Writers do not wait for it.
func (db *DB) Snapshot(ctx context.Context, path string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return &StorageError{path, Unwritable, err}
	}
	if err = file.Close(); err == nil && db.Shared() {
		err = db.exportTo(ctx, path)
	} else if err == nil {
		// SQLite syncs the copy, since the connection is synchronous.
		_, err = db.sql.ExecContext(ctx, `VACUUM INTO $1`, path)
	}
	if err != nil {
		return errors.Join(db.classify(err), os.Remove(path))
	}
	return nil
}

// Replace gives the store the contents of the SQLite one at source, in a single
// transaction, which other processes see as they would any other. It calls
// locked once no one else can write, and changes nothing if that fails. locked
// may read the store.
func (db *DB) Replace(ctx context.Context, source string, locked func() error) error {
	if db.Shared() {
		return db.importFrom(ctx, source, locked)
	}
	conn, err := db.sql.Conn(ctx)
	if err != nil {
		return db.classify(err)
	}
	defer conn.Close()
	// A snapshot has no write-ahead log, without which the lock would stop readers too.
	if _, err := conn.ExecContext(ctx, `PRAGMA journal_mode = WAL`); err != nil {
		return db.classify(err)
	}
	return db.classify(conn.Raw(func(driver any) error {
		restorer, ok := driver.(interface {
			NewRestore(string) (*sqlite.Backup, error)
		})
		if !ok {
			return fmt.Errorf("the driver %T cannot restore", driver)
		}
		address := url.URL{Scheme: "file", OmitHost: true, Path: filepath.ToSlash(source)}
		pages, err := restorer.NewRestore(address.String())
		if err != nil {
			return err
		}
		// The first step takes the write lock, even if it copies nothing.
		if _, err = pages.Step(0); err == nil {
			err = locked()
		}
		if err == nil {
			_, err = pages.Step(-1)
		}
		if finished := pages.Finish(); err == nil {
			return finished
		}
		return err
	}))
}

// Move renames a store that nobody can use, with its write-ahead log. The log
// goes first, or it could be replayed into the next store at that path.
func Move(from, to string) error {
	for _, suffix := range []string{"-wal", "-shm", "-journal", ""} {
		if err := os.Rename(from+suffix, to+suffix); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return &StorageError{from, Unwritable, err}
		}
	}
	return nil
}
