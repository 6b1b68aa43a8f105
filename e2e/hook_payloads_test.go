//go:build e2e

package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/host/agent/guard"
	"github.com/sluice/sluice/host/api"
	"github.com/sluice/sluice/host/work"
	"github.com/sluice/sluice/internal/gittest"
	"github.com/sluice/sluice/internal/wasmtest"
)

// Payloads that real agents sent in a repository at /repo, one a line.
const capturedStreams = "../../shared/agents/streams"

func TestHook_CapturedPayloads(t *testing.T) {
	t.Parallel()
	repo := gittest.New(t)
	repo.Write("a", "a")
	repo.Commit("Start")
	env := api.Environment()
	env.Dir, env.DB, env.CacheDir = repo.Dir, "", wasmtest.CacheDir(t)
	_, err := env.Init(t.Context(), nil)
	require.NoError(t, err)
	h, err := env.Open(t.Context())
	require.NoError(t, err)
	defer h.Close()
	_, err = api.Create(t.Context(), h, work.Spec{ID: "a", Title: "A"})
	require.NoError(t, err)
	_, err = api.Claim(t.Context(), h, work.ClaimRequest{Ref: work.Ref{ID: "a"}, Owner: "alice", Paths: []string{"leased.txt", "moved.txt"}, TTL: time.Hour})
	require.NoError(t, err)

	for version, adapter := range map[string]string{"claude": "claude", "codex": "codex", "opencode": "opencode", "opencode2": "opencode"} {
		captured, err := os.ReadFile(filepath.Join(capturedStreams, version, "hook-payloads.jsonl"))
		require.NoError(t, err)
		denials := 0
		for payload := range strings.Lines(strings.ReplaceAll(string(captured), `"/repo`, `"`+repo.Dir)) {
			answer := api.Hook(t.Context(), env, guard.Request{Agent: adapter, Payload: strings.NewReader(payload)}, 10*api.HookDeadline)
			if edits := strings.Contains(payload, "leased.txt") || strings.Contains(payload, "moved.txt"); edits && !strings.Contains(payload, "echo hi") {
				assert.Contains(t, answer.Stdout+answer.Stderr, "is leased to alice", payload)
				denials++
			} else {
				assert.Zero(t, answer, payload)
			}
		}
		assert.GreaterOrEqual(t, denials, 2, version)
	}
}
