package change_test

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/host/policy/change"
)

func TestDiffering(t *testing.T) {
	t.Parallel()
	w := newTree(t, files{"back": "back", "swap": "swap", "other": "0"})
	req := w.begin("t")
	w.Remove("back")
	w.Remove("swap")
	w.write(files{"edited": "1", "gone": "1", "mode": "1", "same": "1", "go.sum": "1", "swap/x": "1"})
	frozen := w.freeze(req)
	differing := func() []string {
		paths, err := change.Differing(t.Context(), w.repo, frozen.Base, frozen.Head, []string{"*.sum"})
		require.NoError(t, err)
		return paths
	}
	assert.Empty(t, differing())
	w.Commit("committing changes nothing")
	assert.Empty(t, differing())

	w.write(files{"back": "back", "edited": "2", "same": "1", "go.sum": "2", "other": "2"})
	w.Remove("gone")
	require.NoError(t, os.Chmod(w.Path("mode"), 0o700))
	assert.Equal(t, []string{"back", "edited", "gone", "mode"}, differing())
}

func TestLacking(t *testing.T) {
	t.Parallel()
	w := newTree(t, files{"f": text("0", "0")})
	other := w.linked("other")
	lacking := func(w tree, submissions ...change.Submission) []string {
		tasks, err := change.Lacking(t.Context(), w.repo, submissions)
		require.NoError(t, err)
		return tasks
	}
	a := w.do("a", files{"f": text("a", "0")})
	b := w.do("b", files{"new": "b"}, a)
	assert.Empty(t, lacking(w, a, b))
	assert.Equal(t, []string{"a", "b"}, lacking(other, a, b))

	other.Write("f", text("0", "unrelated"))
	assert.Equal(t, []string{"a"}, lacking(other, a))
	for _, further := range []string{text("a", "further"), text("further", "0")} {
		w.write(files{"f": further, "new": "further"})
		assert.Empty(t, lacking(w, a, b))
	}

	other.Write("new", "b")
	other.Commit("b, by hand")
	other.Remove("new")
	assert.Empty(t, lacking(other, b), "its history held the work")
	assert.Equal(t, []string{"b"}, lacking(newTree(t, nil), b), "the frozen commit is elsewhere")
}
