//go:build e2e && linux

package e2e

import (
	"cmp"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/sys/git"
	"github.com/sluice/sluice/host/work"
	"github.com/sluice/sluice/internal/gittest"
	"github.com/sluice/sluice/internal/pgtest"
	"github.com/sluice/sluice/internal/soak"
	"github.com/sluice/sluice/store"
)

func startPostgres(t *testing.T, settings ...string) *pgtest.Server {
	t.Helper()
	server, err := pgtest.Start(settings...)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, server.Close()) })
	return server
}

// The tests of commands that are left out are about SQLite's files, use several repositories, or ask
// nothing more of the store.
func TestPostgres_PassesTheSameSuite(t *testing.T) {
	t.Parallel()
	server := startPostgres(t, "fsync=off")
	scripts, tests := "conduct|impact|import|land|notes|review|run_decisions|run_money|tokens|tour", "Race|Team|MCP_AClaimBrings|Release1_Backup"
	automation := []string{"./host/automation/conductor", "-run", "OneLeads|Receive"}
	if soak.On {
		automation = []string{"./host/automation/conductor", "./host/automation/job", "-run", "OneLeads|Receive|TestPass_"}
		scripts += "|checks|files|json|land_queue|openspec_tasks|operators|run|run_account|run_evidence|run_night|run_tell"
		tests += "|Land_Model"
	}
	for _, args := range [][]string{
		{"./store", "./host/automation/outbox", "./host/work", "./host/knowledge/note", "./host/policy", "./host/surface/server"},
		{"./host/overview", "./host/knowledge/extract", "-run", "Status|Gather_Counts|Settle_Merges|Prune_Drops|Transcripts"},
		automation,
		{"./cmd/sluice", "-run", "^Test(" + tests + ")|^TestScript$/^(" + scripts + ")$"},
	} {
		cmd := exec.CommandContext(t.Context(), "go", append([]string{"test", "-count=1"}, args...)...)
		cmd.Dir, cmd.Env = "..", append(os.Environ(), pgtest.Variable+"="+server.URL)
		out, err := cmd.CombinedOutput()
		assert.NoError(t, err, "%s", out)
	}
}

// rowsOf returns every row of a backup's store, by table.
func rowsOf(t *testing.T, machine *plant, env string) map[string][]string {
	t.Helper()
	file := filepath.Join(t.TempDir(), "sluice.db")
	db, err := store.Open(t.Context(), cmp.Or(strings.TrimPrefix(env, "SLUICE_DB="), machine.Path(".git/sluice/sluice.db")))
	require.NoError(t, err)
	require.NoError(t, errors.Join(db.Snapshot(t.Context(), file), db.Close()))
	raw, err := sql.Open("sqlite", file)
	require.NoError(t, err)
	defer raw.Close()
	list := func(query string) []string {
		var joined sql.NullString
		require.NoError(t, raw.QueryRowContext(t.Context(), "SELECT string_agg(x, char(1) ORDER BY x) FROM ("+query+")").Scan(&joined))
		return strings.FieldsFunc(joined.String, func(r rune) bool { return r == 1 })
	}
	tables := map[string][]string{}
	for _, name := range list("SELECT name AS x FROM pragma_table_list WHERE type IN ('table', 'virtual') AND name NOT LIKE 'sqlite%' AND name NOT IN ('schema_versions', 'tallies', 'task_grams', 'session_grams')") {
		columns := list("SELECT 'quote(' || name || ')' AS x FROM pragma_table_info('" + name + "')")
		tables[name] = slices.DeleteFunc(list("SELECT "+strings.Join(columns, " || ")+" AS x FROM "+name), func(row string) bool { return strings.Contains(row, "store.restored") })
	}
	return tables
}

func TestPostgres_ABackupCrossesEnginesWhole(t *testing.T) {
	t.Parallel()
	database, err := pgtest.NewDatabase(startPostgres(t, "fsync=off").URL)
	require.NoError(t, err)
	p := newPlant(t)
	p.finish()
	p.Write("go.mod", "module m\n")
	p.Write("m.go", "package m\n\nfunc a() {}\n\nfunc b() { a() }\n")
	p.env = []string{"GOCACHE=" + t.TempDir()}
	for _, args := range []string{"index", "note add 连接池é --anchor m.go:a", "note verify 1", "token create ann --role read", "work create open Open", "work claim open --owner ann --path x"} {
		p.must(strings.Fields(args)...)
	}
	before := rowsOf(t, p, "")
	require.Greater(t, len(before), 25)

	there, back := filepath.Join(t.TempDir(), "there"), filepath.Join(t.TempDir(), "back")
	p.must("backup", there)
	p.env = []string{"SLUICE_DB=" + database}
	p.must("restore", there)
	assert.Equal(t, before, rowsOf(t, p, p.env[0]))
	assert.Contains(t, string(p.must("note", "search", "连接")), `"note_id":1`)
	p.must("backup", back)
	p.must("work", "create", "later", "Later")
	assert.Contains(t, string(p.must("restore", there, "--yes")), "postgres.replaced-")
	assert.Equal(t, before, rowsOf(t, p, p.env[0]))

	p.env = []string{"SLUICE_DB=" + filepath.Join(t.TempDir(), "other.db")}
	p.must("restore", back)
	assert.Equal(t, before, rowsOf(t, p, p.env[0]))
	assert.Contains(t, string(p.must("board", "list")), `"done":3`)
}

func TestPostgres_NextNeverGrantsOverlappingLeases(t *testing.T) {
	t.Parallel()
	database, err := pgtest.NewDatabase(startPostgres(t, "fsync=off").URL)
	require.NoError(t, err)
	db, err := store.Create(t.Context(), database)
	require.NoError(t, err)
	defer db.Close()
	repo, err := git.Open(t.Context(), gittest.New(t).Dir)
	require.NoError(t, err)
	service := work.NewService(db, repo, work.Caller{Name: "test"})
	const folders = 20
	var drafts []work.Draft
	for i := range 5 * folders { // neighbours in the queue overlap
		drafts = append(drafts, work.Draft{Spec: work.Spec{ID: fmt.Sprint("t", i), Title: "Task", Files: []string{fmt.Sprint("f", i/5, []string{"", "/**"}[i%2])}}})
	}
	_, err = service.Import(t.Context(), drafts, "")
	require.NoError(t, err)

	var claimers sync.WaitGroup
	var granted atomic.Int64
	for range 8 {
		claimers.Go(func() {
			for {
				if _, err := service.Claim(t.Context(), work.ClaimRequest{Owner: "ann", TTL: time.Hour, From: &work.Workplace{}}); err != nil {
					assert.ErrorIs(t, err, fault.NothingReady)
					return
				}
				granted.Add(1)
			}
		})
	}
	claimers.Wait()
	assert.EqualValues(t, folders, granted.Load())

	// A task that another transaction has locked is passed over, not waited for.
	_, err = service.Import(t.Context(), []work.Draft{{Spec: work.Spec{ID: "x", Title: "X"}}, {Spec: work.Spec{ID: "y", Title: "Y"}}}, "other")
	require.NoError(t, err)
	require.NoError(t, db.Contend(t.Context(), func(tx *store.Tx) error {
		for task := range tx.Queue("other") {
			claim, err := service.Claim(t.Context(), work.ClaimRequest{Board: "other", Owner: "ann", TTL: time.Hour, From: &work.Workplace{}})
			assert.Equal(t, []string{"x", "y"}, []string{task.ID, claim.ID})
			return err
		}
		return errors.New("the queue is empty")
	}))
}

func TestPostgres_AReadNeverMeetsAHalfRestoredStore(t *testing.T) {
	t.Parallel()
	database, err := pgtest.NewDatabase(startPostgres(t, "fsync=off").URL)
	require.NoError(t, err)
	db, err := store.Create(t.Context(), database)
	require.NoError(t, err)
	defer db.Close()
	require.NoError(t, db.Update(t.Context(), func(tx *store.Tx) error { return tx.AddEvent("test", "", "", struct{}{}) }))
	file := filepath.Join(t.TempDir(), "copy.db")
	require.NoError(t, db.Snapshot(t.Context(), file))

	replaced := make(chan error, 1)
	census, err := store.Read(t.Context(), db, func(tx *store.Tx) (store.Census, error) {
		go func() { replaced <- db.Replace(t.Context(), file, func() error { return nil }) }()
		until(t, "the restore has ended, or waits", func() bool {
			return len(replaced) > 0 || pgtest.Exec(database, `SELECT 1 / count(*) FROM pg_locks WHERE NOT granted`) == nil
		})
		return tx.Census()
	})
	require.NoError(t, errors.Join(err, <-replaced))
	assert.Equal(t, 1, census.Events)
}
