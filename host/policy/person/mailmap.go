package person

import (
	"cmp"
	"strings"
)

// mailmap is the lines of a file in the format of gitmailmap(5).
type mailmap []mapping

// mapping replaces what proper has, in a commit's ident that has all that given has.
type mapping struct{ proper, given ident }

func parseMailmap(text string) (m mailmap) {
	for line := range strings.Lines(strings.TrimPrefix(text, "\ufeff")) {
		first, rest, ok := strings.Cut(line, ">")
		if !ok || strings.HasPrefix(strings.TrimSpace(line), "#") {
			continue
		}
		proper := parse(first)
		given := ident{address: proper.address}
		if second, _, ok := strings.Cut(rest, ">"); ok && !strings.HasPrefix(strings.TrimSpace(second), "#") {
			given = parse(second)
		}
		m = append(m, mapping{proper, given})
	}
	return m
}

// aliases returns who, the proper form of that, and each ident that is mapped to it.
func (m mailmap) aliases(who ident) []ident {
	proper := who
	for _, line := range m {
		if line.given.address == who.address && cmp.Or(line.given.name, who.name) == who.name {
			proper = ident{cmp.Or(line.proper.name, proper.name), cmp.Or(line.proper.address, proper.address)}
		}
	}
	all := []ident{who, proper}
	for _, line := range m {
		if line.proper.address == proper.address || line.proper.name != "" && line.proper.name == proper.name {
			all = append(all, line.proper, line.given)
		}
	}
	return all
}
