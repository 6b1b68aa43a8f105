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
