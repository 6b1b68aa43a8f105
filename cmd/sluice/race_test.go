package main

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/host/work"
	"github.com/sluice/sluice/internal/gittest"
)

func TestRaceForOneTask(t *testing.T) {
	p := newProject(t)
	p.must(nil, "work", "create", "a", "Only one", "--file", "src")
	results := p.race(32, func(int) []string { return []string{"work", "claim", "a", "--owner", "alice"} })
	require.Len(t, results[""], 1, results)
	require.Len(t, results["claimed"], 31, results)
	for _, loser := range results["claimed"] {
		assert.Equal(t, 3, loser.status)
	}

	var winner work.Claim
	require.NoError(t, json.Unmarshal([]byte(results[""][0].stdout), &winner))
	p.must(&winner, "work", "renew", "a", "--claim-token", string(winner.Token))
	assert.Equal(t, 1, winner.Attempt)
	assert.Equal(t, 1, p.number(`SELECT count(*) FROM events WHERE kind = 'task.claimed'`))
}

func TestRaceForOnePath(t *testing.T) {
	p := newProject(t)
	spellings := []string{"src", "src/a.go", "SRC/A.go", "src/**/*.go", `.\src\a.go`, p.Path("src/a.go")}
	p.must(nil, "work", "import", p.taskFile(12, `{"task_id":"t#","title":"Task"}`))
	results := p.race(12, func(i int) []string {
		return []string{"work", "claim", fmt.Sprint("t", i), "--owner", "alice", "--path", fmt.Sprint("own", i), "--path", spellings[i%len(spellings)]}
	})
	assert.Len(t, results[""], 1, results)
	assert.Len(t, results["leased"], 11, results)
	assert.Equal(t, 2, p.number(`SELECT count(*) FROM leases`))
}

func TestRaceThroughTheQueue(t *testing.T) {
	const tasks, workers = 200, 32
	p := newProject(t)
	p.must(nil, "work", "import", p.taskFile(tasks, `{"task_id":"t#","title":"Task","allowed_files":["f#.go"]}`))

	var claimed [workers][]string
	together(workers, func(i int) {
		for range tasks + 1 {
			r := p.run("work", "claim", "--next", "--owner", fmt.Sprint("w", i))
			assert.NotContains(t, r.stdout+r.stderr, "database is locked")
			if r.status != 0 {
				assert.Equal(t, "nothing_ready", r.errorCode())
				return
			}
			var claim work.Claim
			assert.NoError(t, json.Unmarshal([]byte(r.stdout), &claim))
			claimed[i] = append(claimed[i], claim.ID+" "+claim.Owner)
		}
	})

	var all []work.Task
	p.must(&all, "work", "list", "--status", "in_progress")
	require.Len(t, all, tasks)
	var told, stored []string
	for _, ids := range claimed {
		told = append(told, ids...)
	}
	for _, task := range all {
		stored = append(stored, task.ID+" "+task.Owner)
		assert.Equal(t, 1, task.Attempt)
	}
	assert.ElementsMatch(t, stored, told)
}

func TestRaceOfApprovalsCompletesOnce(t *testing.T) {
	p := newProject(t)
	p.enforce(`{"gates": [{"use": "approvals", "with": {"min": 2}}]}`)
	claim := p.startTask("a", "First")
	p.must(nil, "work", "create", "b", "Second", "--depends", "a")

	submissions := p.race(3, func(int) []string { return submitArgs(claim) })
	require.Len(t, submissions[""], 1, submissions)
	require.Len(t, submissions["invalid_token"], 2, submissions)
	assert.Equal(t, "own_review", p.run(passArgs("a", "Alice")...).errorCode())

	approvals := p.race(6, func(i int) []string { return passArgs("a", fmt.Sprint("reviewer", i)) })
	require.Len(t, approvals[""], 2, approvals)
	require.Len(t, approvals["wrong_status"], 4, approvals)
	var statuses []work.Status
	for _, r := range approvals[""] {
		var task work.Task
		require.NoError(t, json.Unmarshal([]byte(r.stdout), &task))
		statuses = append(statuses, task.Status)
	}
	assert.ElementsMatch(t, []work.Status{work.InReview, work.Done}, statuses)
	assert.Equal(t, 2, p.number(`SELECT count(*) FROM reviews`))
	for _, kind := range []string{"task.submitted", "task.completed", "task.unlocked"} {
		assert.Equal(t, 1, p.number(`SELECT count(*) FROM events WHERE kind = '`+kind+`'`), kind)
	}
}

func TestRaceToInit(t *testing.T) {
	p := &project{gittest.New(t), t, environment(t, t.TempDir())}
	results := p.race(8, func(int) []string { return []string{"init"} })
	require.Len(t, results[""], 8, results)
	assert.Equal(t, 1, p.number(`SELECT count(*) FROM policies`))
	assert.Equal(t, 1, p.number(`SELECT count(*) FROM events WHERE kind = 'board.created'`))
	assert.Equal(t, "?? .sluice/policy.jsonc", p.Git("status", "--porcelain", "--untracked-files=all"))
}
