package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/host/work"
	"github.com/sluice/sluice/internal/wasmtest"
)

func (p *project) addGuest(dir string) {
	p.t.Helper()
	module := filepath.Join(p.t.TempDir(), "guest.wasm")
	require.NoError(p.t, os.WriteFile(module, wasmtest.Build(p.t, dir), 0o600))
	p.must(nil, "plugin", "add", module, "--yes")
}

// requireRefusal submits a task, checks that this leaves it as it was, and
// returns what its one failing gate found.
func (p *project) requireRefusal(t *testing.T, title string) string {
	t.Helper()
	claim := p.startTask(fmt.Sprintf("t%d", p.number(`SELECT count(*) FROM tasks`)), title)
	r := p.run(submitArgs(claim)...)
	require.Equal(t, "gate_refused", r.errorCode(), r.stdout+r.stderr)
	assert.Equal(t, 4, r.status)
	assert.Empty(t, r.stderr, "a plugin cannot reach the terminal")

	var report work.Report
	p.must(&report, "work", "status", claim.ID)
	assert.Equal(t, claim.Task, report.Task)
	assert.Len(t, report.Leases, 1)
	assert.Zero(t, p.number(`SELECT count(*) FROM plugin_state`))
	assert.Zero(t, p.number(`SELECT count(*) FROM submissions`))

	require.Len(t, report.Gates, 1, "the decision is recorded")
	assert.EqualValues(t, "fail", report.Gates[0].Verdict)
	require.Len(t, report.Gates[0].Findings, 1)
	return report.Gates[0].Findings[0].Message
}

func TestHostilePluginFailsItsGate(t *testing.T) {
	p := newProject(t)
	p.addGuest("testdata/hostile")
	for _, test := range []struct{ title, limits, cause string }{
		{"loop", `"timeout": "500ms"`, "ran past its time limit of 500ms"},
		{"recurse", `"memory": "32MiB"`, "ran past its memory limit of 32 MiB"},
		{"hoard", ``, "ran past its memory limit of 256 MiB"},
		{"flood-log", ``, "printed more than its limit of 1 MiB"},
		{"flood-calls", ``, "ran past its limit of 10000 host calls"},
		{"trap", ``, "trapped"},
		{"panic", ``, "on purpose"},
		{"exit", ``, "exited with status 0 instead of answering"},
		{"pry", ``, "needs the capability repo.read, which is not granted"},
	} {
		t.Run(test.title, func(t *testing.T) {
			p := &project{p.Repo, t, p.env}
			p.enforce(`{"gates": [{"use": "hostile"}], "limits": {` + test.limits + `}}`)
			finding := p.requireRefusal(t, test.title)
			assert.Contains(t, finding, `plugin "hostile"`)
			assert.Contains(t, finding, test.cause)
		})
	}
}

func TestNonsenseFailsTheGate(t *testing.T) {
	p := newProject(t)
	p.addGuest("../../runtime/testdata/guest")
	for answer, cause := range map[string]string{
		``:                    "gave no answer",
		`LGTM`:                "answered something that is not JSON",
		`{}`:                  `the verdict is ""`,
		`{"verdict":"maybe"}`: `the verdict is "maybe"`,
	} {
		quoted, err := json.Marshal(answer)
		require.NoError(t, err)
		p.enforce(`{"gates": [{"use": "say", "with": {"say": ` + string(quoted) + `}}]}`)
		finding := p.requireRefusal(t, "Work")
		assert.True(t, strings.HasPrefix(finding, `plugin "say" `), finding)
		assert.Contains(t, finding, cause)
	}
}

func TestPluginStateIsStoredOnlyAtCompletion(t *testing.T) {
	p := newProject(t)
	p.addGuest("testdata/hostile")
	p.enforce(`{"gates": [{"use": "hostile"}]}`)
	assert.Equal(t, "no", p.requireRefusal(t, "refuse"))

	p.enforce(`{"gates": [{"use": "hostile"}, {"use": "approvals"}, {"use": "hostile", "name": "trial", "mode": "shadow", "with": {"step": 100}}]}`)
	stored := func() int {
		return p.number(`SELECT coalesce(sum(value), 0) FROM plugin_state WHERE plugin = 'hostile'`)
	}
	for completed, id := range []string{"first", "second"} {
		var outcome work.Report
		p.must(&outcome, submitArgs(p.startTask(id, "Behave"))...)
		assert.Equal(t, work.InReview, outcome.Status)
		assert.Equal(t, fmt.Sprintf("%d runs are stored", completed), outcome.Gates[0].Findings[0].Message)
		p.must(nil, "work", "recheck", id)
		assert.Equal(t, completed, stored())

		p.must(&outcome, passArgs(id, "bob")...)
		assert.Equal(t, work.Done, outcome.Status)
		assert.Equal(t, completed+1, stored())
	}
}
