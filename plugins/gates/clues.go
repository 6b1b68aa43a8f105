package main

import (
	"regexp/syntax"
	"slices"
	"strings"
	"unicode/utf8"
)

// clue is a piece of ASCII text. A folded one is in lower case, and stands for
// any case.
type clue struct {
	text   string
	folded bool
}

// clues are texts of which every match of a regular expression holds one, so
// that most lines can be dismissed without running it. Nil says nothing.
type clues []clue

func cluesOf(re *syntax.Regexp) (found clues) {
	switch op := re.Op; {
	case op == syntax.OpLiteral && isASCII(string(re.Rune)):
		if re.Flags&syntax.FoldCase != 0 {
			return clues{{strings.ToLower(string(re.Rune)), true}}
		}
		return clues{{string(re.Rune), false}}
	case op == syntax.OpCapture, op == syntax.OpPlus, op == syntax.OpRepeat && re.Min > 0:
		return cluesOf(re.Sub[0])
	case op == syntax.OpConcat:
		for _, part := range re.Sub {
			if other := cluesOf(part); other.shortest() > found.shortest() {
				found = other
			}
		}
	case op == syntax.OpAlternate:
		for _, choice := range re.Sub {
			other := cluesOf(choice)
			if other == nil {
				return nil
			}
			found = append(found, other...)
		}
	}
	return found
}

func (cs clues) shortest() int {
	if cs == nil {
		return 0
	}
	return len(slices.MinFunc(cs, func(a, b clue) int { return len(a.text) - len(b.text) }).text)
}

// admit is false only of a line that cannot match.
func (cs clues) admit(line string) bool {
	var lower string
	for _, c := range cs {
		text := line
		if c.folded {
			if lower == "" {
				if !isASCII(line) { // the Kelvin sign folds to k
					return true
				}
				lower = strings.ToLower(line)
			}
			text = lower
		}
		if strings.Contains(text, c.text) {
			return true
		}
	}
	return cs == nil
}

func isASCII(text string) bool {
	for i := range len(text) {
		if text[i] >= utf8.RuneSelf {
			return false
		}
	}
	return true
}
