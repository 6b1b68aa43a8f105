package main

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/sluice/sluice/internal/pgtest"
)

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
			repo := l.repository()
			origin := repo.shareWith(must(pgtest.NewDatabase(server.URL)), sleepingPolicy)
			repo.importFileTasks(tasks)
			for range workers {
				defer repo.startWorker(origin, 1)()
			}
			return repo.cli("run", "start", "--board", "default", "--workers")
		}}
	}
	figures := measure(1, runOn(1), runOn(4))
	compare(target{ratio: 1 / 3.5}, figures[0], figures[1])
}

// shareWith sets a repository up for a team, and returns the folder of its remote.
func (f *folder) shareWith(database, policy string) (origin string) {
	f.env, origin = []string{"SLUICE_DB=" + database}, f.folder().path
	f.write(".sluice/policy.jsonc", []byte(policy))
	f.commit()
	f.run("git", "clone", "--quiet", "--bare", ".", origin)
	f.run("git", "remote", "add", "origin", origin)
	f.cli("init", "--yes")
	return origin
}

// startWorker starts one in a new clone, and returns once it is ready.
func (f folder) startWorker(origin string, concurrency int) (stop func()) {
	f.path = f.folder().path
	f.run("git", "clone", "--quiet", origin, ".")
	cmd := f.command(f.sluice, "worker", "--concurrency", fmt.Sprint(concurrency))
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
