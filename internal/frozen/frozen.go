// Package frozen holds the product to the names that the last release's user
// docs show. They are listed in testdata/contract, anew at each release.
//
// It is not a public API; only sdk/... is.
package frozen

import (
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Releasing is set by -release, under which [Require] writes the lists.
var Releasing = flag.Bool("release", false, "list in testdata/contract what the user docs show today")

// Fact is one thing that a program can rely on.
type Fact struct {
	// Of says where the name is found, such as the command that prints a field.
	Of string
	// Name is what the docs must show, all on one page, for the fact to be promised.
	Name string
	// Shape is the type or value that goes with the name.
	Shape string
}

// Under returns the fact that has a longer name.
func (f Fact) Under(suffix string) Fact { return Fact{Of: f.Of, Name: f.Name + suffix} }

// Is returns the fact with a shape.
func (f Fact) Is(shape string) Fact { return Fact{f.Of, f.Name, shape} }

const separator = " | "

func (f Fact) String() string {
	return strings.TrimSpace(strings.Join([]string{f.Of, f.Name, f.Shape}, separator))
}

func (f Fact) path() []string { return words(f.Of + " " + f.Name) }

// Require fails for each fact of the named list that is no longer present, unless
// an upgrade step in CHANGELOG.md names what is gone. root is the repository's.
func Require(tb testing.TB, root, list string, present []Fact) {
	tb.Helper()
	file := filepath.Join(root, "testdata", "contract", list+".txt")
	if *Releasing {
		require.NoError(tb, write(root, file, present))
		return
	}
	promised, err := os.ReadFile(file)
	require.NoError(tb, err)
	changelog, err := os.ReadFile(filepath.Join(root, "CHANGELOG.md"))
	if !os.IsNotExist(err) {
		require.NoError(tb, err)
	}
	upgraded := upgradeSteps(string(changelog))
	for line := range strings.Lines(string(promised)) {
		fact := parse(line)
		if slices.Contains(present, fact) {
			continue
		}
		if name := gone(fact, present); !upgraded[name] {
			assert.Fail(tb, "The last release's docs show this, and it is gone or has changed: "+fact.String(),
				"Keep it. If users gain by the break, give CHANGELOG.md an upgrade step that has `%s` in it.", name)
		}
	}
}

func parse(line string) Fact {
	columns := append(strings.SplitN(line, strings.TrimSpace(separator), 3), "", "")
	return Fact{strings.TrimSpace(columns[0]), strings.TrimSpace(columns[1]), strings.TrimSpace(columns[2])}
}

// gone returns the first word of a lost fact that no present one shares: a command
// rather than each of its flags. If only the shape has changed, it is the last word.
func gone(lost Fact, present []Fact) string {
	path, shared := lost.path(), 0
	for _, fact := range present {
		other, n := fact.path(), 0
		for n < min(len(path), len(other)) && path[n] == other[n] {
			n++
		}
		shared = max(shared, n)
	}
	return path[min(shared, len(path)-1)]
}

// write lists the facts that the user docs show.
func write(root, file string, present []Fact) error {
	pages, err := userDocs(root)
	if err != nil {
		return err
	}
	var lines []string
	for _, fact := range present {
		if slices.ContainsFunc(pages, func(page vocabulary) bool { return page.shows(fact.Name) }) {
			lines = append(lines, fact.String()+"\n")
		}
	}
	slices.Sort(lines)
	return os.WriteFile(file, []byte(strings.Join(slices.Compact(lines), "")), 0o600)
}
