//go:build e2e && linux

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/host/knowledge/meaning"
	"github.com/sluice/sluice/internal/embedtest"
	"github.com/sluice/sluice/internal/pgtest"
	"github.com/sluice/sluice/store"
)

// pgvectorVariable names the folder of the programs of a PostgreSQL that has pgvector, if the usual one has not.
const pgvectorVariable = "SLUICE_TEST_PGVECTOR"

func TestPGVector_IsUsedWhereItCanBe(t *testing.T) {
	t.Parallel()
	start := pgtest.Start
	if bin := os.Getenv(pgvectorVariable); bin != "" {
		start = func(settings ...string) (*pgtest.Server, error) { return pgtest.StartFrom(bin, settings...) }
	}
	server, err := start("fsync=off")
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, server.Close()) })
	endpoint := embedtest.Start(embedtest.Options{})
	t.Cleanup(endpoint.Close)
	ctx := t.Context()

	open := func(address string) meaning.Index {
		db, err := store.Create(ctx, address)
		require.NoError(t, err)
		t.Cleanup(func() { assert.NoError(t, db.Close()) })
		return meaning.Index{DB: db}
	}
	// finds looks for notes on both sides of the end of a block, and returns whether pgvector did that.
	finds := func(x meaning.Index) bool {
		for _, note := range []int64{1, 256, 257, 270} {
			query, err := x.Ask(ctx, fmt.Sprintf("a%d b%[1]d", note))
			require.NoError(t, err)
			matches, err := store.Read(ctx, x.DB, func(tx *store.Tx) ([]meaning.Match, error) { return query.Nearest(tx, nil) })
			require.NoError(t, err)
			require.NotEmpty(t, matches, query.Method)
			assert.Equal(t, note, matches[0].Note)
		}
		state, err := x.State(ctx)
		require.NoError(t, err)
		return state.PGVector
	}
	catchUp := func(x meaning.Index) { require.NoError(t, x.CatchUp(ctx, func(int64) {})) }
	name := func(x meaning.Index, model string) {
		source := fmt.Appendf(nil, `{"notes": {"embeddings": {"url": "%s/v1", "model": %q, "timeout": "1m"}}}`, endpoint.URL, model)
		require.NoError(t, x.DB.Update(ctx, func(tx *store.Tx) error { return tx.AddPolicy(&store.Policy{Source: source}) }))
		catchUp(x)
	}

	database, err := pgtest.NewDatabase(server.URL)
	require.NoError(t, err)
	require.NoError(t, pgtest.Exec(database, `CREATE ROLE app LOGIN; CREATE SCHEMA sluice AUTHORIZATION app`))
	humble := open(strings.Replace(database, "postgres@", "app@", 1))
	require.NoError(t, humble.DB.Update(ctx, func(tx *store.Tx) (err error) {
		for i := 1; i <= 270 && err == nil; i++ {
			err = tx.AddNote(&store.Note{Kind: "discovery", Text: fmt.Sprintf("a%d b%[1]d c%[1]d", i)}, nil)
		}
		return err
	}))
	name(humble, "one")
	assert.False(t, finds(humble), "its role may not create an extension")
	require.NoError(t, pgtest.Exec(database, `CREATE EXTENSION vector SCHEMA public`), "install pgvector, or set %s", pgvectorVariable)
	assert.False(t, finds(humble), "the index is not built yet")
	catchUp(humble)
	assert.True(t, finds(humble))

	backup := filepath.Join(t.TempDir(), "backup.db")
	require.NoError(t, humble.DB.Snapshot(ctx, backup))
	require.NoError(t, humble.DB.Replace(ctx, backup, func() error { return nil }))
	assert.False(t, finds(humble), "a restore keeps the vectors, and drops the index")

	database, err = pgtest.NewDatabase(server.URL)
	require.NoError(t, err)
	mighty := open(database)
	require.NoError(t, mighty.DB.Replace(ctx, backup, func() error { return nil }))
	endpoint.Set(embedtest.Options{Dimensions: 300})
	name(mighty, "another")
	assert.True(t, finds(mighty), "its role has created the extension")
}
