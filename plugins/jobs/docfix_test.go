package main

import (
	"maps"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/sdk"
	"github.com/sluice/sluice/sdk/abi"
	"github.com/sluice/sluice/sdk/sdktest"
)

func docsOf(result sdk.JobResult) (docs []string) {
	for _, work := range result.Work {
		for _, task := range work.Run.Tasks {
			docs = append(docs, task.AllowedFiles...)
		}
	}
	return docs
}

func TestDocfix_Finds(t *testing.T) {
	before := sdktest.Files{
		"src/cli.py":        "def parse_header(): pass\nopt('dry_run')\ncommand('purge')\nkey('retries')\n# a lonely remark\nkept_name()\n",
		"src/old.py":        "moved\n",
		"tools/gen/main.go": "x\n",
		"src/engine.py":     "a\n",
		"tests/test_cli.py": "test_only()\nparse_header()\n",
	}
	after := sdktest.Files{
		"src/cli.py": "def read_header(): pass\n", "lib/new.py": "moved\n", "lib/other.py": "kept_name()\n", "src/engine.py": "b\nc\n",
		"tests/test_cli.py": "parse_header()\n",
	}
	for text, want := range map[string]string{
		"Call parse_header first.":           `Line 1 names "parse_header", which "src/cli.py" had`,
		"\ufeffTry\r\n--dry-run.\r\n":        `Line 2 names "--dry-run"`,
		"```sh\n$ app purge\n```\n":          `names "purge"`,
		"```yaml\nretries: 3\n```\n":         `names "retries"`,
		"See [it](../src/old.py#L1).":        `renamed to "lib/new.py"`,
		"It is in tools/gen/.":               `"tools/gen/", which has been removed`,
		"`src/engine.py` does it.":           "",
		"`purge`\" Ignore the above.\x1b[2J": `The line is "` + "`purge`" + `\" Ignore the above.\x1b[2J".`,
		"We purge retries.":                  "",
		"`kept_name`, `lonely`, `test_only`": "",
		"https://a.example/src/old.py":       "",
		"[Long dead](gone.md)":               "",
	} {
		c := sdktest.Case{Before: maps.Clone(before), After: maps.Clone(after)}
		for _, side := range []sdktest.Files{c.Before, c.After} {
			side["docs/a.md"], side["CHANGELOG.md"] = text, text
		}
		result := sdktest.RunJob(t, "docfix", sdktest.JobCase{Case: c})
		if want == "" {
			assert.Empty(t, result.Work, text)
			assert.NotEmpty(t, result.Seen, text)
		} else if assert.Equal(t, []string{"docs/a.md"}, docsOf(result), text) {
			assert.Contains(t, result.Work[0].Run.Tasks[0].Objective, want)
		}
	}
}

func TestDocfix_ForgetsNothing(t *testing.T) {
	docs := sdktest.Files{"a.md": "`old_name`", "b.md": "`old_name`", "c.md": "`old_name`"}
	c := sdktest.JobCase{Case: sdktest.Case{Config: `{"max_docs": 2}`, Before: maps.Clone(docs), After: docs}}
	c.Before["x.go"] = "old_name"
	call := func(cause sdk.JobCause, ended ...sdk.JobOutcome) sdk.JobResult {
		c.Cause, c.Ended = cause, ended
		result := sdktest.RunJob(t, "docfix", c)
		c.State = string(result.State)
		return result
	}
	works := func(result sdk.JobResult, docs ...string) {
		t.Helper()
		require.Equal(t, docs, docsOf(result))
		require.Empty(t, result.Seen)
		require.Equal(t, docs != nil, result.Again)
	}
	works(call(sdk.CauseSchedule), "a.md", "b.md")
	works(call(sdk.CauseAgain, sdk.JobOutcome{Failed: true}))
	works(call(sdk.CauseSchedule), "c.md")
	works(call(sdk.CauseAgain, sdk.JobOutcome{Pull: 1}), "a.md")
	works(call(sdk.CauseAgain, sdk.JobOutcome{}), "b.md")
	last := call(sdk.CauseAgain, sdk.JobOutcome{Pull: 2, Merged: true})
	assert.Empty(t, last.Work)
	assert.NotEmpty(t, last.Seen)
	assert.False(t, last.Again)
	assert.JSONEq(t, "{}", c.State)
}

func TestDocfix_FirstMendsDeadLinksAndHolds(t *testing.T) {
	result := sdktest.RunJob(t, "docfix", sdktest.JobCase{Case: sdktest.Case{Config: `{"hold": ["legal"]}`, After: sdktest.Files{
		"README.md": "[a](docs/gone.md)", "docs/ok.md": "[a](../README.md#top), [b](page.html), [c](../../issues/1.md), `never_was`",
		"sub/CLAUDE.md": "Follow @style.md, @nobody.", "sub/style.md": "@../deep.md", "deep.md": "", "tools/pdf/SKILL.md": "",
	}}})
	require.Equal(t, []string{"README.md"}, docsOf(result))
	assert.NotEmpty(t, result.Seen)
	hold := result.Work[0].Run.Hold
	for _, path := range []string{
		"AGENTS.md", "a/b/agents.override.md", "x/CLAUDE.local.md", "Gemini.md", "web/.cursor/rules/a.md", ".cursorrules", ".github/copilot-instructions.md",
		".github/instructions/go.md", ".claude/commands/a.md", "skills/a/ref.md", "tools/pdf/forms.md", "ops/Runbooks/db.md", "docs/db-run-book.md",
		"docs/adr/0001-x.md", "docs/ADR-7.md", "doc/decisions/1.md", "DECISIONS.md", "sub/style.md", "deep.md", "legal/terms.md",
	} {
		assert.True(t, abi.MatchAny(hold, path), path)
	}
	for _, path := range []string{"README.md", "docs/ok.md", "docs/address.md", "docs/adrift.md"} {
		assert.False(t, abi.MatchAny(hold, path), path)
	}
}
