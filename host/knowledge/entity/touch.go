package entity

import (
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/sluice/sluice/sdk/abi"
)

// Stem returns the start of a pattern that has no wildcard.
func Stem(pattern string) string { return pattern[:strings.IndexAny(pattern+"*", "*?[{")] }

// Owns reports whether one of the entity's paths selects a file, or a folder above it.
func (e Entity) Owns(file string) bool {
	for ; file != "." && file != "/" && len(e.Paths) > 0; file = path.Dir(file) {
		if abi.MatchAny(e.Paths, file) {
			return true
		}
	}
	return false
}

// reachedBy reports whether a task's pattern lies within the entity's paths, or takes one of them
// in. A pattern with no folder, such as "**", says nothing of what the task is about.
func (e Entity) reachedBy(pattern string) bool {
	return Stem(pattern) != "" && (e.Owns(pattern) || slices.ContainsFunc(e.Paths, func(own string) bool { return abi.MatchAny([]string{pattern}, own) }))
}

// namedIn reports whether a folded text has one of the entity's names, as whole words where its
// script has any.
func (e Entity) namedIn(folded string) bool {
	_, key, _ := strings.Cut(e.Anchor, ":")
	return slices.ContainsFunc(append([]string{key, e.Name}, e.Aliases...), func(name string) bool {
		name = fold(name)
		if !strings.ContainsFunc(name, func(r rune) bool {
			return unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Thai)
		}) {
			name = " " + name + " "
		}
		return name != "  " && strings.Contains(folded, name)
	})
}

// Touched returns the entities that a task's text names, or that its patterns of files reach.
func (m Manifest) Touched(text string, patterns []string) (touched []Entity) {
	folded := " " + fold(text) + " "
	for _, e := range m.Entities {
		if e.namedIn(folded) || slices.ContainsFunc(patterns, e.reachedBy) {
			touched = append(touched, e)
		}
	}
	return touched
}
