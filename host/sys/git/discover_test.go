package git

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/gittest"
)

func TestDiscover_AgreesWithGit(t *testing.T) {
	main := gittest.New(t)
	main.Write("a/b/file", "")
	main.Commit("Start")
	linked := main.Worktree("side")
	link := filepath.Join(t.TempDir(), "link")
	require.NoError(t, os.Symlink(main.Path("a"), link))
	main.Git("init", "--quiet", "nested")
	main.Git("init", "--quiet", "--separate-git-dir", t.TempDir(), "separate")

	for _, dir := range []string{main.Dir, main.Path("a/b"), linked.Path("a"), link, main.Path("nested"), main.Path("separate")} {
		asked, err := ask(t.Context(), dir)
		require.NoError(t, err)
		assert.Equal(t, asked, discover(dir), dir)
	}
}

func TestDiscover_LeavesTheUnusualToGit(t *testing.T) {
	r := gittest.New(t)
	r.Git("init", "--quiet", "--bare", "bare.git")
	r.Git("init", "--quiet", "moved")
	r.Git("-C", "moved", "config", "core.worktree", t.TempDir())
	r.Git("init", "--quiet", "declared-bare")
	r.Git("-C", "declared-bare", "config", "core.bare", "true")
	r.Write("broken/.git", "gitdir: nowhere\n")
	r.Write("empty/.git/file", "")

	for _, dir := range []string{".git/refs", "bare.git", "moved", "declared-bare", "broken", "empty", "missing"} {
		assert.Nil(t, discover(r.Path(dir)), dir)
	}
}
