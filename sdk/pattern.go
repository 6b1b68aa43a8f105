package sdk

import (
	"slices"

	"github.com/sluice/sluice/sdk/abi"
)

// Pattern selects paths, in the syntax of leases and policies; see
// [abi.Pattern]. In a configuration it is written as a string, and an invalid
// one is refused.
type Pattern struct {
	text   string
	parsed abi.Pattern
}

// Match reports whether p selects the path.
func (p Pattern) Match(path string) bool { return p.parsed.Match(path) }

// String returns the pattern as it was written.
func (p Pattern) String() string { return p.text }

// UnmarshalText parses a pattern from a configuration. It refuses the forms
// that would quietly select nothing, and so switch a gate off.
func (p *Pattern) UnmarshalText(text []byte) error {
	if err := abi.CheckPattern(string(text)); err != nil {
		return err
	}
	return p.parse(string(text))
}

func (p *Pattern) parse(text string) (err error) {
	p.text = text
	p.parsed, err = abi.ParsePattern(text)
	return err
}

// Patterns selects the paths that any of its members selects.
type Patterns []Pattern

// ParsePatterns reads patterns such as a task's AllowedFiles.
func ParsePatterns(texts ...string) (Patterns, error) {
	patterns := make(Patterns, len(texts))
	for i, text := range texts {
		if err := patterns[i].parse(text); err != nil {
			return nil, err
		}
	}
	return patterns, nil
}

// Set indexes the patterns. Use it to match many paths against a long list.
func (ps Patterns) Set() *abi.PatternSet {
	set := &abi.PatternSet{}
	for _, p := range ps {
		set.Add(p.parsed)
	}
	return set
}

// Match reports whether any of the patterns selects the path.
func (ps Patterns) Match(path string) bool {
	return slices.ContainsFunc(ps, func(p Pattern) bool { return p.Match(path) })
}
