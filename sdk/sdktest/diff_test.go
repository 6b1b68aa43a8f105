package sdktest

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestDiff(t *testing.T) {
	const noNewline = "\\ No newline at end of file\n"
	for name, tt := range map[string]struct{ before, after, want string }{
		"equal":         {"a\n", "a\n", ""},
		"created":       {"", "a\nb\n", "@@ -0,0 +1,2 @@\n+a\n+b\n"},
		"emptied":       {"a\n", "", "@@ -1 +0,0 @@\n-a\n"},
		"newline added": {"a", "a\n", "@@ -1 +1 @@\n-a\n" + noNewline + "+a\n"},
		"six lines apart share a hunk": {
			"a\n1\n2\n3\n4\n5\n6\nb\n", "1\n2\n3\n4\n5\n6\n",
			"@@ -1,8 +1,6 @@\n-a\n 1\n 2\n 3\n 4\n 5\n 6\n-b\n",
		},
		"seven do not": {
			"a\n1\n2\n3\n4\n5\n6\n7\nb\n", "1\n2\n3\n4\n5\n6\n7\n",
			"@@ -1,4 +1,3 @@\n-a\n 1\n 2\n 3\n@@ -6,4 +5,3 @@\n 5\n 6\n 7\n-b\n",
		},
	} {
		got, _, _ := diff(tt.before, tt.after)
		assert.Equal(t, tt.want, got, name)
	}
}

func TestEditsAreRightAndFewest(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	lines := func() (lines []string) {
		for range random.IntN(20) {
			lines = append(lines, fmt.Sprintln(random.IntN(5)))
		}
		return lines
	}
	for range 1000 {
		before, after := lines(), lines()
		patched := slices.Clone(before)
		for _, e := range slices.Backward(editsBetween(before, after)) {
			patched = slices.Replace(patched, e.oldStart, e.oldEnd, after[e.newStart:e.newEnd]...)
		}
		require.Equal(t, strings.Join(after, ""), strings.Join(patched, ""))

		_, additions, deletions := diff(strings.Join(before, ""), strings.Join(after, ""))
		common := commonLength(before, after)
		require.Equal(t, []int{len(after) - common, len(before) - common}, []int{additions, deletions})
	}
}

// commonLength is the textbook table for a longest common subsequence.
func commonLength(a, b []string) int {
	row := make([]int, len(b)+1)
	for _, x := range a {
		above := slices.Clone(row)
		for j, y := range b {
			if row[j+1] = max(row[j], above[j+1]); x == y {
				row[j+1] = above[j] + 1
			}
		}
	}
	return row[len(b)]
}

func TestObjectIDIsGits(t *testing.T) {
	assert.Equal(t, "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391", objectID("blob", ""))
}
