package impact

import (
	"fmt"
	"iter"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/sluice/sluice/host/policy/change"
	"github.com/sluice/sluice/sdk/abi"
)

// Tree yields the symbols with each beneath the one that it depends on.
func (i Impact) Tree() iter.Seq[abi.Symbol] {
	children := map[int][]int{}
	for at, s := range i.Symbols {
		children[s.Parent] = append(children[s.Parent], at)
	}
	return func(yield func(abi.Symbol) bool) {
		var descend func(parent int) bool
		descend = func(parent int) bool {
			for _, at := range children[parent] {
				if !yield(i.Symbols[at]) || !descend(at) {
					return false
				}
			}
			return true
		}
		descend(-1)
	}
}

// Outline words the first symbols, by depth, as the lines of a tree.
func (i Impact) Outline(most int) (lines []string) {
	left := max(len(i.Symbols)-most, 0)
	i.Symbols = i.Symbols[:len(i.Symbols)-left]
	for s := range i.Tree() {
		line := fmt.Sprintf("%s%s  %s:%d", strings.Repeat("  ", s.Depth), s.Name, s.Path, s.Line)
		if s.Via == "interface" {
			line += "  (through an interface)"
		}
		lines = append(lines, line)
	}
	if left > 0 {
		lines = append(lines, fmt.Sprintf("… and %d more, farther away", left))
	}
	return lines
}

// Summary words the size of the impact, and what it was read from.
func (i Impact) Summary() string {
	if i.Index.State == abi.IndexMissing {
		return "There is no index."
	}
	least := ""
	if i.Truncated {
		least = "At least "
	}
	text := fmt.Sprintf("%s%s and %s.", least, english.Plural(i.Dependents, "dependent", ""), english.Plural(len(i.Tests), "test", ""))
	return text + " " + DescribeIndex(i.Index)
}

// DescribeIndex words which content an index reflects.
func DescribeIndex(index abi.Index) string {
	text := fmt.Sprintf("The index is of content %s", index.Content)
	if index.Commit != "" {
		text += fmt.Sprintf(" (commit %.12s and what was uncommitted)", index.Commit)
	}
	if index.State == abi.IndexStale {
		return text + ", and is stale in " + change.ListPaths(index.StaleFiles) + "."
	}
	return text + ", and is fresh."
}
