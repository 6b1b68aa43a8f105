package store

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var someStems = []string{"", "a/", "a/b/", "a/b/c/", "a/bc/", "a/\U0010ffff/", "a0/", "a.go/", "é/"}

func related(a, b string) bool { return strings.HasPrefix(a, b) || strings.HasPrefix(b, a) }

func TestNearFindsJustTheStemsThatBeginOneAnother(t *testing.T) {
	require.NoError(t, newStore(t).Update(t.Context(), func(tx *Tx) error {
		task, err := tx.Task("a")
		require.NoError(t, err)
		task.Claim("alice", tx.Now().Add(time.Hour))
		require.NoError(t, tx.SaveTask(&task))
		for _, stem := range someStems {
			_, err := tx.AddLease("a", "alice", Extent{Path: stem + "*", Stem: stem})
			require.NoError(t, err)
		}
		for _, stem := range someStems {
			var want, got []string
			for _, other := range someStems {
				if related(stem, other) {
					want = append(want, other+"*")
				}
			}
			near, err := tx.Near([]string{stem, stem})
			require.NoError(t, err)
			for _, lease := range near.Leases {
				got = append(got, lease.Path)
			}
			assert.ElementsMatch(t, want, got, stem)
		}
		return nil
	}))
}

func sharedStore(t *testing.T) *DB {
	t.Helper()
	db := newStore(t)
	if !db.Shared() {
		t.Skip("SQLite has one writer at a time, and no round trips")
	}
	return db
}

func TestClaimsMeetOnlyWhereTheirStemsDo(t *testing.T) {
	db := sharedStore(t)
	holding := func(stem string, meanwhile func()) error {
		return db.transact(t.Context(), contending, func(tx *Tx) error {
			_, err := tx.LockNear([]string{stem})
			meanwhile()
			return err
		})
	}
	for _, held := range someStems {
		require.NoError(t, holding(held, func() {
			for _, wanted := range someStems {
				assert.Equal(t, map[bool]error{true: errCrowded}[related(held, wanted)], holding(wanted, func() {}), "%q, then %q", held, wanted)
			}
		}))
	}
}

func TestAClaimThatNeedsMoreIsRepeatedAlone(t *testing.T) {
	db := sharedStore(t)
	var many []string
	for i := range maxStemLocks {
		many = append(many, fmt.Sprint(i, "/"))
	}
	for name, need := range map[string]func(*Tx) error{
		"many locks": func(tx *Tx) error { _, err := tx.LockNear(many); return err },
		"a question": func(tx *Tx) error { return tx.SaveQuestion(Question{}) },
	} {
		var tries []access
		require.NoError(t, db.Contend(t.Context(), func(tx *Tx) error { tries = append(tries, tx.as); return need(tx) }))
		assert.Equal(t, []access{contending, writing}, tries, name)
	}
}

func TestNothingCommitsAfterAFailureThatWasIgnored(t *testing.T) {
	db := sharedStore(t)
	for name, fail := range map[string]func(*Tx){
		"posted":     func(tx *Tx) { _, _ = tx.AddLease("no such task", "alice", Extent{}) },
		"never sent": func(tx *Tx) { _ = tx.post(`SELECT $1::int`, struct{}{}); _, _ = tx.Task("a") },
		"awaited":    func(tx *Tx) { _ = tx.exec(`SELECT 1 / 0`) },
	} {
		require.Error(t, db.Update(t.Context(), func(tx *Tx) error {
			require.NoError(t, tx.AddTask(readyTask("new")))
			fail(tx)
			tx.unsettled = false // or that would fail first
			return nil
		}), name)
		assert.Equal(t, 1, taskCount(t, db), name)
	}
}
