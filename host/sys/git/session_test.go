package git_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/host/sys/git"
	"github.com/sluice/sluice/internal/gittest"
)

func TestRepo_Session_AnswersAsTheRepositoryDoes(t *testing.T) {
	t.Parallel()
	scratch := gittest.New(t)
	repo, err := git.Open(t.Context(), scratch.Dir)
	require.NoError(t, err)
	session, end := repo.Session()
	defer end()
	resolves := func(revs ...string) {
		for _, rev := range revs {
			want, wantErr := repo.Resolve(t.Context(), rev)
			got, err := session.Resolve(t.Context(), rev)
			assert.Equal(t, want, got, rev)
			assert.Equal(t, wantErr, err, rev)
		}
	}
	reads := func(want string) {
		content, err := session.ReadFile(t.Context(), "HEAD", "a")
		require.NoError(t, err)
		assert.Equal(t, want, string(content))
	}
	resolves("HEAD")
	scratch.Write("a", "first")
	first := scratch.Commit("first")
	reads("first")

	scratch.Write("a", "second")
	second := scratch.Commit("second")
	scratch.Git("tag", "--annotate", "--message=tag", "main", first) // which hides the branch
	scratch.Git("replace", second, first)
	scratch.Git("gc", "--quiet")
	resolves("HEAD", "HEAD~", "main", "heads/main", second[:8], "HEAD^{tree}", "HEAD:a", ":/first", "@{upstream}", "a b\nc", "--all", "")
	reads("second")
	end()
	reads("second")
}
