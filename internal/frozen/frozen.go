// Package frozen holds tests to the lists in testdata/contract, which may only grow.
//
// It is not a public API; only sdk/... is.
package frozen

import (
	"flag"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var grow = flag.Bool("grow", false, "add what is new to the lists in testdata/contract")

// Require fails if a line of the file is not among those present, and until each
// that is present has been added to the file. No flag takes a line away.
func Require(tb testing.TB, file string, present []string) {
	tb.Helper()
	text, err := os.ReadFile(file)
	require.NoError(tb, err)
	promised := strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' || r == '\r' })
	assert.Empty(tb, without(promised, present), "a release promised these in %s, and they are gone", file)

	added := without(present, promised)
	if *grow {
		require.NoError(tb, os.WriteFile(file, []byte(strings.Join(without(append(promised, added...), nil), "\n")+"\n"), 0o600))
		return
	}
	assert.Empty(tb, added, "these are new; to promise them in %s, run this test with -grow", file)
}

// without returns the sorted set of lines that are not among the others.
func without(lines, others []string) []string {
	others = slices.Sorted(slices.Values(others))
	return slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(lines))), func(line string) bool {
		_, found := slices.BinarySearch(others, line)
		return found
	})
}
