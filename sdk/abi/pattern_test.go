package abi_test

import (
	"io/fs"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/sdk/abi"
)

func parse(t *testing.T, text string) abi.Pattern {
	t.Helper()
	p, err := abi.ParsePattern(text)
	require.NoError(t, err)
	return p
}

func TestMatch(t *testing.T) {
	for _, c := range []struct{ pattern, selected, others string }{
		{"src", "src src/a.go SRC/x/y.go", "srcs a/src"},
		{"./src/", "src/a.go", "srcs/a.go"},
		{`src\a.go`, "src/a.go", "src/a.gob"},
		{".", "a a/b", ""},
		{"*.go", "a.go .go", "x/a.go a.go/b"},
		{"src/*", "src/a", "src src/a/b"},
		{"src/**", "src/a src/a/b", "lib/a"},
		{"**/*.go", "a.go x/y/a.go", "a.md"},
		{"**/testdata", "testdata/a x/testdata/y/z", "x/testdatas"},
		{"a/**/b/*.md", "a/b/c.md a/b/x/b/c.md", "a/b/x/c.md"},
		{"*.{go,md}", "a.go a.md", "a.rs"},
		{"{a,b{c,d}}/x", "a/x bc/x bd/x/y", "b/x"},
		{"*.[ch]", "a.c a.h", "a.o"},
		{"[!a]", "b", "a"},
		{"app/[id]/page.tsx", "app/[id]/page.tsx", "app/x/page.tsx"},
		{"app/[...slug]/*.tsx", "app/[...slug]/page.tsx", "app/slug/page.tsx"},
		{"a[", "a[", "a"},
		{"{{name}}/a", "{{name}}/a", "name/a"},
		{"{a,b}.txt", "{a,b}.txt", "c.txt"},
		{"É.txt", "é.TXT", "e.txt"},
	} {
		for name := range strings.FieldsSeq(c.selected) {
			assert.True(t, abi.Match(c.pattern, name), "%s selects %s", c.pattern, name)
		}
		for name := range strings.FieldsSeq(c.others) {
			assert.False(t, abi.Match(c.pattern, name), "%s does not select %s", c.pattern, name)
		}
	}
}

func TestParsePattern_Limits(t *testing.T) {
	for text, cause := range map[string]string{
		"":                          "empty",
		strings.Repeat("a", 4097):   "4096 bytes",
		strings.Repeat("{a,b}", 40): "256 alternatives",
	} {
		_, err := abi.ParsePattern(text)
		require.ErrorContains(t, err, cause)
		assert.False(t, abi.Match(text, "a"))
	}
}

// Overlap must agree with a search of every path short enough to be a witness.
func TestOverlaps_AgreesWithSearch(t *testing.T) {
	names := []string{"a", "b", "c", "aa", "ab", "ba", "bb"}
	paths, longest := slices.Clone(names), names
	for range 3 {
		var longer []string
		for _, path := range longest {
			for _, name := range names {
				longer = append(longer, path+"/"+name)
			}
		}
		paths, longest = append(paths, longer...), longer
	}

	random := rand.New(rand.NewPCG(1, 2))
	segments := []string{"a", "b", "ab", "*", "**", "?", "a*", "*b", "??", "[!a]", "{a,ba}"}
	draw := func() (string, abi.Pattern) {
		text := segments[random.IntN(len(segments))]
		if random.IntN(3) > 0 {
			text += "/" + segments[random.IntN(len(segments))]
		}
		if random.IntN(3) == 0 {
			return text + " as files", parse(t, text).AsFiles()
		}
		return text, parse(t, text)
	}
	for range 600 {
		aText, a := draw()
		bText, b := draw()
		if strings.Count(aText+bText, "[") > 0 && strings.ContainsAny(aText+bText, "*?") || strings.Contains(aText+bText, "{") {
			// These also select names with brackets in them, which the search lacks.
			require.True(t, a.Overlaps(b) || !slices.ContainsFunc(paths, func(p string) bool { return a.Match(p) && b.Match(p) }))
			continue
		}
		witness := slices.ContainsFunc(paths, func(p string) bool { return a.Match(p) && b.Match(p) })
		require.Equal(t, witness, a.Overlaps(b), "%s and %s", aText, bText)
	}
}

func TestOverlaps_Sets(t *testing.T) {
	assert.True(t, parse(t, "[a-m].go").Overlaps(parse(t, "[k-z].go")))
	assert.False(t, parse(t, "[a-m].go").Overlaps(parse(t, "[n-z].go")))
	assert.False(t, parse(t, "[!a-m].go").Overlaps(parse(t, "[b-c].go")))
	assert.True(t, parse(t, "[!a].go").Overlaps(parse(t, "[!b].go")))
	assert.False(t, parse(t, "src/*.{go,rs}").Overlaps(parse(t, "src/*.{md,txt}")))
}

// A path that two leases both select is an edit that two agents may make.
func FuzzPattern(f *testing.F) {
	f.Add("src/**/*.go", "SRC/{a,b}/[!x]?.go", "src/a/yz.go")
	f.Add("app/[id]/page.tsx", `app\*`, "app/[id]/page.tsx")
	f.Add("**/[a-c]*", "./ſ//K", "s/k/b")
	f.Fuzz(func(t *testing.T, first, second, name string) {
		a, errA := abi.ParsePattern(first)
		b, errB := abi.ParsePattern(second)
		if abi.CheckPattern(first) == nil {
			require.NoError(t, errA)
		}
		if errA != nil || errB != nil {
			return
		}
		require.Equal(t, a.Overlaps(b), b.Overlaps(a))
		if fs.ValidPath(name) && name != "." && a.Match(name) && b.Match(name) {
			require.True(t, a.Overlaps(b))
		}
		if a.AsFiles().Match(name) {
			require.True(t, a.Match(name))
		}
	})
}
