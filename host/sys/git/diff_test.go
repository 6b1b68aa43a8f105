package git_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/host/sys/git"
	"github.com/sluice/sluice/internal/gittest"
)

func TestRepo_Diff_CountsAsGitDoes(t *testing.T) {
	t.Parallel()
	const image = "\x00\x00\x00\x00\x01"
	scratch := gittest.New(t)
	repo, err := git.Open(t.Context(), scratch.Dir)
	require.NoError(t, err)
	var span git.Span
	commit := func(files ...string) {
		for i := 0; i < len(files); i += 2 {
			scratch.Write(files[i], files[i+1])
		}
		span.From, span.To = span.To, scratch.Commit("change")
		diff, err := repo.Diff(t.Context(), span)
		require.NoError(t, err)
		defer diff.Close()
		var got, want []string
		for _, file := range diff.Files {
			if got = append(got, fmt.Sprint(file.Additions, " ", file.Deletions)); file.Binary {
				got[len(got)-1] = "- -"
			}
		}
		for line := range strings.Lines(scratch.Git("show", "--format=", "--numstat", "--find-renames")) {
			want = append(want, strings.Join(strings.Fields(line)[:2], " "))
		}
		assert.Equal(t, want, got)
	}
	commit("empty", "", "image", image, "marks", "-- a\n++ b\nBinary files \nkept\nno end", "long", strings.Repeat("+-", 70_000)+"\n")
	commit("image", image+"\x02", "marks", "++ a\n-- b\nkept\nno end\n", "long", "-\n")
	scratch.Git("mv", "image", "moved")
	commit("marks", "kept\n")
}
