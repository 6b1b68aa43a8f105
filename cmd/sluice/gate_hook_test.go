package main

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/gittest"
)

func TestPrePushHook_AsDocumented(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile("../../docs/guides/ci.md")
	require.NoError(t, err)
	_, hook, found := strings.Cut(string(page), "```sh\n#!")
	require.True(t, found)
	hook, _, _ = strings.Cut(hook, "```")

	repo, remote := gittest.New(t), t.TempDir()
	repo.Write(".sluice/policy.jsonc", `{"gates": [{"use": "approvals"}, {"use": "protected-paths", "with": {"paths": ["locked"]}}]}`)
	repo.Commit("Start")
	repo.Git("init", "--bare", remote)
	repo.Git("remote", "add", "origin", remote)
	repo.Git("push", "origin", "HEAD:refs/heads/main")
	for _, name := range []string{"free", "locked"} {
		repo.Git("checkout", "-b", name)
		repo.Write(name, "text\n")
		repo.Commit("Add " + name)
	}
	repo.Write(".git/hooks/pre-push", "#!"+hook)
	require.NoError(t, os.Chmod(repo.Path(".git/hooks/pre-push"), 0o700))

	push := func(refs ...string) (string, error) {
		cmd := exec.CommandContext(t.Context(), "git", append([]string{"push", "origin"}, refs...)...)
		cmd.Dir, cmd.Env = repo.Dir, environment(t, t.TempDir())
		out, err := cmd.CombinedOutput()
		return string(out), err
	}
	out, err := push("free", "locked")
	require.Error(t, err)
	assert.Contains(t, out, "refused by protected-paths")
	for _, ref := range []string{"free", ":free"} {
		out, err = push(ref)
		require.NoError(t, err, out)
	}
}
