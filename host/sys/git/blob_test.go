package git_test

import (
	"io/fs"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/host/sys/git"
	"github.com/sluice/sluice/internal/gittest"
)

func TestRepo_ReadFile(t *testing.T) {
	t.Parallel()
	scratch := gittest.New(t)
	repo, err := git.Open(t.Context(), scratch.Dir)
	require.NoError(t, err)
	_, err = repo.ReadFile(t.Context(), "HEAD", "dir/a")
	require.ErrorIs(t, err, fs.ErrNotExist, "there is no commit yet")

	scratch.Write("dir/a", "committed\n")
	scratch.Commit("add a")
	scratch.Write("dir/a", "edited\n")
	content, err := repo.ReadFile(t.Context(), "main", "dir/a")
	require.NoError(t, err)
	assert.Equal(t, "committed\n", string(content))
	for _, rev := range []string{"", "other", "--help"} {
		_, err = repo.ReadFile(t.Context(), rev, "dir/a")
		require.ErrorIs(t, err, fs.ErrNotExist, rev)
	}
}
