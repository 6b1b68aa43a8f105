//go:build e2e && linux

package e2e

import (
	"context"
	"fmt"
	"net/url"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/host/factory/run"
	"github.com/sluice/sluice/host/work"
	"github.com/sluice/sluice/internal/gittest"
	"github.com/sluice/sluice/internal/pgtest"
	"github.com/sluice/sluice/store"
)

func withParameter(address, name, value string) string {
	return address + "&" + name + "=" + strings.ReplaceAll(url.QueryEscape(value), "+", "%20")
}

func asRole(address, role string) string { return strings.Replace(address, "postgres@", role+"@", 1) }

func TestPostgres_SearchPathChoosesTheSchema(t *testing.T) {
	database, err := pgtest.NewDatabase(startPostgres(t, "fsync=off").URL)
	require.NoError(t, err)
	require.NoError(t, pgtest.Exec(database, `CREATE ROLE app LOGIN; CREATE SCHEMA app AUTHORIZATION app; CREATE SCHEMA common;
		CREATE ROLE fixed LOGIN; CREATE SCHEMA theirs AUTHORIZATION fixed; ALTER ROLE fixed SET search_path = theirs;
		CREATE ROLE bare LOGIN; CREATE SCHEMA sluice AUTHORIZATION bare`))
	path := func(value string) string { return withParameter(database, "search_path", value) }
	for _, c := range []struct{ address, options, schema, problem string }{
		{address: asRole(database, "bare"), schema: "sluice"},
		{address: path(`"$user", public`), schema: "sluice"},
		{address: path("Shop"), schema: "shop"},
		{address: path(`"Shop"`), schema: "Shop"},
		{address: path(`pg_catalog, new , public`), schema: "new"},
		{address: path(`"$user",shop,common`), schema: "shop"},
		{address: path(`"a, ""b"" TEXT's \ 100%"`), schema: `a, "b" TEXT's \ 100%`},
		{address: path("public"), schema: "public"},
		{address: withParameter(database, "options", "-c search_path=optional"), schema: "optional"},
		{address: database, options: "--search_path=ambient", schema: "ambient"},
		{address: path("shop"), options: "-c search_path=ambient", schema: "shop"},
		{address: asRole(path(`"$user",public`), "app"), schema: "app"},
		{address: asRole(database, "fixed"), schema: "theirs"},
		{address: path("missing,common"), problem: "does not exist"},
		{address: asRole(path("missing"), "app"), problem: "may not create"},
		{address: asRole(path("shop"), "app"), problem: "permission denied"},
	} {
		t.Setenv("PGOPTIONS", c.options)
		db, err := store.Create(t.Context(), c.address)
		if c.problem != "" {
			assert.ErrorContains(t, err, c.problem, c.address)
			continue
		}
		require.NoError(t, err, c.address)
		assert.Equal(t, c.schema, db.Schema(), c.address)

		t.Setenv("PGOPTIONS", "") // as for an agent
		again, err := store.Open(t.Context(), db.Address())
		require.NoError(t, err, db.Address())
		assert.Equal(t, c.schema, again.Schema(), db.Address())
		require.NoError(t, again.Close())
		require.NoError(t, db.Close())
	}
}

func TestPostgres_StoresOfOneDatabaseShareNoLock(t *testing.T) {
	t.Parallel()
	database, err := pgtest.NewDatabase(startPostgres(t, "fsync=off").URL)
	require.NoError(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	// hold calls next while it has every kind of lock that a store takes.
	hold := func(address string, next func() error) error {
		db, err := store.Create(ctx, address)
		require.NoError(t, err)
		defer db.Close()
		held, err := store.Read(ctx, db, func(tx *store.Tx) (bool, error) { return tx.Locked("leader") })
		require.NoError(t, err)
		assert.False(t, held)
		lock, err := db.Lock(ctx, "leader")
		require.NoError(t, err)
		defer lock.Release()
		return db.Contend(ctx, func(tx *store.Tx) error {
			_, err := tx.LockNear([]string{""})
			require.NoError(t, err)
			require.NoError(t, tx.AddEvent("test", "", "", struct{}{}))
			return next()
		})
	}
	other := withParameter(database, "search_path", "other")
	require.NoError(t, hold(database, func() error {
		db, err := store.Create(ctx, other)
		require.NoError(t, err)
		defer db.Close()
		require.NoError(t, db.Update(ctx, func(*store.Tx) error { return nil }))
		return hold(other, func() error { return nil })
	}))
}

func (p *plant) tasks() (ids []string) {
	for _, task := range printed[[]work.Task](p, "work", "list") {
		ids = append(ids, task.ID)
	}
	return ids
}

// Each project has only a schema that an administrator made, and the same names for all that is in it.
func TestPostgres_TwoProjectsWorkSideBySide(t *testing.T) {
	t.Parallel()
	shop, blog := newFirm(t, workersPolicy, workersAgent), newFirm(t, workersPolicy, workersAgent)
	database, err := pgtest.NewDatabase(shop.postgres.URL)
	require.NoError(t, err)
	require.NoError(t, pgtest.Exec(database, `CREATE ROLE app LOGIN; CREATE SCHEMA shop AUTHORIZATION app; CREATE SCHEMA "The Blog" AUTHORIZATION app`))
	shop.env[0] = "SLUICE_DB=" + withParameter(asRole(database, "app"), "search_path", "shop")
	blog.env[0] = "SLUICE_DB=" + asRole(database, "app")
	blog.env = append(blog.env, `PGOPTIONS=-c search_path="The\ Blog",public`)
	for i, f := range []*firm{shop, blog} {
		f.must("init", "--yes")
		f.importTasks(2 + i)
		f.must("board", "publish", "default")
		worker := f.machine().worker("one")
		until(t, "each project has a leader", worker.leads)
	}
	for _, f := range []*firm{shop, blog} {
		assert.Equal(t, run.Succeeded, printed[run.Run](f.plant, "run", "start", "--board", "default", "--workers").Status)
	}

	file := filepath.Join(t.TempDir(), "backup")
	shop.must("backup", file)
	shop.must("work", "create", "later", "Later")
	shop.must("restore", file, "--yes")
	assert.Equal(t, []string{"t0", "t1"}, shop.tasks())
	assert.Equal(t, []string{"t0", "t1", "t2"}, blog.tasks())

	grants := regexp.MustCompile("(?s)```sql\n(CREATE ROLE shop_visitor.*?)```").FindStringSubmatch(textOf(t, "../docs/guides/teams.md"))[1]
	require.NoError(t, pgtest.Exec(database, grants))
	public := &plant{&gittest.Repo{Dir: t.TempDir()}, t, shop.program, t.TempDir(), []string{"SLUICE_DB=" + withParameter(asRole(database, "shop_visitor"), "search_path", "shop")}}
	_, address := public.server("--profile", "public")
	_, body := fetch(t, address+"/api/boards/default")
	assert.Equal(t, 2, strings.Count(body, "task_id"), body)
	require.NoError(t, pgtest.Exec(database, `GRANT SELECT ON shop.notes TO shop_visitor`))
	assert.Contains(t, public.refusal("serve", "--profile", "public"), "more than the published boards")
}

func (p *plant) refusal(args ...string) string {
	p.t.Helper()
	out, err := p.command(args...).Output()
	require.Error(p.t, err, "%q: %s", args, out)
	return string(out)
}

func TestPostgres_AStoreThatIgnoredSearchPathGoesToItsOwnProject(t *testing.T) {
	t.Parallel()
	for _, worked := range []bool{false, true} {
		shop := newFirm(t, `{"gates": []}`, "")
		shop.must("work", "create", "kept", "Kept")
		if worked {
			shop.must("work", "claim", "kept", "--owner", "ann")
		}
		// The first release left the same, but for this comment.
		require.NoError(t, pgtest.Exec(shop.database, `COMMENT ON TABLE sluice.schema_versions IS NULL`))
		under := func(p *plant, schema string) *plant {
			p.env = []string{"SLUICE_DB=" + withParameter(shop.database, "search_path", schema)}
			return p
		}
		stranger := func(schema string) *plant {
			p := &plant{gittest.New(t), t, shop.program, t.TempDir(), nil}
			p.Commit(fmt.Sprint("Start the ", schema))
			return under(p, schema)
		}

		blog := stranger("blog")
		assert.Contains(t, blog.refusal("work", "list"), "not_initialized")
		blog.must("init", "--yes")
		assert.Empty(t, blog.tasks())
		copycat := stranger("copycat")
		copycat.Write(".sluice/policy.jsonc", `{"gates": []}`)
		assert.Contains(t, copycat.refusal("init", "--yes"), "may be this repository's")

		assert.Equal(t, []string{"kept"}, under(shop.plant, "shop").tasks())
		clone := shop.machine()
		clone.must("init", "--yes")
		assert.Equal(t, []string{"kept"}, clone.tasks())
		copycat.must("init", "--yes")
		assert.Empty(t, copycat.tasks())

		// Two projects that were sharing it are told how to part.
		assert.Contains(t, under(shop.plant, "twin").refusal("work", "list"), "uses too")
		file := filepath.Join(t.TempDir(), "backup")
		under(shop.plant, "sluice").must("backup", file)
		under(shop.plant, "twin").must("restore", file)
		shop.must("work", "create", "apart", "Apart")
		assert.Equal(t, []string{"kept"}, clone.tasks())

		shop.env = []string{"SLUICE_DB=" + shop.database}
		assert.Equal(t, []string{"kept"}, shop.tasks())
		blog.env = shop.env
		assert.Contains(t, blog.refusal("work", "list"), "belongs to the project")
	}
}
