package openspec

import (
	"fmt"
	"strings"
)

// Spec is a main spec.
type Spec struct {
	Document
	// Lines[Start:End] is the first "## Requirements" section with its
	// heading. Both are -1 if there is none.
	Start, End   int
	Requirements []Requirement // the blocks in that section
}

// ParseSpec reads a main spec. Any text is accepted.
func ParseSpec(text string) *Spec {
	s := &Spec{Document: ParseDocument(text), Start: -1, End: -1}
	for i := range s.Lines {
		if s.Lines[i].Level != 2 {
			continue
		}
		if s.Start >= 0 {
			s.End = i
			break
		}
		if title, _ := s.Lines[i].Title(); strings.EqualFold(title, "Requirements") {
			s.Start, s.End = i, len(s.Lines)
		}
	}
	if s.Start >= 0 {
		s.Requirements = s.requirements(s.Start+1, s.End)
	}
	return s
}

// StructureProblems returns what makes a spec unsafe to merge into: delta
// headings, requirements outside their section, and repeated names.
func (s *Spec) StructureProblems() (problems []Problem) {
	first := make(map[string]int, len(s.Requirements))
	for i := range s.Lines {
		var message string
		switch line := &s.Lines[i]; line.Level {
		case 2:
			if title, _ := line.Title(); operationOf(FoldName(title)) != "" {
				message = fmt.Sprintf(`"## %s" belongs in a change, not in a main spec; delete the heading and keep its requirements under "## Requirements"`, title)
			}
		case 3:
			switch name, ok := line.RequirementName(); {
			case !ok:
			case i < s.Start || i >= s.End:
				message = fmt.Sprintf(`requirement %q is outside "## Requirements", where nothing reads it; move it into that section`, name)
			case first[name] > 0:
				message = fmt.Sprintf("requirement %q is already on line %d; rename one or join the two", name, first[name])
			default:
				first[name] = i + 1
			}
		}
		if message != "" {
			problems = append(problems, Problem{i + 1, message})
		}
	}
	return problems
}
