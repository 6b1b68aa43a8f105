package main

import (
	"bufio"
	"fmt"
	"os"
	"path/filepath"
)

const workRounds = 41

// taskFile writes tasks that each have a file, and of which every second one
// depends on the one before.
func (l *lab) taskFile(tasks int) string {
	path := filepath.Join(l.dir, fmt.Sprintf("tasks-%d.jsonl", tasks))
	file := must(os.Create(path))
	lines := bufio.NewWriter(file)
	for i := range tasks {
		var dependency string
		if i%2 == 1 {
			dependency = fmt.Sprintf(`"t%d"`, i-1)
		}
		fmt.Fprintf(lines, `{"task_id":"t%d","title":"Task %[1]d","dependencies":[%s],"allowed_files":["src/f%[1]d.go"]}`+"\n", i, dependency)
	}
	check(lines.Flush())
	check(file.Close())
	return path
}

// hotCommands are those that agents run all the time, on a store of some size.
// Each round leaves two more leases live.
func (l *lab) hotCommands(tasks int) []subject {
	repo := l.repository()
	repo.cli("init")
	repo.cli("work", "import", l.taskFile(tasks))
	last := func(round int) int { return tasks - 2 - 2*round }
	label := func(command string) string { return fmt.Sprintf("%s, %d tasks", command, tasks) }
	return []subject{
		{label("claim"), func(round int) sample {
			return repo.cli("work", "claim", fmt.Sprint("t", last(round)), "--owner", "a")
		}},
		{label("claim --next"), func(int) sample { return repo.cli("work", "claim", "--next", "--owner", "b") }},
		{label("status"), func(round int) sample { return repo.cli("work", "status", fmt.Sprint("t", last(round))) }},
		{label("guard"), func(round int) sample {
			return repo.cli("guard", "--path", fmt.Sprintf("src/f%d.go", last(round)), "--owner", "a")
		}},
	}
}

func benchClaim(l *lab) {
	figures := measure(workRounds, append([]subject{l.floor()}, l.hotCommands(1000)...)...)
	compare(target{ratio: 2.5}, figures[0], figures[1:3]...)
	compare(target{ratio: 2}, figures[0], figures[3:]...)
}

func benchScale(l *lab) {
	small, large := l.hotCommands(1000), l.hotCommands(100_000)
	for i := range small {
		figures := measure(workRounds, small[i], large[i])
		compare(target{1.25, 40}, figures[0], figures[1])
	}

	repo := l.repository()
	importing := func(tasks int) subject {
		file := l.taskFile(tasks)
		return subject{fmt.Sprintf("import %d tasks", tasks), func(int) sample {
			db := filepath.Join(l.folder().path, "sluice.db")
			repo.cli("init", "--db", db)
			return repo.cli("work", "import", file, "--db", db)
		}}
	}
	figures := measure(3, importing(10_000), importing(100_000))
	compare(target{ratio: 12.5}, figures[0], figures[1]) // linear, give or take a quarter
}

func benchSubmit(l *lab) {
	repo := l.repository()
	repo.cli("init")
	repo.commit()
	figures := measure(21,
		l.bareLoad("gates", "approvals", "evaluate"),
		subject{"submit 500 lines, default policy", func(round int) sample {
			id := fmt.Sprint("t", round)
			repo.cli("work", "create", id, "Task", "--file", id)
			token := repo.cli("work", "claim", id, "--owner", "a").claimToken()
			for file := range 5 {
				repo.write(fmt.Sprintf("%s/file%d.go", id, file), sourceLines(100, round*5+file))
			}
			submitted := repo.cli("work", "transition", id, "--claim-token", token, "--to", "in_review")
			repo.cli("work", "approve", id, "--reviewer", "b", "--verdict", "PASS")
			repo.cli("work", "land", id)
			return submitted
		}},
	)
	compare(target{ratio: 2}, figures[0], figures[1])
}
