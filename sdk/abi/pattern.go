package abi

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
)

// The limits of a [Pattern].
const (
	maxPatternBytes = 4096
	maxAlternatives = 256
)

// anyDepth is the segment that stands for any number of folders.
const anyDepth = "**"

// Pattern selects paths in a repository. Leases, policies and grants all use
// this one syntax:
//
//   - "src/a.go" or "src" is that file, or that folder and all beneath it.
//   - "*" is any run of characters within a name, "?" is one character, and
//     "[a-c]" or "[!a-c]" is one of a set.
//   - "**" as a whole segment is any number of folders.
//   - "{a,b}" is either.
//
// A pattern starts at the repository's root and ignores letter case, as the
// file systems of macOS and Windows do. It also selects the path that is spelt
// like it, so "app/[id]/page.tsx" needs no escaping.
type Pattern struct {
	globs []glob
}

// glob is one alternative of a Pattern, with a segment for each name.
type glob struct {
	segments []string
	// folder is true when the last name may be a folder, whose contents then
	// match too.
	folder bool
}

// ParsePattern reads a [Pattern]. Use it to match many paths; else [Match].
func ParsePattern(text string) (Pattern, error) {
	if text == "" {
		return Pattern{}, errors.New("a pattern cannot be empty")
	}
	if len(text) > maxPatternBytes {
		return Pattern{}, fmt.Errorf("a pattern has at most %d bytes, not %d", maxPatternBytes, len(text))
	}
	folded := strings.ToLower(strings.ReplaceAll(text, `\`, "/"))
	alternatives, ok := expandBraces(folded)
	if !ok {
		return Pattern{}, fmt.Errorf("pattern %q has more than %d alternatives", text, maxAlternatives)
	}
	var p Pattern
	for _, alternative := range alternatives {
		p.add(strings.ReplaceAll(alternative, "[!", "[^"))
		if strings.Contains(alternative, "[") {
			p.add(strings.ReplaceAll(alternative, "[", `\[`))
		}
	}
	if len(alternatives) > 1 {
		p.add(strings.ReplaceAll(folded, "[", `\[`))
	}
	return p, nil
}

// add keeps one reading of the pattern, unless its brackets are not sets.
func (p *Pattern) add(reading string) {
	var segments []string
	for segment := range strings.SplitSeq(reading, "/") {
		if _, err := path.Match(segment, ""); err != nil {
			return
		}
		if segment != "" && segment != "." {
			segments = append(segments, segment)
		}
	}
	folder := len(segments) == 0 || strings.HasSuffix(reading, "/") || !strings.ContainsAny(segments[len(segments)-1], "*?")
	p.globs = append(p.globs, glob{segments, folder})
}

// expandBraces spells out every "{a,b}". Braces with no comma are plain text.
func expandBraces(text string) (alternatives []string, withinLimit bool) {
	for pending := []string{text}; len(pending) > 0; {
		next := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		before, choices, after := firstGroup(next)
		if choices == nil {
			alternatives = append(alternatives, next)
		}
		for _, choice := range choices {
			pending = append(pending, before+choice+after)
		}
		if len(alternatives)+len(pending) > maxAlternatives {
			return nil, false
		}
	}
	return alternatives, true
}

// firstGroup splits text at the first group of choices to close.
func firstGroup(text string) (before string, choices []string, after string) {
	var open [][]int // for each open brace, where it and its commas are
	for i := range len(text) {
		switch last := len(open) - 1; {
		case text[i] == '{':
			open = append(open, []int{i})
		case text[i] == ',' && last >= 0:
			open[last] = append(open[last], i)
		case text[i] == '}' && last >= 0 && len(open[last]) == 1:
			open = open[:last]
		case text[i] == '}' && last >= 0:
			cuts := append(slices.Clone(open[last]), i)
			for j := range cuts[1:] {
				choices = append(choices, text[cuts[j]+1:cuts[j+1]])
			}
			return text[:cuts[0]], choices, text[i+1:]
		}
	}
	return "", nil, ""
}

// Match reports whether a path, relative to the repository and with forward
// slashes, is selected by the [Pattern]. An invalid pattern selects nothing.
func Match(pattern, name string) bool {
	p, err := ParsePattern(pattern)
	return err == nil && p.Match(name)
}

// MatchAny reports whether any of the patterns selects the path.
func MatchAny(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool { return Match(pattern, name) })
}

// Match reports whether p selects the path.
func (p Pattern) Match(name string) bool {
	names := strings.Split(strings.ToLower(name), "/")
	return slices.ContainsFunc(p.globs, func(g glob) bool { return g.match(names) })
}

// match is the usual wildcard walk, with "**" for the star and names for
// characters: on a mismatch only the latest "**" needs to take one more name.
func (g glob) match(names []string) bool {
	segment, name := 0, 0
	star, starName := -1, 0
	for name < len(names) {
		switch ended := segment == len(g.segments); {
		case ended && g.folder:
			return true
		case !ended && g.segments[segment] == anyDepth:
			star, starName = segment, name
			segment++
		case !ended && matchName(g.segments[segment], names[name]):
			segment++
			name++
		case star >= 0:
			starName++
			segment, name = star+1, starName
		default:
			return false
		}
	}
	return !slices.ContainsFunc(g.segments[segment:], func(s string) bool { return s != anyDepth })
}

func matchName(segment, name string) bool {
	matched, _ := path.Match(segment, name) // add has checked the syntax
	return matched
}

// CheckPattern refuses a [Pattern], in a grant or a policy, that would not
// select what its author meant.
func CheckPattern(pattern string) error {
	if _, err := ParsePattern(pattern); err != nil {
		return err
	}
	slashed := strings.ReplaceAll(pattern, `\`, "/")
	switch {
	case strings.HasPrefix(slashed, "/"), strings.HasPrefix(slashed, "~/"), strings.HasPrefix(slashed[1:], ":/"):
		return fmt.Errorf("pattern %q is an absolute path", pattern)
	case slices.Contains(strings.Split(slashed, "/"), ".."):
		return fmt.Errorf(`pattern %q has a ".." segment`, pattern)
	case strings.HasPrefix(pattern, "!"):
		return fmt.Errorf(`pattern %q starts with "!", but patterns cannot be negated`, pattern)
	case pattern != strings.TrimSpace(pattern):
		return fmt.Errorf("pattern %q starts or ends with a space", pattern)
	}
	return nil
}
