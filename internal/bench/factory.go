package main

import (
	"bytes"
	"fmt"
)

// The agents of the factory suite, which take no time.
const (
	instantImplementer = `echo done > $SLUICE_TASK.txt`
	instantReviewer    = `sluice report review --verdict PASS`
)

const factoryPolicy = `{
	"gates": [{"use": "approvals"}, {"use": "checks"}, {"use": "scope"}, {"use": "secrets"}, {"use": "protected-paths"}],
	"agents": {
		"dev": {"use": "command", "with": {"argv": ["sh", "-c", "` + instantImplementer + `"]}},
		"bot": {"use": "command", "with": {"argv": ["sh", "-c", "` + instantReviewer + `"]}}
	},
	"factory": {"pools": {"implement": ["dev"], "review": ["bot"]}}
}`

// plainScript does for each of $1 tasks, one after another, what a run does with git
// and agents. Its reviewer starts sluice too, but has no verdict to record.
const plainScript = `set -e
export GIT_AUTHOR_NAME=Bench GIT_AUTHOR_EMAIL=bench@example.com GIT_COMMITTER_NAME=Bench GIT_COMMITTER_EMAIL=bench@example.com
git config gc.auto 0
git worktree add -q -b run "$2/run"
for n in $(seq $1); do
	export SLUICE_TASK=t$n
	git worktree add -q -b $SLUICE_TASK "$2/task" run
	(cd "$2/task"; sh -c '` + instantImplementer + `'; git add -A; git commit -q -m $SLUICE_TASK)
	git worktree add -q --detach "$2/review" $SLUICE_TASK
	(cd "$2/review"; sh -c '"$0" version' "$3")
	git worktree remove --force "$2/review"
	git -C "$2/run" merge -q --no-ff --no-edit $SLUICE_TASK
	git worktree remove "$2/task"
	git branch -q -D $SLUICE_TASK
done`

// benchFactory times whole runs. Each task adds a file, so that a checkout grows with
// the run, for the script as well.
func benchFactory(l *lab) {
	figures := measure(3, plainRun(l, 100), factoryRun(l, 100))
	compare(target{3, 300}, figures[0], figures[1])
}

// benchLongRun takes several minutes, so it has one round and no warm-up but the shorter run.
func benchLongRun(l *lab) {
	short := measure(1, factoryRun(l, 100))[0]
	once := func(s subject) figure {
		result := s.run(0)
		return figure{s.name, result.wall, result.peakBytes}
	}
	long := once(factoryRun(l, 1000))
	compare(target{12, 300}, short, long)
	compare(target{3, 300}, once(plainRun(l, 1000)), long)
}

func plainRun(l *lab, tasks int) subject {
	return subject{fmt.Sprintf("a plain script, %d tasks", tasks), func(int) sample {
		return l.repository().run("sh", "-c", plainScript, "script", fmt.Sprint(tasks), l.folder().path, l.sluice)
	}}
}

func factoryRun(l *lab, tasks int) subject {
	return subject{fmt.Sprintf("run start, %d tasks", tasks), func(int) sample {
		repo := l.repository()
		repo.write(".sluice/policy.jsonc", []byte(factoryPolicy))
		repo.commit()
		repo.cli("init", "--yes")
		repo.importFileTasks(tasks)
		return repo.cli("run", "start", "--board", "default")
	}}
}

// importFileTasks adds tasks that each have a file of their own.
func (f folder) importFileTasks(tasks int, flags ...string) {
	var lines bytes.Buffer
	for n := 1; n <= tasks; n++ {
		fmt.Fprintf(&lines, `{"task_id": "t%d", "title": "Task", "allowed_files": ["t%[1]d.txt"]}`+"\n", n)
	}
	f.stdin = lines.Bytes()
	f.cli(append([]string{"work", "import", "-"}, flags...)...)
}
