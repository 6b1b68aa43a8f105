package codeowners

import (
	"errors"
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
// sdk.Pattern it heeds letter case, and floats unless it holds a slash.
type pattern []string

// parsePattern spells out what gitignore's syntax leaves implied.
func parsePattern(text string) (pattern, error) {
	switch {
	case strings.HasPrefix(text, "!"):
		return nil, errors.New("CODEOWNERS has no ! negation")
	case strings.HasPrefix(text, `\#`):
		return nil, errors.New("CODEOWNERS cannot escape a leading #")
	}
	text, folder := strings.CutSuffix(text, "/")
	p := pattern(strings.Split(strings.TrimPrefix(text, "/"), "/"))
	if !strings.Contains(text, "/") {
		p = slices.Insert(p, 0, anyDepth)
	}
	switch last := p[len(p)-1]; {
	case last == anyDepth && folder:
		return append(p, anyName, anyName), nil
	case last == anyDepth:
		return append(p, anyName), nil
	case folder:
		return append(p, anyDepth, anyName), nil
	case last == anyName:
		// Here GitHub departs from gitignore: "docs/*" stops at docs' own files.
		return p, nil
	}
	return append(p, anyDepth), nil
}

func isLiteral(segment string) bool { return !strings.ContainsAny(segment, `*?\`) }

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
