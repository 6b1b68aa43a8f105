package change_test

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/host/policy/change"
	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/sys/git"
)

func TestReader_RefusesOneFileTooMany(t *testing.T) {
	t.Parallel()
	w := newTree(t, files{"empty": ""})
	// Trees that share a subtree make many files out of few objects.
	tree := func(entries string) string {
		mktree := exec.CommandContext(t.Context(), "git", "mktree")
		mktree.Dir, mktree.Stdin, mktree.Stderr = w.Dir, strings.NewReader(entries), os.Stderr
		id, err := mktree.Output()
		require.NoError(t, err)
		return strings.TrimSpace(string(id))
	}
	copies := func(n int, entry string) string {
		var entries strings.Builder
		for i := range n {
			fmt.Fprintf(&entries, "%s\t%d\n", entry, i)
		}
		return entries.String()
	}
	file := "160000 commit " + w.Git("rev-parse", "HEAD") // git has no content to read for a submodule
	most := copies(git.MaxDiffFiles/1000, "040000 tree "+tree(copies(1000, file)))

	reader := w.open("", w.Git("commit-tree", "-m", "most", tree(most)))
	require.Len(t, reader.Files(), git.MaxDiffFiles)

	_, err := change.Open(t.Context(), w.repo, "", w.Git("commit-tree", "-m", "more", tree(most+file+"\tmore\n")))
	require.ErrorIs(t, err, fault.TooLarge)
	require.ErrorContains(t, err, "100001 files")
}
