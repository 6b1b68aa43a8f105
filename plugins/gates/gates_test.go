package main

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/sdk"
	"github.com/sluice/sluice/sdk/sdktest"
)

type (
	given = sdktest.Case
	files = sdktest.Files
)

// table names cases, each with its verdict and a part of each finding, which
// is written as "path:line: message".
type table map[string]struct {
	given    given
	verdict  sdk.Verdict
	findings []string
}

const (
	pass    = sdk.VerdictPass
	fail    = sdk.VerdictFail
	pending = sdk.VerdictPending
)

func (tests table) run(t *testing.T, gate string) {
	t.Helper()
	for name, tt := range tests {
		t.Run(name, func(t *testing.T) {
			got := sdktest.Run(t, gate, tt.given)
			assert.Equal(t, tt.verdict, got.Verdict)
			require.Len(t, got.Findings, len(tt.findings))
			for i, f := range got.Findings {
				assert.Contains(t, fmt.Sprintf("%s:%d: %s", f.Path, f.Line, f.Message), tt.findings[i])
				assert.NotEmpty(t, f.Rule, "sdktest checks that the manifest lists it")
			}
		})
	}
}

func TestChecks(t *testing.T) {
	passed := sdk.Check{Name: "test", Status: sdk.CheckPassed}
	skipped := sdk.Check{Name: "docs", Status: sdk.CheckSkipped}
	running := sdk.Check{Name: "e2e", Status: sdk.CheckPending}
	failed := sdk.Check{Name: "lint", Status: sdk.CheckFailed, Reason: "exit status 1"}
	table{
		"no checks":             {given{}, pass, nil},
		"passed or skipped":     {given{Config: `{"require":["test","docs"]}`, Checks: []sdk.Check{passed, skipped}}, pass, nil},
		"one running":           {given{Checks: []sdk.Check{passed, running}}, pending, []string{`"e2e" has not finished`}},
		"failure beats waiting": {given{Checks: []sdk.Check{running, failed}}, fail, []string{`"lint" did not pass (exit status 1)`, `"e2e" has not finished`}},
		"skipped by CI":         {given{Checks: []sdk.Check{{Name: "e2e", Status: sdk.CheckSkipped, External: true}}}, pass, nil},
		"required, and skipped by CI": {
			given{Config: `{"require":["e2e"]}`, Checks: []sdk.Check{{Name: "e2e", Status: sdk.CheckSkipped, External: true}}}, fail, []string{"was skipped"},
		},
		"timed out":           {given{Checks: []sdk.Check{{Status: sdk.CheckTimedOut}}}, fail, []string{"timed_out"}},
		"unknown status":      {given{Checks: []sdk.Check{{Status: "cancelled"}}}, fail, []string{"cancelled"}},
		"required but absent": {given{Config: `{"require":["lint"]}`, Checks: []sdk.Check{passed}}, fail, []string{`"lint" has no receipt`}},
	}.run(t, "checks")
}

func TestScope(t *testing.T) {
	task := sdk.Task{AllowedFiles: []string{"src"}, Leases: []string{"docs/*.md"}}
	table{
		"task without files": {given{After: files{"any": "x"}}, pass, nil},
		"files and leases":   {given{Task: task, After: files{"SRC/a/b.go": "x", "docs/a.md": "y"}}, pass, nil},
		"outside": {
			given{Task: task, Before: files{"a": "1", "b": "2"}, After: files{"a": "3", "srcs/c": "4"}},
			fail, []string{"a:0: modified, but outside", "b:0: deleted", "srcs/c:0: added"},
		},
		"moved in":                 {given{Task: task, Before: files{"a": "x"}, After: files{"src/a": "x"}}, fail, []string{"a:0: moved away"}},
		"moved out":                {given{Task: task, Before: files{"src/a": "x"}, After: files{"a": "x"}}, fail, []string{"a:0: moved here"}},
		"shared":                   {given{Task: task, Shared: []string{"go.sum"}, After: files{"go.sum": "x"}}, pass, nil},
		"moved among shared names": {given{Task: task, Shared: []string{"*.lock"}, Before: files{"a.lock": "x"}, After: files{"b.lock": "x"}}, pass, nil},
		"moved onto a shared name": {
			given{Task: task, Shared: []string{"go.sum"}, Before: files{"a": "x"}, After: files{"go.sum": "x"}},
			fail, []string{"go.sum:0: moved here", "a:0: moved away"},
		},
	}.run(t, "scope")
}

func TestProtectedPaths(t *testing.T) {
	const config = `{"paths":["LICENSE","db/**/*.sql"]}`
	table{
		"the policy by default": {given{After: files{".Sluice/policy.jsonc": "x"}}, fail, []string{`added, but protected by ".sluice/**"`}},
		"elsewhere":             {given{Config: config, After: files{"db/a.md": "x", "a/LICENSE": "y"}}, pass, nil},
		"deleted":               {given{Config: config, Before: files{"LICENSE": "x"}}, fail, []string{"LICENSE:0: deleted"}},
		"binary":                {given{Config: config, After: files{"db/a.sql": "\x00"}}, fail, []string{"db/a.sql:0: added"}},
		"old name":              {given{Config: config, Before: files{"LICENSE": "x"}, After: files{"a": "x"}}, fail, []string{"LICENSE:0: moved away"}},
		"new name":              {given{Config: config, Before: files{"a": "x"}, After: files{"LICENSE": "x"}}, fail, []string{"LICENSE:0: moved here"}},
	}.run(t, "protected-paths")
}

func TestBadConfigIsNoPass(t *testing.T) {
	for gate, config := range map[string]string{
		"approvals":       `{"min":-1}`,
		"checks":          `{"required":["a"]}`,
		"scope":           `{"paths":[]}`,
		"protected-paths": `{"paths":[""]}`,
		"secrets":         `{"ignore":"testdata"}`,
	} {
		_, err := sdktest.Evaluate(gate, given{Config: config})
		require.ErrorContains(t, err, "with", gate)
	}
}
