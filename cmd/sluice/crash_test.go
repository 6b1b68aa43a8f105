//go:build unix

package main

import (
	"crypto/sha256"
	"database/sql"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/soak"
)

// victim is a kind of command to kill. Each round works on tasks of its own,
// named after the id.
type victim struct {
	name    string
	kills   int
	prepare func(id string) (args []string)
	// effects are SQL conditions, with # for the id. They come true together.
	effects []string
}

func victims(p *project) []victim {
	is := func(id, status string) string {
		return `EXISTS (SELECT 1 FROM tasks WHERE id = '` + id + `' AND status = '` + status + `')`
	}
	has := func(table, id, condition string) string {
		return `EXISTS (SELECT 1 FROM ` + table + ` WHERE task_id = '` + id + `' AND ` + condition + `)`
	}
	logged := func(id, kind string) string { return has("events", id, `kind = '`+kind+`'`) }
	file := func(id string, n int, lines string) string { return p.taskFile(n, strings.ReplaceAll(lines, "@", id)) }
	return []victim{
		{"create", soak.Rounds(10, 45), func(id string) []string {
			return []string{"work", "create", id, "Task", "--depends", "root"}
		}, []string{is("#", "backlog"), has("dependencies", "#", "true"), logged("#", "task.created")}},

		{"import", soak.Rounds(10, 45), func(id string) []string {
			return []string{"work", "import", file(id, 100, `{"task_id":"@-#","title":"Task","dependencies":["root"]}`), "--board", id}
		}, []string{
			`EXISTS (SELECT 1 FROM boards WHERE id = '#')`, is("#-0", "backlog"), is("#-99", "backlog"),
			has("dependencies", "#-99", "true"), logged("#-99", "task.created"),
		}},

		{"claim", soak.Rounds(10, 45), func(id string) []string {
			p.must(nil, "work", "create", id, "Task", "--file", id+"/a", "--file", id+"/b")
			return []string{"work", "claim", id, "--owner", "alice"}
		}, []string{is("#", "in_progress"), has("leases", "#", `path = '#/a'`), has("leases", "#", `path = '#/b'`), logged("#", "task.claimed")}},

		{"decompose", soak.Rounds(10, 45), func(id string) []string {
			p.must(nil, "work", "import", file(id, 1, `{"task_id":"@","title":"Task"}`+"\n"+`{"task_id":"@-next","title":"Task","dependencies":["@"]}`))
			return []string{"work", "decompose", id, "--parts", file(id, 30, `{"task_id":"@-#","title":"Part"}`)}
		}, []string{
			is("#", "cancelled"), is("#-0", "ready"), is("#-29", "ready"), logged("#", "task.decomposed"),
			has("dependencies", "#-next", `depends_on = '#-29'`), "NOT " + has("dependencies", "#-next", `depends_on = '#'`),
		}},

		{"submit", soak.Rounds(5, 10), func(id string) []string {
			return submitArgs(p.startTask(id, "Task"))
		}, []string{is("#", "in_review"), has("submissions", "#", "true"), has("evaluations", "#", "true"), logged("#", "task.submitted")}},

		{"approve", soak.Rounds(5, 10), func(id string) []string {
			p.must(nil, submitArgs(p.startTask(id, "Task"))...)
			p.must(nil, "work", "create", id+"-next", "Task", "--depends", id)
			return passArgs(id, "bob")
		}, []string{
			is("#", "done"), is("#-next", "ready"), "NOT " + has("leases", "#", "true"), logged("#", "task.completed"),
			has("submissions", "#", `completion > 0 AND id IN (SELECT submission_id FROM reviews)`),
		}},
	}
}

// tookEffect fails the test if only some of the effects are there.
func (v victim) tookEffect(p *project, id string) bool {
	p.t.Helper()
	present := p.number(`SELECT (` + strings.ReplaceAll(strings.Join(v.effects, ") + ("), "#", id) + `)`)
	require.Contains(p.t, []int{0, len(v.effects)}, present, "%s is half done", id)
	return present > 0
}

// runUntil kills a command after the delay, unless it has succeeded by then.
func (p *project) runUntil(delay time.Duration, args []string) (killed bool, took time.Duration) {
	p.t.Helper()
	var output strings.Builder
	cmd := p.command(args...)
	cmd.Stdout, cmd.Stderr = &output, &output
	require.NoError(p.t, cmd.Start())
	started := time.Now()
	defer time.AfterFunc(delay, func() { _ = cmd.Process.Kill() }).Stop()
	err := cmd.Wait()
	if cmd.ProcessState.Exited() {
		require.NoError(p.t, err, "%v: %s", args, &output)
	}
	return !cmd.ProcessState.Exited(), time.Since(started)
}

func (p *project) requireIntact() {
	p.t.Helper()
	require.Equal(p.t, 1, p.number(`SELECT group_concat(integrity_check) = 'ok' FROM pragma_integrity_check`))
	require.Zero(p.t, p.number(`SELECT count(*) FROM pragma_foreign_key_check`))
}

func TestCrashLosesNothingAndLeavesNothingHalfDone(t *testing.T) {
	p := newProject(t)
	p.must(nil, "work", "create", "root", "Root")
	random := rand.New(rand.NewPCG(9, 9))
	var recheck []func()
	var kills, withStoreOpen, afterCommit int

	for _, v := range victims(p) {
		// The first round runs to its end, to learn how long one takes.
		delay, usual := time.Hour, time.Duration(0)
		for round, landed := 0, 0; landed < v.kills; round++ {
			require.Less(t, round, 20*v.kills, "the kills miss")
			id := fmt.Sprint(v.name, round)
			args := v.prepare(id)
			killed, took := p.runUntil(delay, args)
			// The last process to close the store removes its write-ahead log.
			_, errLog := os.Stat(p.storePath() + "-wal")
			done := v.tookEffect(p, id)
			if killed {
				landed, kills, usual = landed+1, kills+1, usual+usual/20
				if errLog == nil {
					withStoreOpen++
				}
				if done {
					afterCommit++
				} else if landed%5 == 0 {
					p.must(nil, args...) // whatever it left behind is not in the way
					done = true
				}
			} else {
				done, usual = true, took
			}
			recheck = append(recheck, func() { require.Equal(t, done, v.tookEffect(p, id), id) })
			// The first third of a run is only the start of a process.
			delay = usual/3 + time.Duration(random.Float64()*float64(usual)*2/3)
		}
		p.requireIntact()
	}

	for _, check := range recheck {
		check()
	}
	p.Git("fsck", "--strict", "--no-dangling")
	t.Logf("%d kills in %d rounds: %d with the store open, %d after the commit", kills, len(recheck), withStoreOpen, afterCommit)
	assert.Equal(t, soak.Rounds(50, 200), kills)
	assert.Positive(t, withStoreOpen)
	if soak.On { // fewer kills may miss either moment by chance
		assert.Positive(t, afterCommit)
		assert.GreaterOrEqual(t, withStoreOpen-afterCommit, 20, "kills between opening the store and committing")
	}
}

func TestFullDiskChangesNothing(t *testing.T) {
	p := newProject(t)
	p.must(nil, "work", "create", "kept", "Kept")
	tasks := p.taskFile(3000, `{"task_id":"t#","title":"Task"}`)
	shell, err := exec.LookPath("sh")
	require.NoError(t, err)

	// No file may grow past so many blocks: too few to open the store, or to commit.
	for _, blocks := range []string{"1", "128"} {
		cmd := p.command("work", "import", tasks)
		cmd.Path, cmd.Args = shell, append([]string{"sh", "-c", `ulimit -f "$0" && exec "$@"`, blocks}, cmd.Args...)
		stdout, _ := cmd.Output()
		r := result{status: cmd.ProcessState.ExitCode(), stdout: string(stdout)}
		assert.Equal(t, 1, r.status)
		assert.Equal(t, "storage", r.errorCode())
		assert.Contains(t, r.stdout, "Nothing was changed. Check that its disk is not full")
		assert.Equal(t, 1, p.number(`SELECT count(*) FROM tasks`))
		p.requireIntact()
	}
	p.must(nil, "work", "import", tasks)
}

func TestNewerSchemaChangesNothing(t *testing.T) {
	p := newProject(t)
	p.inspect(func(db *sql.DB) {
		_, err := db.ExecContext(t.Context(), `INSERT INTO schema_versions (version_id, is_applied) VALUES (999, true)`)
		require.NoError(t, err)
	})
	before, err := os.ReadFile(p.storePath())
	require.NoError(t, err)

	for _, args := range [][]string{{"init"}, {"work", "list"}, {"work", "create", "a", "Task"}, {"guard", "--path", "a"}} {
		r := p.run(args...)
		assert.Equal(t, 1, r.status)
		assert.Equal(t, "newer_schema", r.errorCode())
		assert.Contains(t, r.stdout, "schema version 999")
		assert.Contains(t, r.stdout, "Upgrade Sluice")
	}
	after, err := os.ReadFile(p.storePath())
	require.NoError(t, err)
	assert.Equal(t, sha256.Sum256(before), sha256.Sum256(after))
}
