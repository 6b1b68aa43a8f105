package store

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/pgtest"
)

// newStore is of either engine, and has a board b with a ready task a.
func newStore(t *testing.T) *DB {
	t.Helper()
	return newStoreAt(t, pgtest.AddressOrFile(t))
}

func newFileStore(t *testing.T) *DB {
	t.Helper()
	return newStoreAt(t, filepath.Join(t.TempDir(), "sluice.db"))
}

func newStoreAt(t *testing.T, address string) *DB {
	t.Helper()
	db, err := Create(t.Context(), address)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, db.Close()) })
	require.NoError(t, db.Update(t.Context(), func(tx *Tx) error {
		_, err := tx.AddBoard("b", "Board")
		return errors.Join(err, tx.AddTask(readyTask("a")))
	}))
	return db
}

func readyTask(id string) *Task { return &Task{Spec: Spec{ID: id, Board: "b"}, Status: Ready} }

func taskCount(t *testing.T, db *DB) int {
	t.Helper()
	tasks, err := Read(t.Context(), db, func(tx *Tx) ([]Task, error) { return collect(tx.Tasks(Filter{})) })
	require.NoError(t, err)
	return len(tasks)
}

func requireTrouble(t *testing.T, want Trouble, err error) {
	t.Helper()
	var failure *StorageError
	require.ErrorAs(t, err, &failure)
	require.Equal(t, want, failure.Trouble)
}

func TestEveryConnectionIsDurable(t *testing.T) {
	db := newFileStore(t)
	require.FileExists(t, db.Address())
	for range 3 {
		connection, err := db.sql.Conn(t.Context())
		require.NoError(t, err)
		defer connection.Close() // held, so that the next is another
		for pragma, want := range map[string]string{"journal_mode": "wal", "synchronous": "2", "foreign_keys": "1", "busy_timeout": "60000"} {
			var got string
			require.NoError(t, connection.QueryRowContext(t.Context(), "PRAGMA "+pragma).Scan(&got))
			assert.Equal(t, want, got, pragma)
		}
	}
}

func TestFullStoreChangesNothing(t *testing.T) {
	db := newFileStore(t)
	db.sql.SetMaxOpenConns(1) // the limit is one connection's
	write := func(tx *Tx) error {
		large := readyTask("large")
		large.Objective = strings.Repeat("x", 1<<20)
		if err := tx.AddTask(readyTask("small")); err != nil {
			return err
		}
		return tx.AddTask(large)
	}
	_, err := db.sql.ExecContext(t.Context(), `PRAGMA max_page_count = 100`)
	require.NoError(t, err)
	requireTrouble(t, Full, db.Update(t.Context(), write))
	assert.Equal(t, 1, taskCount(t, db))

	_, err = db.sql.ExecContext(t.Context(), `PRAGMA max_page_count = 10000`)
	require.NoError(t, err)
	require.NoError(t, db.Update(t.Context(), write))
	assert.Equal(t, 3, taskCount(t, db))
}

func TestOpenRefusesWhatIsNotItsStore(t *testing.T) {
	dir := t.TempDir()
	_, err := Open(t.Context(), filepath.Join(dir, "none.db"))
	require.ErrorIs(t, err, ErrNoStore)

	text, foreign := filepath.Join(dir, "notes.txt"), filepath.Join(dir, "foreign.db")
	require.NoError(t, os.WriteFile(text, []byte(strings.Repeat("Not a store.\n", 100)), 0o600))
	other, err := sql.Open("sqlite", foreign)
	require.NoError(t, err)
	_, err = other.ExecContext(t.Context(), `CREATE TABLE orders (id)`)
	require.NoError(t, errors.Join(err, other.Close()))

	for _, path := range []string{text, foreign} {
		before, err := os.ReadFile(path)
		require.NoError(t, err)
		_, err = Create(t.Context(), path)
		requireTrouble(t, Damaged, err)
		after, err := os.ReadFile(path)
		require.NoError(t, err)
		assert.Equal(t, before, after)
	}
}

func TestOpenRefusesANewerSchema(t *testing.T) {
	db := newStore(t)
	_, err := db.sql.ExecContext(t.Context(), `INSERT INTO schema_versions (version_id, is_applied) VALUES (999, true)`)
	require.NoError(t, err)
	_, err = Open(t.Context(), db.Address())
	var newer *NewerSchemaError
	require.ErrorAs(t, err, &newer)
	assert.EqualValues(t, 999, newer.Found)
}

func TestManyCreateOneStore(t *testing.T) {
	for range 10 {
		path, errs := pgtest.AddressOrFile(t), make(chan error)
		for range 8 {
			go func() {
				db, err := Create(t.Context(), path)
				if err == nil {
					err = errors.Join(db.Update(t.Context(), func(tx *Tx) error { return tx.SetSetting(DefaultTarget, "main") }), db.Close())
				}
				errs <- err
			}()
		}
		for range 8 {
			assert.NoError(t, <-errs)
		}
	}
}

func TestInterruptedWriteSaysSoAndChangesNothing(t *testing.T) {
	db := newStore(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	err := db.Update(ctx, func(tx *Tx) error {
		err := tx.AddTask(readyTask("new"))
		for err == nil {
			err = tx.AddEvent("test", "", "", nil)
			cancel()
		}
		return err
	})
	require.ErrorIs(t, err, context.Canceled)
	assert.Equal(t, 1, taskCount(t, db))
}

func TestReaderDoesNotWaitForAWriter(t *testing.T) {
	db := newStore(t)
	require.NoError(t, db.Update(t.Context(), func(tx *Tx) error {
		err := tx.AddTask(readyTask("new"))
		assert.Equal(t, 1, taskCount(t, db))
		return err
	}))
}

func TestSaveRefusesAStaleRevision(t *testing.T) {
	require.NoError(t, newStore(t).Update(t.Context(), func(tx *Tx) error {
		task, err := tx.Task("a")
		require.NoError(t, err)
		old := task
		require.NoError(t, tx.SaveTask(&task))
		assert.Equal(t, &StaleRevisionError{Task: "a", Expected: 1, Actual: 2}, tx.SaveTask(&old))
		assert.ErrorIs(t, tx.AddTask(readyTask("a")), ErrExists)
		return nil
	}))
}

// TestFrequentQueriesScanNothingThatGrows covers all that claim, claim --next,
// status and guard ask. The store keeps no statistics, so its plans are the same
// at any size.
func TestFrequentQueriesScanNothingThatGrows(t *testing.T) {
	mayScan := []string{
		"SCAN l",                         // only open tasks have leases
		"SCAN policies",                  // backwards, for one row
		"SCAN t USING INDEX tasks_ready", // in order, up to the first task that is free
		"SCAN part",                      // of a page of the queue
	}
	require.NoError(t, newFileStore(t).Update(t.Context(), func(tx *Tx) error {
		task, err := tx.Task("a")
		require.NoError(t, err)
		task.Claim("alice", tx.Now().Add(time.Hour))
		require.NoError(t, errors.Join(tx.SaveTask(&task), tx.Extend(&task, 1), tx.DropLeases("a")))
		_, _ = first(tx.Queue(""))
		_, _ = first(tx.Queue("b"))
		_, _ = tx.Board("b")
		_, _ = tx.Leases()
		_, _ = tx.Near([]string{"src/a.go/"})
		_, _ = tx.AddLease("a", "alice", Extent{Path: "src"})
		_, _ = tx.ActivePolicy()
		_, _ = tx.Dependencies("a")
		_, _ = tx.Dependents("a")
		_, _ = tx.Events("a")
		_, _ = tx.LatestEvaluation("a")
		_, _ = tx.Submission(1)
		_, _ = tx.Reviews(1)
		queries := slices.Collect(maps.Keys(tx.prepared))
		require.Len(t, queries, 17, "a query that did not compile is missing")

		step := func(detail *string) []any { return []any{new(int), new(int), new(int), detail} }
		for _, query := range queries {
			plan, err := collect(each(tx, step, "EXPLAIN QUERY PLAN "+query, make([]any, 21)...))
			require.NoError(t, err)
			for _, step := range plan {
				if strings.HasPrefix(step, "SCAN") {
					assert.Contains(t, mayScan, step, query)
				}
			}
			if strings.Contains(query, "stem IN") {
				assert.Subset(t, plan, []string{"SEARCH leases USING INDEX leases_by_stem (stem=?)", "SEARCH leases USING INDEX leases_by_stem (stem>? AND stem<?)"}, query)
			}
			if strings.Contains(query, "t.priority DESC") {
				steps := strings.Join(plan, "\n")
				assert.Regexp(t, `USING INDEX tasks_(board_)?ready`, steps)
				assert.Contains(t, steps, "USING INDEX tasks_claimed (expires_at<?)")
			}
		}
		return nil
	}))
}

func TestQueueKeepsItsOrderAcrossPages(t *testing.T) {
	require.NoError(t, newStore(t).Update(t.Context(), func(tx *Tx) error {
		want := [3][]string{{"a"}}
		for i := range 30 {
			task := readyTask(fmt.Sprint("t", i))
			task.Priority = -(i % 3)
			want[i%3] = append(want[i%3], task.ID)
			require.NoError(t, tx.AddTask(task))
		}
		var got []string
		for task, err := range tx.Queue("b") {
			require.NoError(t, err)
			got = append(got, task.ID)
		}
		assert.Equal(t, slices.Concat(want[:]...), got)
		return nil
	}))
}

// Whoever follows the log must never see an id before a lower one is there.
func TestEventsCommitInOrderWithNoGap(t *testing.T) {
	const writers, each = 6, 30
	db, errUndone := newStore(t), errors.New("undone")
	var writing sync.WaitGroup
	defer writing.Wait()
	for range writers {
		writing.Go(func() {
			for i := range 2 * each {
				ending := []error{nil, errUndone}[i%2]
				assert.Equal(t, ending, db.Contend(t.Context(), func(tx *Tx) error { return cmp.Or(tx.AddEvent("test", "", "", nil), ending) }))
			}
		})
	}
	for last := int64(0); last < writers*each && !t.Failed(); {
		events, err := Read(t.Context(), db, func(tx *Tx) ([]Event, error) { return tx.EventsAfter(last, 100) })
		require.NoError(t, err)
		for _, event := range events {
			last++
			require.Equal(t, last, event.ID)
		}
	}
}

func TestLockHasOneHolder(t *testing.T) {
	db := newStore(t)
	locked := func() bool {
		held, err := Read(t.Context(), db, func(tx *Tx) (bool, error) { return tx.Locked("a") })
		require.NoError(t, err)
		return held
	}
	assert.False(t, locked())
	first, err := db.Lock(t.Context(), "a")
	require.NoError(t, err)
	assert.True(t, locked())
	brief, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
	defer cancel()
	_, err = db.Lock(brief, "a")
	require.ErrorIs(t, err, context.DeadlineExceeded)

	bound, end := first.Bound(t.Context())
	defer end()
	first.Release()
	<-bound.Done()
	assert.False(t, locked())
}

func TestNameOfHasNoPassword(t *testing.T) {
	assert.Equal(t, "postgres://ann@db:5432/sluice", NameOf("postgres://ann:hunter2@db:5432/sluice?password=hunter2"))
	_, err := Open(t.Context(), "postgres://ann:hunter2%@db:port/sluice")
	require.ErrorIs(t, err, ErrBadURL)
	assert.NotContains(t, err.Error(), "hunter2")
}
