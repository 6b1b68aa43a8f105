package main

import (
	"context"
	"fmt"
	"math"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/host/sys/git"
	"github.com/sluice/sluice/host/work"
	"github.com/sluice/sluice/internal/pgtest"
	"github.com/sluice/sluice/store"
)

// The agents of talkingPolicy print a line each second, until they are stopped.
const talkingPolicy = `{
	"remote": "origin",
	"gates": [{"use": "scope"}],
	"agents": {"dev": {"use": "command", "ceiling_usd": 1, "with": {"argv": ["sh", "-c", "while echo working; do sleep 1; done"]}}},
	"factory": {"pools": {"implement": ["dev"]}, "max_parallel": 32, "budget_usd": 100}
}`

// benchCapacity raises the load on one store until it gives no more, and then tries two ways past that.
func benchCapacity(l *lab) {
	const workers, turns, stores, tasks, claimed = 4, 32, 4, 12_000, 1000
	ctx, server := context.Background(), must(pgtest.Start())
	defer server.Close()
	home := l.repository()
	repo := must(git.Open(ctx, home.path))
	database := newStore(must(pgtest.NewDatabase(server.URL)), l.queue(repo, tasks, claimed, true))
	others, small := make([]string, stores), l.queue(repo, tasks/stores, claimed/stores, true)
	for i := range others {
		others[i] = newStore(fmt.Sprint(database, "&search_path=other", i), small)
	}

	origin := home.shareWith(database, talkingPolicy)
	home.importFileTasks(turns, "--board", "agents")
	for range workers {
		defer home.startWorker(origin, turns/workers)()
	}
	home.cli("run", "start", "--board", "agents", "--workers", "--detach")
	g := gauge{server, must(pgx.Connect(ctx, database))}
	defer g.conn.Close(ctx)
	for deadline := time.Now().Add(2 * time.Minute); g.ask(`SELECT count(DISTINCT attempt_id) FROM sluice.transcripts`) < turns; time.Sleep(200 * time.Millisecond) {
		if time.Now().After(deadline) {
			check(fmt.Errorf("not all of the %d agents have started: %s", turns, home.cli("status").stdout))
		}
	}

	fmt.Printf("  %d clients, beside %d agents on %d workers\n", teamSize, turns, workers)
	fmt.Printf("  %-28s %8s %9s %9s %8s %7s %8s %8s %7s %11s\n", "writes asked for", "writes/s", "median", "99th", "lines/s", "locked", "waiting", "syncing", "server", "connections")
	team := newTeam(repo, database)
	for _, rate := range []float64{50, 100, 200, 400, 800} {
		g.report(fmt.Sprint(rate, " a second"), team, rate)
	}
	g.report("without pause", team, math.Inf(1))
	g.set("synchronous_commit", "off")
	g.report("with synchronous_commit off", team, math.Inf(1))
	g.set("synchronous_commit", "on")
	team.close()
	team = newTeam(repo, others...)
	defer team.close()
	g.report(fmt.Sprintf("over %d other schemas", stores), team, math.Inf(1))
}

// client takes one task after another through four writes. Its submission is only the store's part of one.
type client struct {
	db      *store.DB
	service *work.Service
	writes  int
	claim   work.Claim
}

func (c *client) write(ctx context.Context) {
	proof := work.Proof{Ref: work.Ref{ID: c.claim.ID}, Token: c.claim.Token}
	switch c.writes++; c.writes % 4 {
	case 1:
		c.claim = must(c.service.Claim(ctx, work.ClaimRequest{Board: work.DefaultBoard, Owner: "bench", TTL: time.Hour, From: &work.Workplace{}}))
	case 2:
		must(c.service.Lease(ctx, proof, []string{"docs/" + proof.ID + ".md"}, 0))
	case 3:
		must(c.service.Renew(ctx, proof, time.Hour))
	default:
		check(c.db.Update(ctx, func(tx *store.Tx) error {
			task := must(work.Authorize(tx, proof))
			return work.EnterReview(tx, &task, store.Submission{Task: task.ID}, task.Files)
		}))
	}
}

type team []*client

// newTeam shares its clients among some stores.
func newTeam(repo *git.Repo, databases ...string) (t team) {
	for i := range teamSize {
		db := must(store.Open(context.Background(), databases[i%len(databases)]))
		c := &client{db: db, service: work.NewService(db, repo, work.Caller{Name: "bench"})}
		for range 4 + i%4 { // which prepares its statements, and puts the clients out of step
			c.write(context.Background())
		}
		t = append(t, c)
	}
	return t
}

func (t team) close() {
	for _, c := range t {
		check(c.db.Close())
	}
}

// load asks for so many writes a second, evenly spaced, and returns how long each took, in order.
func (t team) load(rate float64, period time.Duration) []time.Duration {
	var clients sync.WaitGroup
	times, began, gap := make([][]time.Duration, len(t)), time.Now(), time.Duration(float64(time.Second)/rate)
	for i, c := range t {
		clients.Go(func() {
			for due := time.Duration(i) * gap; max(due, time.Since(began)) < period; due += time.Duration(len(t)) * gap {
				time.Sleep(due - time.Since(began))
				start := time.Now()
				c.write(context.Background())
				times[i] = append(times[i], time.Since(start))
			}
		})
	}
	clients.Wait()
	return slices.Sorted(slices.Values(slices.Concat(times...)))
}

// gauge watches a server.
type gauge struct {
	server *pgtest.Server
	conn   *pgx.Conn
}

func (g gauge) ask(query string) (answer float64) {
	check(g.conn.QueryRow(context.Background(), query).Scan(&answer))
	return answer
}

func (g gauge) set(name, value string) {
	check(pgtest.Exec(g.server.URL, "ALTER SYSTEM SET "+name+" = "+value))
	check(pgtest.Exec(g.server.URL, "SELECT pg_reload_conf()"))
}

// lookAround tells whether any writer has its turn, how many wait for theirs, and whether the log is being synced.
const lookAround = `
	SELECT (count(*) FILTER (WHERE granted) > 0)::int, count(*) FILTER (WHERE NOT granted),
		(SELECT (count(*) > 0)::int FROM pg_stat_activity WHERE wait_event ILIKE 'WALSync')
	FROM pg_locks WHERE locktype = 'advisory' AND objid = 1`

// report prints a row for one load. Its shares are of the time, and the server's is of all processors.
func (g gauge) report(name string, t team, rate float64) {
	const period, countLines = 5 * time.Second, `SELECT count(*) FROM sluice.transcripts`
	lines, used, began := g.ask(countLines), g.server.ProcessorTime(), time.Now()
	done := make(chan []time.Duration, 1)
	go func() { done <- t.load(rate, period) }()
	var looks, locked, waiting, syncing float64
	for ; len(done) == 0; looks++ {
		var l, w, s float64
		check(g.conn.QueryRow(context.Background(), lookAround).Scan(&l, &w, &s))
		locked, waiting, syncing = locked+l, waiting+w, syncing+s
		time.Sleep(23 * time.Millisecond) // which is in step with no rate
	}
	times, seconds := <-done, time.Since(began).Seconds()
	busy := (g.server.ProcessorTime() - used).Seconds() / seconds / float64(runtime.NumCPU())
	fmt.Printf("  %-28s %8.0f %6.1f ms %6.1f ms %8.0f %6.0f%% %8.1f %7.0f%% %6.0f%% %11.0f\n", name, float64(len(times))/seconds,
		times[len(times)/2].Seconds()*1000, times[len(times)*99/100].Seconds()*1000, (g.ask(countLines)-lines)/seconds,
		100*locked/looks, waiting/looks, 100*syncing/looks, 100*busy, g.ask(`SELECT count(*) FROM pg_stat_activity WHERE backend_type = 'client backend'`))
}
