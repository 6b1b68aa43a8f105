package abi

import (
	"slices"
	"strings"
)

// PatternSet selects the paths that any of its patterns selects. It keeps them
// as a tree of names, so the time to match a path does not grow with the number
// of plain paths in the set. The zero PatternSet selects nothing.
type PatternSet struct {
	// plain and wild lead to the rest of the patterns, by their next segment.
	plain, wild map[string]*PatternSet
	// rest are the patterns that end here, or go on with "**".
	rest []glob
}

// NewPatternSet reads patterns into a set. As for [Match], an invalid one
// selects nothing.
func NewPatternSet(texts ...string) *PatternSet {
	set := &PatternSet{}
	for _, text := range texts {
		if pattern, err := ParsePattern(text); err == nil {
			set.Add(pattern)
		}
	}
	return set
}

// Add puts a pattern in the set.
func (s *PatternSet) Add(pattern Pattern) {
	for _, g := range pattern.globs {
		node := s
		for ; len(g.segments) > 0 && g.segments[0] != anyDepth; g.segments = g.segments[1:] {
			node = node.branch(g.segments[0])
		}
		node.rest = append(node.rest, g)
	}
}

func (s *PatternSet) branch(segment string) *PatternSet {
	branches := &s.wild
	if !strings.ContainsAny(strings.ReplaceAll(segment, `\[`, ""), "*?[") {
		branches, segment = &s.plain, strings.ReplaceAll(segment, `\[`, "[")
	}
	if *branches == nil {
		*branches = map[string]*PatternSet{}
	}
	if (*branches)[segment] == nil {
		(*branches)[segment] = &PatternSet{}
	}
	return (*branches)[segment]
}

// Match reports whether any pattern of the set selects the path. A nil set
// selects nothing.
func (s *PatternSet) Match(name string) bool {
	return s != nil && s.match(strings.Split(strings.ToLower(name), "/"))
}

func (s *PatternSet) match(names []string) bool {
	if slices.ContainsFunc(s.rest, func(g glob) bool { return g.match(names) }) {
		return true
	}
	if len(names) == 0 {
		return false
	}
	if next := s.plain[names[0]]; next != nil && next.match(names[1:]) {
		return true
	}
	for segment, next := range s.wild {
		if matchName(segment, names[0]) && next.match(names[1:]) {
			return true
		}
	}
	return false
}
