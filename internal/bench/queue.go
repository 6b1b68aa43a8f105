package main

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"

	"github.com/sluice/sluice/host/sys/git"
	"github.com/sluice/sluice/host/work"
	"github.com/sluice/sluice/internal/pgtest"
	"github.com/sluice/sluice/store"
)

// bareClaim is the least that a queue on PostgreSQL can do, if its claims expire.
const bareClaim = `
	UPDATE sluice.tasks SET status = 'in_progress', owner = 'bench', expires_at = 1e15 WHERE seq = (
		SELECT seq FROM sluice.tasks WHERE status IN ('ready', 'in_progress') AND expires_at <= $1
		ORDER BY priority DESC, seq LIMIT 1 FOR UPDATE SKIP LOCKED)`

// teamSize is how many clients a suite has, each with a connection of its own.
const teamSize = 64

// claimer connects one client to a database.
type claimer func(database string) (claim, end func() error)

// benchPostgres has clients claim from one queue. It leaves out the start of a process and its
// git status, which happen on the clients' machines.
func benchPostgres(l *lab) {
	const rounds, each, tasks = 3, 25, 10_000
	ctx, server := context.Background(), must(pgtest.Start())
	defer server.Close()
	repo := must(git.Open(ctx, l.repository().path))
	costs := map[string]time.Duration{}
	claiming := func(name, original, change string, connect claimer) subject {
		return subject{name, func(int) sample {
			database := must(pgtest.CopyDatabase(server.URL, original))
			check(pgtest.Exec(database, change+"; CHECKPOINT"))
			result := timeClaims(server, database, connect, each)
			costs[name] = result.cpu / (teamSize * each)
			return result
		}}
	}
	bare := func(database string) (func() error, func() error) {
		conn := must(pgx.Connect(ctx, database))
		return func() error { _, err := conn.Exec(ctx, bareClaim, time.Now().UnixMilli()); return err }, func() error { return conn.Close(ctx) }
	}
	next := func(database string) (func() error, func() error) {
		db := must(store.Open(ctx, database))
		service, request := work.NewService(db, repo, work.Caller{Name: "bench"}), work.ClaimRequest{Owner: "bench", TTL: time.Hour, From: &work.Workplace{}}
		return func() error { _, err := service.Claim(ctx, request); return err }, db.Close
	}
	queue := func(claimed int, withFiles bool) string {
		return newStore(must(pgtest.NewDatabase(server.URL)), l.queue(repo, tasks, claimed, withFiles))
	}
	plain := queue(0, false)
	subjects := []subject{
		// It is spared the indexes that it does not read, and that only Sluice's claim needs.
		claiming("the bare statement", plain, "DROP INDEX sluice.tasks_ready, sluice.tasks_board_ready", bare),
		claiming("claim --next", plain, "", next),
		claiming("with a lease each", queue(0, true), "", next),
		claiming("the same, among 10,000 live claims and leases", queue(10_000, true), "", next),
	}
	// Each round has a new database and new connections, so there is nothing for a first one to warm.
	walls := make([][]time.Duration, len(subjects))
	for round := range rounds {
		for i, s := range subjects {
			walls[i] = append(walls[i], s.run(round).wall)
		}
	}
	rate := func(i int) float64 {
		return teamSize * each / slices.Sorted(slices.Values(walls[i]))[rounds/2].Seconds()
	}
	for i, goal := range []float64{0, 0.5, 0.3, 0.3} {
		fmt.Printf("  %-48s %6.0f a second, %4d µs of the server's processors each", subjects[i].name, rate(i), costs[subjects[i].name].Microseconds())
		if ratio := rate(i) / rate(0); i > 0 {
			fmt.Printf("  %5.2f×  target %.1f× or more: %s", ratio, goal, map[bool]string{true: "met", false: "MISSED"}[ratio >= goal])
		}
		fmt.Println()
	}
}

// timeClaims returns how long a team takes to make so many claims each.
func timeClaims(server *pgtest.Server, database string, connect claimer, each int) sample {
	var claims []func() error
	for range teamSize {
		claim, end := connect(database)
		defer end()    //nolint:errcheck // The server is about to go.
		check(claim()) // which prepares its statements
		claims = append(claims, claim)
	}
	var group errgroup.Group
	began, used := time.Now(), server.ProcessorTime()
	for _, claim := range claims {
		group.Go(func() (err error) {
			for i := 0; i < each && err == nil; i++ {
				err = claim()
			}
			return err
		})
	}
	check(group.Wait())
	return sample{wall: time.Since(began), cpu: server.ProcessorTime() - used}
}

// queue returns a new SQLite store, which is the quicker to fill, with so many ready tasks, behind so many that are claimed.
func (l *lab) queue(repo *git.Repo, ready, claimed int, withFiles bool) string {
	ctx, path := context.Background(), filepath.Join(l.folder().path, "queue.db")
	file := must(store.Create(ctx, path))
	drafts := make([]work.Draft, claimed+ready)
	for i := range drafts {
		drafts[i].ID, drafts[i].Title = fmt.Sprint("q", i), "Task"
		if withFiles {
			drafts[i].Files = []string{fmt.Sprintf("pkg%d/new%d.go", i%10, i)}
		}
	}
	service := work.NewService(file, repo, work.Caller{Name: "bench"})
	must(service.Import(ctx, drafts, ""))
	check(file.Update(ctx, func(tx *store.Tx) error {
		for _, draft := range drafts[:claimed] {
			must(service.Assign(tx, draft.ID, "bench", time.Hour))
		}
		return nil
	}))
	check(file.Close())
	return path
}

// newStore gives a PostgreSQL store the contents of a file, and returns its address.
func newStore(database, path string) string {
	ctx := context.Background()
	db := must(store.Create(ctx, database))
	defer db.Close()
	check(db.Replace(ctx, path, func() error { return nil }))
	check(pgtest.Exec(database, fmt.Sprintf("ANALYZE %s.tasks, %[1]s.leases", db.Schema())))
	return database
}
