package git_test

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/host/sys/git"
	"github.com/sluice/sluice/internal/gittest"
)

func TestFetch_AfterAKillWhileAWorktreeWasMade(t *testing.T) {
	origin, clone := gittest.New(t), gittest.New(t)
	origin.Write("a", "theirs")
	tip := origin.Commit("Theirs")
	clone.Write("a", "ours")
	clone.Commit("Ours")
	clone.Git("remote", "add", "origin", origin.Dir)
	whole, half := clone.Worktree("whole"), clone.Worktree("half")
	require.NoError(t, os.WriteFile(half.Git("rev-parse", "--absolute-git-dir")+"/HEAD", []byte(strings.Repeat("0", 40)+"\n"), 0o600))

	repo, err := git.Open(t.Context(), clone.Dir)
	require.NoError(t, err)
	fetched, err := repo.Remote("origin").Resolve(t.Context(), "refs/heads/main")
	require.NoError(t, err)
	assert.Equal(t, tip, fetched)
	assert.Equal(t, "whole", whole.Git("branch", "--show-current"))
}
