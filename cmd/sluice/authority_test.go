package main

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Every command is in one of these tables, or in both, with arguments that bring it to the
// question. Task "theirs" is a person's and ready, "held" is claimed, and "done" awaits landing.
var (
	refusedToAgents = []string{
		"work edit theirs --title Less", "work decompose theirs --part a=A", "work cancel theirs", "work retry dropped",
		"work land done", "work override held --gate scope --reason Mine", "work withdraw held --gate scope", "work recover held --reason Mine",
		"policy draft find", "policy draft save 1", "policy draft dismiss 1",
		"board publish default", "board unpublish default",
		"policy apply --yes", "policy backtest --live", "policy backtest --pulls 1", "plugin add gate.wasm --yes", "plugin remove gate",
		"run start --goal Anything", "run resume r1", "run stop r1", "run tell r1 Hurry", "run take r1 held", "run give r1 held", "decide 1 1", "note acknowledge 1", "note embed", "note extract",
		"web --as alice", "tui --as alice", "serve --profile agents --addr 127.0.0.1:0", "worker", "conduct", "conduct --once", "status", "pause", "resume",
		"job run tidy", "job run tidy --dry-run", "job pause tidy", "job resume tidy",
		"chat status", "chat test", "chat pardon U1",
		"token create me --role operator", "token revoke alice", "prune --older-than 1h", "restore backup --yes",
		"install claude --yes", "install --server http://127.0.0.1:1", "sync --yes", "uninstall --yes", "uninstall --server", "rollback --yes",
		"sandbox --as agent -- true", "mcp add context7 --yes", "mcp remove context7 --yes",
		"pr check 1", "pr land 1", "pr open done",
	}
	allowedToAgents = []string{
		"init", "work create own Own", "work edit own --title More", "work cancel own", "work retry own", "work decompose own --part a=A",
		"job list", "job show tidy", "work import -", "work export", "work list", "work status held", "work diff held", "work log held",
		"work claim theirs --owner me", "work renew held --claim-token x", "work lease held --claim-token x --path a",
		"work release held --claim-token x", "work transition held --claim-token x --to ready",
		"work approve held --verdict PASS", "work recheck held", "work accept held 0123456789abcdef0123 --reason Fine",
		"board create b B", "board list", "board status default", "guard --path a --owner me", "hook claude", "gate check --base main", "gate replay 1",
		"policy show", "policy diff", "policy log", "policy backtest", "policy schema", "policy prompts", "policy draft list", "policy draft show 1",
		"plugin new README.md", "plugin build absent", "plugin test absent", "plugin list", "plugin inspect scope",
		"run list", "run show r1", "run logs r1", "decide", "report plan -", "report review --verdict PASS", "report question Why", "report brief What", "report facts -",
		// A console that an agent opens acts as that agent.
		"web --addr 0.0.0.0:0", "tui",
		"openspec validate --all", "openspec list", "openspec archive absent", "openspec import absent", "openspec tick absent",
		"index", "impact README.md", "note add Learnt", "note search Learnt", "note list", "note entities", "note show 1", "note dispute 2 --reason Wrong", "note verify 3",
		"sandbox -- true", "session start", "session list", "session show 1", "session end", "token list",
		"install claude --dry-run", "mcp serve", "mcp list", "doctor", "backup copy", "completion bash", "version",
	}
)

func TestAuthority_OfEveryCommandInAnAgentsShell(t *testing.T) {
	t.Parallel()
	lines := slices.Concat(refusedToAgents, allowedToAgents)
	for _, cmd := range leafCommands(newApp().rootCommand()) {
		name := strings.TrimPrefix(cmd.CommandPath(), "sluice ") + " "
		assert.True(t, slices.ContainsFunc(lines, func(line string) bool { return strings.HasPrefix(line+" ", name) }),
			"decide whether an agent may run `%s`", cmd.CommandPath())
	}

	p := newProject(t)
	var claim struct {
		Token string `json:"claim_token"`
	}
	for _, task := range []string{"theirs", "held", "done", "dropped"} {
		p.must(nil, "work", "create", task, "Write "+task, "--file", task+".txt")
	}
	p.must(nil, "work", "cancel", "dropped")
	p.must(nil, "work", "claim", "held", "--owner", "alice")
	p.must(&claim, "work", "claim", "done", "--owner", "alice")
	p.Write("done.txt", "done\n")
	p.must(nil, "work", "transition", "done", "--to", "in_review", "--claim-token", claim.Token)
	p.must(nil, "work", "approve", "done", "--reviewer", "bob", "--verdict", "PASS")
	p.must(nil, "note", "add", "I am stuck", "--kind", "distress")
	p.must(nil, "note", "add", "The sky is green")
	p.must(nil, "note", "add", "The sky is blue")
	p.must(nil, "install", "claude", "--yes")
	p.must(nil, "mcp", "add", "context7", "--yes")

	agent := &project{p.Repo, t, append(slices.Clone(p.env), "CODEX_THREAD_ID=t")}
	for _, line := range refusedToAgents {
		r := agent.run(strings.Fields(line)...)
		assert.Regexp(t, `"operator_only".*CODEX_THREAD_ID is set`, r.stdout, line)
	}
	for _, line := range allowedToAgents {
		r := agent.run(strings.Fields(line)...)
		assert.NotRegexp(t, `only an operator|--help`, r.stdout+r.stderr, line)
	}
}

func TestAuthority_OfEachShell(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	for variables, name := range map[string]string{
		"":                                          "tester",
		"CLAUDECODE=1 CLAUDE_CODE_SSE_PORT=1":       "tester", // an editor's terminal
		"OPENCODE_PID=1 OPENCODE_TERMINAL=1":        "tester", // OpenCode's own
		"CLAUDE_CODE_SESSION_ID=s":                  "claude:043a718774",
		"CLAUDE_CODE_CHILD_SESSION=1":               "claude:unknown",
		"CODEX_SESSION_ID=s CODEX_THREAD_ID=t":      "codex:043a718774",
		"OPENCODE_PID=1":                            "opencode:unknown",
		"OPENCODE_SESSION_ID=s OPENCODE_TERMINAL=1": "opencode:043a718774",
		"SLUICE_SHELL=codex":                        "codex:unknown",
		"SLUICE_SHELL=codex CODEX_SESSION_ID=s":     "codex:043a718774",
		"SLUICE_SHELL=other":                        "agent:other",
		"SLUICE_AGENT=bot CODEX_SESSION_ID=s":       "bot",
		"SLUICE_ROLE=review":                        "agent:review",
	} {
		shell := &project{p.Repo, t, slices.Concat(p.env, strings.Fields(variables))}
		var note struct {
			Author string
			Human  bool
		}
		shell.must(&note, "note", "add", "Seen with "+variables)
		assert.Equal(t, name, note.Author, variables)
		assert.Equal(t, name == "tester", note.Human, variables)
	}
}

func TestAuthority_NobodyIsAnOperatorIfTheAdaptersCannotBeAsked(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	file := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(file, nil, 0o600))
	blind := &project{p.Repo, t, append(slices.Clone(p.env), "SLUICE_CACHE_DIR="+file)}
	for _, line := range []string{"token create me --role operator", "uninstall --server"} {
		r := blind.run(strings.Fields(line)...)
		assert.NotZero(t, r.status, line)
		assert.Contains(t, r.stdout, "built-in adapters", line)
	}
}
