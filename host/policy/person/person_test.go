package person_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/host/policy/change"
	"github.com/sluice/sluice/host/policy/person"
	"github.com/sluice/sluice/host/sys/git"
	"github.com/sluice/sluice/internal/gittest"
	"github.com/sluice/sluice/sdk/abi"
)

func TestSame(t *testing.T) {
	for pair, want := range map[[2]string]bool{
		{"@BOB", "bob"}:                                         true,
		{"bob", "R <Bob+work@example.com>"}:                     true,
		{"bob@example.com", "R <bob@example.com>"}:              true,
		{"bob-smith", "Bob  Smith <r@example.com>"}:             true,
		{"bob", "R <12345+bob@users.noreply.github.com>"}:       true,
		{"bob", "R <12-bob@users.noreply.gitlab.com>"}:          true,
		{"dev", "R <dev@users.noreply.github.com>"}:             true,
		{"app[bot]", "R <1+app[bot]@users.noreply.github.com>"}: true,
		{"bob@example.com", "R <bob@users.noreply.github.com>"}: true,
		{"bob", "R <12-bob@users.noreply.github.com>"}:          false,
		{"bob@example.org", "Bob Smith <bob@example.com>"}:      false,
		{"bob", "Bob Smith <smith@example.com>"}:                false,
		{"admin", "R <admin@example.com>"}:                      false,
		{"Ana <me@ana.example>", "Ben <me@ben.example>"}:        false,
		{"jose-nunez", "José Núñez <r@example.com>"}:            true,
		{"Bob Smith", "Smith, Bob <r@example.com>"}:             true,
		{"かき", "かぎ"}:                                            false,
		{"claude", "claude@run.1"}:                              false,
	} {
		assert.Equal(t, want, person.Same(pair[0], pair[1]), pair)
	}
}

func TestWriters(t *testing.T) {
	r := gittest.New(t)
	as := func(name string, args ...string) {
		r.Git(append([]string{"-c", "user.name=" + name, "-c", "user.email=" + name + "@example.com"}, args...)...)
	}
	commit := func(name, file string, args ...string) {
		r.Write(file, name)
		r.Git("add", "--all")
		as(name, append([]string{"commit", "--message", file}, args...)...)
	}
	repo, err := git.Open(t.Context(), r.Dir)
	require.NoError(t, err)
	writers := func(earlier ...string) (names []string) {
		c := abi.Change{Base: r.Git("merge-base", "main", "HEAD")}
		c.Commits, err = change.Commits(t.Context(), repo, "HEAD", "main")
		require.NoError(t, err)
		all, err := person.Writers(t.Context(), repo, "main", c, earlier)
		require.NoError(t, err)
		for _, name := range []string{"ana", "alias", "ben", "cy", "dee", "eve", "fay", "lead"} {
			if slices.ContainsFunc(all, func(w abi.Writer) bool { return person.Is(name, w) }) {
				names = append(names, name)
			}
		}
		return names
	}
	advance := func(file string) {
		r.Git("switch", "main")
		commit("lead", file)
		r.Git("switch", "topic")
	}
	r.Write(".mailmap", "# people\r\nAna Real <real@example.com> <ana@example.com>\r\n<real@example.com> <7+alias@users.noreply.github.com>\r\n")
	r.Commit("first")
	r.Git("switch", "--create", "topic")
	r.Write(".mailmap", "")
	commit("ana", "a", "--message", "co-authored-by: B <ben@example.com>")
	first := r.Git("rev-parse", "HEAD")
	want := []string{"ana", "alias", "ben"}
	assert.Equal(t, want, writers())

	advance("one")
	as("cy", "rebase", "main")
	assert.Equal(t, want, writers(first), "a clean rebase")
	assert.Contains(t, writers(), "cy", "with no earlier version, it could have been an amendment")

	r.Write("a", "amended")
	as("dee", "commit", "--all", "--amend", "--no-edit", "--date", r.Git("log", "-1", "--format=%aI"))
	want = append(want, "dee")
	assert.Equal(t, want, writers(first), "an amendment")

	advance("two")
	as("eve", "merge", "--no-edit", "main")
	assert.Equal(t, want, writers(first), "a clean merge")

	advance("three")
	as("fay", "merge", "--no-commit", "main")
	commit("fay", "a")
	assert.Equal(t, append(want, "fay"), writers(first), "a merge with an edit of its own")
}
