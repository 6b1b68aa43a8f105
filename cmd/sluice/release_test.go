package main

import (
	"database/sql"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/rogpeppe/go-internal/txtar"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/host/review"
	"github.com/sluice/sluice/host/work"
	"github.com/sluice/sluice/host/work/backup"
	"github.com/sluice/sluice/internal/gittest"
	"github.com/sluice/sluice/sdk/abi"
	"github.com/sluice/sluice/store"
)

// release1 is what users of the first release have stored.
const release1 = contract + "release-1/"

// assertHolds checks that got has all that want has. Only its objects may have more.
func assertHolds(t *testing.T, where string, want, got json.RawMessage) {
	t.Helper()
	var object map[string]json.RawMessage
	var array []json.RawMessage
	switch {
	case got == nil:
		assert.Fail(t, where+" is missing")
	case json.Unmarshal(want, &object) == nil && object != nil:
		for key, member := range object {
			assertHolds(t, where+"."+key, member, members(got)[key])
		}
	case json.Unmarshal(want, &array) == nil && array != nil:
		elements := decode[[]json.RawMessage](t, string(got))
		require.Len(t, elements, len(array), where)
		for i := range array {
			assertHolds(t, fmt.Sprintf("%s[%d]", where, i), array[i], elements[i])
		}
	default:
		assert.JSONEq(t, string(want), string(got), where)
	}
}

// rowCounts leaves out the tables that SQLite keeps for itself.
func rowCounts(t *testing.T, db *sql.DB) map[string]int {
	t.Helper()
	var tables string
	require.NoError(t, db.QueryRowContext(t.Context(),
		`SELECT group_concat(name, ' ') FROM pragma_table_list WHERE type IN ('table', 'virtual') AND name NOT LIKE 'sqlite%'`).Scan(&tables))
	counts := map[string]int{}
	for table := range strings.FieldsSeq(tables) {
		var rows int
		require.NoError(t, db.QueryRowContext(t.Context(), `SELECT count(*) FROM `+table).Scan(&rows))
		counts[table] = rows
	}
	return counts
}

func TestRelease1_Store(t *testing.T) {
	t.Parallel()
	p := &project{gittest.New(t), t, append(environment(t, t.TempDir()), "SLUICE_DB=")}
	p.Commit("Start")
	require.NoError(t, os.Mkdir(filepath.Dir(p.storePath()), 0o700))
	var stored map[string]int
	p.inspect(func(db *sql.DB) {
		_, err := db.ExecContext(t.Context(), readFile(t, release1+"store.sql"))
		require.NoError(t, err)
		stored = rowCounts(t, db)
	})

	answers := txtar.Parse([]byte(readFile(t, release1+"answers.txtar"))).Files
	require.NotEmpty(t, answers)
	for _, answer := range answers {
		var got json.RawMessage
		p.must(&got, strings.Fields(answer.Name)...)
		assertHolds(t, answer.Name, answer.Data, got)
	}
	p.inspect(func(db *sql.DB) {
		now := rowCounts(t, db)
		for table, rows := range stored {
			assert.Positive(t, rows, table)
			assert.GreaterOrEqual(t, now[table], rows, table)
		}
	})

	// Work goes on, with the token that was given and the module that was kept.
	p.must(nil, "work", "renew", "ui", "--claim-token", strings.Repeat("1", 64))
	var outcome review.Outcome
	p.must(&outcome, submitArgs(p.startTask("next", "More"))...)
	require.Len(t, outcome.Gates, 1)
	assert.Equal(t, "yes pass", fmt.Sprint(outcome.Gates[0].Gate, " ", outcome.Gates[0].Verdict))
}

// The backup's policy has the check "test -f README.md", and a gate that is pending until a review says PASS.
func TestRelease1_Backup(t *testing.T) {
	t.Parallel()
	const (
		mainThen   = "a28f8449899bda91551c20bbc21a21c96f883365"
		claimToken = "fb379f1e9b0252b1608e8a929cbff3360060d15f7fe9414cdf34ff6bfc7c903a"
	)
	file, err := filepath.Abs(release1 + "backup.sluice")
	require.NoError(t, err)
	p := &project{gittest.New(t), t, environment(t, t.TempDir())}
	var restored backup.Restored
	p.must(&restored, "restore", file)
	assert.Equal(t, store.Census{Tasks: 8, Events: 31, Submissions: 3, Policies: 1}, restored.Census)
	p.Git("reset", "--quiet", "--hard", mainThen) // which came beneath the frozen changes

	// Time has ended the claim, which is given back so that every status is seen.
	p.inspect(func(db *sql.DB) {
		_, err := db.ExecContext(t.Context(), `UPDATE tasks SET expires_at = 1e14 WHERE id = 'claimed'`)
		require.NoError(t, err)
	})
	var tasks []work.Task
	p.must(&tasks, "work", "list")
	statuses := map[string]store.Status{}
	for _, task := range tasks {
		statuses[task.ID] = task.Status
	}
	assert.Equal(t, map[string]store.Status{
		"landed": store.Done, "approved": store.Done, "reviewed": store.InReview, "claimed": store.InProgress,
		"blocked": store.Blocked, "cancelled": store.Cancelled, "ready": store.Ready, "waiting": store.Backlog,
	}, statuses)
	var report work.Report
	p.must(&report, "work", "status", "landed")
	assert.Equal(t, mainThen, report.Landed)
	assert.Contains(t, p.run("work", "diff", "reviewed").stdout, "+reviewed")
	assert.Contains(t, p.run("note", "search", "cents").stdout, "Totals are in cents")

	p.must(nil, "work", "renew", "claimed", "--claim-token", claimToken)
	p.must(nil, "work", "land", "approved")
	p.must(nil, passArgs("reviewed", "bob")...)
	p.must(nil, "work", "land", "reviewed")
	p.must(nil, submitArgs(p.startTask("next", "More"))...)
	p.must(nil, passArgs("next", "bob")...)
	p.must(nil, "work", "land", "next")
	assert.Equal(t, []string{"approved.txt", "next.txt", "reviewed.txt"}, strings.Fields(p.Git("diff", "--name-only", mainThen, "main")))
	p.must(&report, "work", "status", "waiting")
	assert.Equal(t, store.Ready, report.Status)
}

func TestRelease1_PolicyAndLock(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	module, err := hex.DecodeString(strings.Join(strings.Fields(readFile(t, release1+"yes.hex")), "")) // docs/abi.md has its source
	require.NoError(t, err)
	p.Write(".sluice/plugins/yes.wasm", string(module))
	p.Write(".sluice/plugins.lock", readFile(t, release1+"plugins.lock"))
	p.Write(".sluice/policy.jsonc", readFile(t, release1+"policy.jsonc"))
	p.must(nil, "policy", "apply", "--yes")
	p.Commit("Adopt a policy")

	var checked json.RawMessage
	p.must(&checked, "gate", "check", "--base", "HEAD")
	verdict, _ := field(checked, "gates/ours/verdict")
	assert.Equal(t, "pass", verdict)
}

func TestRelease1_InstallRecord(t *testing.T) {
	t.Parallel()
	params := scriptParams(t)
	params.Files = []string{release1 + "home.txtar"}
	testscript.Run(t, params)
}

func TestRelease1_GuestWithoutTheSDK(t *testing.T) {
	t.Parallel()
	exchanges := [][2]string{
		{`{"method":"change.read"}`, `{"result":{"files":[{"path":"docs/a.md","size":21,"text":"@@ -0,0 +1 @@\n+Hello\n"}]}}`},
		{`{"method":"repo.read","params":{"path":"docs/a.md"}}`, `{"result":{"files":[{"path":"docs/a.md","size":6,"text":"Hello\n"}]}}`},
		{`{"method":"repo.read","params":{"paths":["docs/a.md"],"side":"base"}}`, `{"result":{"files":[{"path":"docs/a.md","missing":true}]}}`},
		{`{"method":"repo.read","params":{"path":"README.md"}}`, `{"error":{"code":"denied"}}`},
		{`{"method":"repo.read","params":{"path":"docs/b.md"}}`, `{"error":{"code":"not_found"}}`},
		{`{"method":"repo.list","params":{"patterns":["**/*.md"]}}`, `{"result":{"paths":["docs/a.md"]}}`},
		{`{"method":"tasks.read","params":{"task_ids":["a"]}}`, `{"result":{"tasks":[{"task_id":"a","status":"in_progress"}]}}`},
		{`{"method":"evidence.impact"}`, `{"result":{"symbols":[],"tests":[],"dependents":0,"index":{"state":"missing"}}}`},
		{`{"method":"evidence.notes"}`, `{"result":{"notes":[]}}`},
		{`{"method":"state.set","params":{"key":"k","value":[1]}}`, `{"result":{"key":"k"}}`},
		{`{"method":"state.get","params":{"key":"k"}}`, `{"result":{"key":"k","value":[1]}}`},
		{`{"method":"no.such"}`, `{"error":{"code":"invalid"}}`},
	}
	var requests []string
	for _, exchange := range exchanges {
		requests = append(requests, exchange[0])
	}
	p := newProject(t)
	p.addGuest(contract + "guest")
	p.enforce(`{"checks": {"test": {"run": "true"}}, "gates": [{"use": "witness", "with": {"ask": [` + strings.Join(requests, ",") + `]}}]}`)
	p.must(nil, "work", "create", "a", "Greet", "--file", "docs", "--label", "small")
	var claim work.Claim
	p.must(&claim, "work", "claim", "a", "--owner", "alice")
	p.Write("docs/a.md", "Hello\n")
	var outcome review.Outcome
	p.must(&outcome, submitArgs(claim)...)

	findings := outcome.Gates[0].Findings
	require.Len(t, findings, 1+len(exchanges))
	assert.Equal(t, abi.Pending, outcome.Gates[0].Verdict)
	assert.Equal(t, abi.Finding{Message: findings[0].Message, Path: "docs/a.md", Line: 1}, findings[0])
	assertHolds(t, "the call", []byte(`{"plugin": "witness", "method": "evaluate", "input": {
		"task": {"task_id": "a", "board_id": "default", "title": "Greet", "labels": ["small"], "dependencies": [],
			"allowed_files": ["docs"], "leases": ["docs"], "authors": ["alice"], "attempt": 1},
		"change": {"commits": [], "files": [{"path": "docs/a.md", "status": "added", "mode": "100644",
			"id": "e965047ad7c57865823c7d992b1d046ea66edf78", "additions": 1, "deletions": 0}]},
		"reviews": [], "checks": [{"name": "test", "status": "passed", "exit_code": 0}]}}`), []byte(findings[0].Message))
	for i, exchange := range exchanges {
		assertHolds(t, exchange[0], []byte(exchange[1]), []byte(findings[1+i].Message))
	}
}
