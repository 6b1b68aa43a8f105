package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"

	"github.com/sluice/sluice/host/sys/git"
	"github.com/sluice/sluice/host/work"
	"github.com/sluice/sluice/internal/pgtest"
	"github.com/sluice/sluice/store"
)

// bareClaim is the least that a queue on PostgreSQL can do.
const bareClaim = `
	UPDATE sluice.tasks SET status = 'in_progress', owner = 'bench', expires_at = 1e15 WHERE seq = (
		SELECT seq FROM sluice.tasks WHERE status IN ('ready', 'in_progress') AND expires_at <= $1
		ORDER BY priority DESC, seq LIMIT 1 FOR UPDATE SKIP LOCKED)`

// benchPostgres has clients, each with a connection of its own, claim from one queue. It leaves
// out the start of a process and its git status, which happen on the clients' machines.
func benchPostgres(l *lab) {
	const clients, each = 64, 25
	ctx, server := context.Background(), must(pgtest.Start())
	defer server.Close()
	repo := must(git.Open(ctx, l.repository().path))
	claiming := func(name string, withFiles bool, connect func(database string) (claim func() error, end func() error)) subject {
		return subject{fmt.Sprintf("%s, %d claims by %d clients", name, clients*each, clients), func(int) sample {
			database := queueOf(server, repo, 10_000, withFiles)
			var group errgroup.Group
			var claims []func() error
			for range clients {
				claim, end := connect(database)
				defer end()    //nolint:errcheck // The server is about to go.
				check(claim()) // which prepares its statements
				claims = append(claims, claim)
			}
			began := time.Now()
			for _, claim := range claims {
				group.Go(func() (err error) {
					for i := 0; i < each && err == nil; i++ {
						err = claim()
					}
					return err
				})
			}
			check(group.Wait())
			return sample{wall: time.Since(began)}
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
	figures := measure(3, claiming("the bare statement", false, bare), claiming("claim --next", false, next), claiming("with a lease each", true, next))
	compare(target{ratio: 2}, figures[0], figures[1:]...)
}

// queueOf returns a new database with so many ready tasks.
func queueOf(server *pgtest.Server, repo *git.Repo, tasks int, withFiles bool) string {
	ctx, database := context.Background(), must(pgtest.NewDatabase(server.URL))
	db := must(store.Create(ctx, database))
	defer db.Close()
	drafts := make([]work.Draft, tasks)
	for i := range drafts {
		drafts[i].ID, drafts[i].Title = fmt.Sprint("t", i), "Task"
		if withFiles {
			drafts[i].Files = []string{fmt.Sprint("file", i, ".go")}
		}
	}
	must(work.NewService(db, repo, work.Caller{Name: "bench"}).Import(ctx, drafts, ""))
	check(pgtest.Exec(database, "ANALYZE"))
	return database
}

const sleepingPolicy = `{
	"remote": "origin",
	"gates": [{"use": "scope"}],
	"agents": {"dev": {"use": "command", "with": {"argv": ["sh", "-c", "sleep 5; ` + instantImplementer + `"]}}},
	"factory": {"pools": {"implement": ["dev"]}, "max_parallel": 8}
}`

// benchWorkers times a run on workers that each take one turn at a time.
func benchWorkers(l *lab) {
	const tasks = 16
	server := must(pgtest.Start())
	defer server.Close()
	runOn := func(workers int) subject {
		return subject{fmt.Sprintf("%d tasks of 5 s on %d of them", tasks, workers), func(int) sample {
			repo, origin := l.repository(), l.folder().path
			repo.env = []string{"SLUICE_DB=" + must(pgtest.NewDatabase(server.URL))}
			repo.write(".sluice/policy.jsonc", []byte(sleepingPolicy))
			repo.commit()
			repo.run("git", "clone", "--quiet", "--bare", ".", origin)
			repo.run("git", "remote", "add", "origin", origin)
			repo.cli("init", "--yes")
			repo.importFileTasks(tasks)
			for range workers {
				clone := l.folder()
				clone.env = repo.env
				clone.run("git", "clone", "--quiet", origin, ".")
				defer clone.startWorker()()
			}
			return repo.cli("run", "start", "--board", "default", "--workers")
		}}
	}
	figures := measure(1, runOn(1), runOn(4))
	compare(target{ratio: 1 / 3.5}, figures[0], figures[1])
}

// startWorker returns once it is ready.
func (f folder) startWorker() (stop func()) {
	cmd := f.command(f.sluice, "worker", "--concurrency", "1")
	log := bufio.NewScanner(must(cmd.StderrPipe()))
	check(cmd.Start())
	for log.Scan() && !strings.Contains(log.Text(), `"ready"`) {
		continue
	}
	go func() {
		for log.Scan() {
			continue
		}
	}()
	return func() { check(errors.Join(cmd.Process.Signal(os.Interrupt), cmd.Wait())) }
}
