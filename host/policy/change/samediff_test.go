package change_test

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/host/policy/change"
	"github.com/sluice/sluice/host/sys/git"
)

func TestSameDiff(t *testing.T) {
	t.Parallel()
	const block = "a\nb\nc\nd\ne\nf\n"
	file := func(top, first, second string) string {
		return top + "\n" + block + first + block + "middle\n" + block + second + block
	}
	w := newTree(t, files{"f": file("0", "", ""), "bin": "\x00a"})
	commit := func(content files, stage ...string) string {
		w.write(content)
		w.Git("add", "--all")
		if stage != nil {
			w.Git(stage...)
		}
		return w.Git("commit-tree", "-m", "step", w.Git("write-tree"))
	}
	approved := git.Span{From: commit(nil), To: commit(files{"f": file("0", "new\n", ""), "bin": "\x00b"})}
	moved := commit(files{"f": file("1", "", ""), "bin": "\x00a", "other": "o"})
	rebased := file("1", "new\n", "")
	same := func(other git.Span) bool {
		same, err := change.SameDiff(t.Context(), w.repo, approved, other)
		require.NoError(t, err)
		return same
	}
	from := func(text, binary string, stage ...string) bool {
		return same(git.Span{From: moved, To: commit(files{"f": text, "bin": binary}, stage...)})
	}
	assert.True(t, from(rebased, "\x00b"))
	assert.False(t, from(file("1", "new \n", ""), "\x00b"), "whitespace")
	assert.False(t, from(file("1", "", "new\n"), "\x00b"), "another place, with the same context")
	assert.False(t, from(file("0", "new\n", ""), "\x00b"), "the base's edit undone")
	assert.False(t, from(rebased, "\x00c"), "binary content")
	assert.False(t, from(rebased, "\x00a"), "a file less")
	assert.False(t, from(rebased, "\x00b", "update-index", "--chmod=+x", "f"), "a mode")
	require.NoError(t, os.Remove(w.Path("other")))
	assert.False(t, from(rebased, "\x00b"), "a file more")
	assert.False(t, same(git.Span{From: moved, To: strings.Repeat("1", 40)}), "a commit that is not here")
}
