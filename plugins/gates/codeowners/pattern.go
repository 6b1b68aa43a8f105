package codeowners

import (
	"path"
	"slices"
	"strings"
)

// The wildcards that can be a whole segment.
const (
	anyName  = "*"
	anyDepth = "**" // any number of names, or none
)

// pattern is segments that must account for every name of a path. Unlike
// sdk.Pattern it heeds letter case.
type pattern []string

func isLiteral(segment string) bool { return !strings.ContainsAny(segment, `*?[\`) }

// match walks as for wildcards in a string: on a mismatch, only the latest
// anyDepth needs to take one more name.
func (p pattern) match(names []string) bool {
	segment, name := 0, 0
	star, starName := -1, 0
	for name < len(names) {
		switch more := segment < len(p); {
		case more && p[segment] == anyDepth:
			star, starName = segment, name
			segment++
		case more && matchName(p[segment], names[name]):
			segment++
			name++
		case star >= 0:
			starName++
			segment, name = star+1, starName
		default:
			return false
		}
	}
	return !slices.ContainsFunc(p[segment:], func(s string) bool { return s != anyDepth })
}

func matchName(segment, name string) bool {
	matched, _ := path.Match(segment, name) // a malformed segment matches nothing
	return matched
}
