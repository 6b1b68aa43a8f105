package abi

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// AsFiles returns p without the contents of folders: "a.go" then selects
// "a.go", but not "a.go/b.md".
func (p Pattern) AsFiles() Pattern {
	files := Pattern{slices.Clone(p.globs)}
	for i := range files.globs {
		files.globs[i].folder = false
	}
	return files
}

// Overlaps reports whether some path could match both patterns.
func (p Pattern) Overlaps(other Pattern) bool {
	for _, a := range p.globs {
		for _, b := range other.globs {
			if meet(a.steps(), b.steps(), anyDepth, namesOverlap) {
				return true
			}
		}
	}
	return false
}

// steps returns the segments, with a folder's contents spelt out.
func (g glob) steps() []string {
	if g.folder {
		return append(slices.Clip(g.segments), anyDepth)
	}
	return g.segments
}

// meet reports whether two sequences of steps accept a common sequence. The
// star takes any number of elements; each other step takes one, and overlap
// tells whether two of those can take the same one. Paths are such sequences of
// names, and names of characters.
func meet(a, b []string, star string, overlap func(x, y string) bool) bool {
	// Row i holds, for each j, whether a[:i] and b[:j] can be reached together.
	row, next := make([]bool, len(b)+1), make([]bool, len(b)+1)
	row[0] = true
	for i := 0; ; i++ {
		for j := range row {
			if !row[j] {
				continue
			}
			inA, inB := i < len(a), j < len(b)
			switch {
			case inA && a[i] == star || inB && b[j] == star:
				next[j] = true
				if inB {
					row[j+1] = true
				}
			case inA && inB && overlap(a[i], b[j]):
				next[j+1] = true
			}
		}
		if i == len(a) || !slices.Contains(next, true) {
			return i == len(a) && row[len(b)]
		}
		row, next = next, row
		clear(next)
	}
}

func namesOverlap(a, b string) bool {
	const special = `*?[\`
	if !strings.ContainsAny(a, special) && !strings.ContainsAny(b, special) {
		return a == b
	}
	return meet(characterSteps(a), characterSteps(b), "*", charactersOverlap)
}

// characterSteps splits a valid segment into stars and steps of one character.
func characterSteps(segment string) []string {
	var steps []string
	for segment != "" {
		_, size := utf8.DecodeRuneInString(segment)
		switch segment[0] {
		case '\\':
			size = len(`\[`)
		case '[':
			size = strings.IndexByte(segment, ']') + 1
		}
		steps, segment = append(steps, segment[:size]), segment[size:]
	}
	return steps
}

// charactersOverlap looks for a character that both steps take. The characters
// of a step are ranges, so if there is one, there is one at the end of a range
// or beside it.
func charactersOverlap(a, b string) bool {
	for _, end := range a + b {
		for r := end - 1; r <= end+1 && r <= unicode.MaxRune; r++ {
			if r != '/' && matchName(a, string(r)) && matchName(b, string(r)) {
				return true
			}
		}
	}
	return false
}
