package main

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/host/agent"
	"github.com/sluice/sluice/host/api"
	"github.com/sluice/sluice/host/work"
	"github.com/sluice/sluice/internal/gittest"
	"github.com/sluice/sluice/internal/wasmtest"
)

func TestHook_DeniesAtItsDeadline(t *testing.T) {
	t.Parallel()
	silent, writer, err := os.Pipe()
	require.NoError(t, err)
	t.Cleanup(func() { _, _ = silent.Close(), writer.Close() })
	cmd := newProject(t).command("hook", "claude", "--strict", "--deadline", "50ms")
	cmd.Stdin = silent
	out, err := cmd.CombinedOutput()
	require.EqualError(t, err, "exit status 2")
	assert.Contains(t, string(out), "no answer within 50ms")
}

func TestHook_NeedsNoGitWhereThereIsNoStore(t *testing.T) {
	t.Parallel()
	p := &project{gittest.New(t), t, environment(t, t.TempDir())}
	p.Git("config", "extensions.worktreeConfig", "true") // only git can then tell the worktree
	cmd := p.command("hook", "claude")
	cmd.Env = append(cmd.Environ(), "PATH="+t.TempDir())
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", out)
	assert.Empty(t, out)
}

func TestHook_AgreesWithMCPOnWhoIsWho(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	env := api.Environment()
	env.Dir, env.DB, env.CacheDir = p.Dir, "", wasmtest.CacheDir(t)
	h, err := env.Open(t.Context())
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, h.Close()) })

	// An actor is SESSION or SESSION/SUBAGENT, and also the id of its calls.
	hook := func(actor, tool string, flags ...string) string {
		session, subagent, _ := strings.Cut(actor, "/")
		cmd := p.command(append([]string{"hook", "codex", "--deadline", "10m"}, flags...)...)
		cmd.Stdin = strings.NewReader(fmt.Sprintf(`{"session_id":%q,"agent_id":%q,"tool_use_id":%q,"tool_name":%q,"tool_input":{"command":"*** Add File: a.txt"}}`, session, subagent, actor, tool))
		out, err := cmd.CombinedOutput()
		require.NoError(t, err, "%s", out)
		return string(out)
	}
	identifier := h.Identifier("")
	caller := func(call string) string {
		meta := map[string]json.RawMessage{"callId": fmt.Appendf(nil, "%q", call), "sessionId": []byte(`"s"`)}
		name, err := identifier.Owner(t.Context(), agent.Call{Client: "codex-mcp-client", Meta: meta})
		require.NoError(t, err)
		return name
	}
	announced := func(actor string) string {
		assert.Empty(t, hook(actor, "mcp__sluice__claim", "--announce"))
		return caller(actor)
	}

	author := announced("s/author")
	var claim struct {
		Token string `json:"claim_token"`
	}
	p.must(nil, "work", "create", "a", "A", "--file", "a.txt")
	p.must(&claim, "work", "claim", "a", "--owner", author)
	assert.Empty(t, hook("s/author", "apply_patch"))
	assert.Empty(t, hook("s", "apply_patch"))
	assert.Contains(t, hook("s/sibling", "apply_patch"), "leased to "+author)
	assert.Contains(t, hook("other/author", "apply_patch"), "leased to "+author)

	assert.False(t, work.Related(author, announced("s/sibling")))
	assert.True(t, work.Related(author, caller("unannounced")), "it may be the author's own call")
	hook("s/author", "spawn_agent", "--announce")
	assert.True(t, work.Related(author, announced("s/child")), "it looks like a sibling")
	assert.Empty(t, hook("s/author", "apply_patch"))

	p.Write("a.txt", "new\n")
	p.must(nil, "work", "transition", "a", "--to", "in_review", "--claim-token", claim.Token)
	approve := func(reviewer, shell string) string {
		cmd := p.command("work", "approve", "a", "--verdict", "PASS", "--reviewer", reviewer)
		cmd.Env = append(cmd.Environ(), shell)
		out, _ := cmd.CombinedOutput()
		return string(out)
	}
	assert.Contains(t, approve(author+"/child", "CODEX_SESSION_ID="), "own_review")
	assert.Contains(t, approve("alias", "CODEX_SESSION_ID=s"), "own_review")
	assert.Contains(t, approve("alias", "CODEX_THREAD_ID=child"), "own_review")
	assert.Contains(t, approve("alias", "CODEX_SESSION_ID=other"), `"status":"done"`)
}
