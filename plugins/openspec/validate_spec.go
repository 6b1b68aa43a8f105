package openspec

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/sluice/sluice/sdk/abi"
)

// Lengths in UTF-16 code units.
const (
	minPurposeLength = 50
	maxBodyLength    = 500
)

// Archiving writes the change's id between these when a new spec has no Purpose.
const (
	placeholderStart = "TBD - created by archiving change "
	placeholderEnd   = ". Update Purpose after archive."
)

const addScenario = `add "#### Scenario: <name>" with its WHEN and THEN steps below it`

func (p *Project) validateMainSpec(id string) []abi.Issue {
	spec, err := p.Spec(id)
	if err != nil {
		f := findings{file: SpecFile(id)}
		f.addProblems(Problem{0, unreadable(err)})
		return f.issues
	}
	return ValidateSpec(id, spec)
}

// ValidateSpec checks a main spec.
func ValidateSpec(id string, s *Spec) []abi.Issue {
	f := findings{file: SpecFile(id)}
	purpose, requirements, problem := s.mainSections()
	if problem != nil {
		f.addProblems(*problem)
		return f.issues
	}
	f.checkPurpose(s, purpose)
	if len(requirements.Children) == 0 {
		f.add(abi.LevelError, requirements.Line, `the spec has no requirement; add "### Requirement: <name>" under this heading`)
	}
	for _, r := range requirements.Children {
		f.checkOutlined(s, r)
	}
	f.addProblems(s.StructureProblems()...)
	for _, r := range s.Requirements {
		f.checkBody(r)
	}
	return f.byLine()
}

// mainSections finds the two sections without which a file is no spec.
func (s *Spec) mainSections() (purpose, requirements *Section, problem *Problem) {
	outline := s.Outline()
	purpose, requirements = FindSection(outline, "Purpose"), FindSection(outline, "Requirements")
	switch {
	case purpose == nil:
		problem = &Problem{1, `the spec has no Purpose; add "## Purpose" and say below it what the capability is for`}
	case s.Content(purpose) == "":
		problem = &Problem{purpose.Line, "the Purpose is empty; say below this heading what the capability is for"}
	case requirements == nil:
		problem = &Problem{1, `the spec has no Requirements section; add "## Requirements" above the first requirement`}
	}
	return purpose, requirements, problem
}

func (f *findings) checkPurpose(s *Spec, purpose *Section) {
	if line := placeholderLine(s.Lines[purpose.Line:purpose.End]); line > 0 {
		f.add(abi.LevelWarning, purpose.Line+line, "the Purpose is still a placeholder; replace it with what the capability is for")
	} else if text := s.Content(purpose); len(text) < minPurposeLength*utf8.UTFMax && utf16Len(text) < minPurposeLength {
		f.add(abi.LevelWarning, purpose.Line, "the Purpose has only %d characters; describe the capability in %d or more", utf16Len(text), minPurposeLength)
	}
}

// placeholderLine returns which of a Purpose's lines, from 1, shows that it was
// never written, or 0.
func placeholderLine(lines []Line) int {
	opening, generated := true, 0
	for i, line := range lines {
		text := trim(line.Text)
		if line.Fenced || text == "" {
			continue
		}
		if opening && opensWithMarker(text) {
			return i + 1
		}
		opening, text = false, line.Text
		if at := strings.Index(text, placeholderStart); at >= 0 && generated == 0 {
			generated, text = i+1, text[at:]
		}
		if generated > 0 && strings.Contains(text, placeholderEnd) {
			return generated
		}
	}
	return 0
}

// opensWithMarker tells "TODO" and "todo:" from a sentence such as "Todo lists sync".
func opensWithMarker(text string) bool {
	rest, ok := cutPrefixFold(text, "TBD")
	if !ok {
		if rest, ok = cutPrefixFold(text, "TODO"); !ok {
			return false
		}
	}
	if next, _ := utf8.DecodeRuneInString(rest); next == '_' || unicode.In(next, unicode.L, unicode.N, unicode.M) {
		return false
	}
	marker := text[:len(text)-len(rest)]
	next, size := utf8.DecodeRuneInString(strings.TrimLeft(rest, " \t"))
	return marker == strings.ToUpper(marker) || size == 0 || strings.ContainsRune(":-–—.,;()[]{}", next)
}

// checkOutlined checks a direct child of Requirements, which counts as a
// requirement whatever its title.
func (f *findings) checkOutlined(s *Spec, r *Section) {
	lines := trimLines(s.Lines[r.Line:r.End])
	// The tool trims a section's text, so an indented heading that opens it ends the body.
	for len(lines) > 0 && trimStart(lines[0].Text) == "" {
		lines = lines[1:]
	}
	text := ""
	if len(lines) > 0 && headingLevel(trimStart(lines[0].Text)) == 0 {
		text = body(lines)
	}
	if text == "" {
		text = r.Title
	}
	if text == "" {
		f.add(abi.LevelError, r.Line, `this heading has neither a title nor text; write "### Requirement: <name>" or delete it`)
	} else if len(text) > maxBodyLength && utf16Len(text) > maxBodyLength {
		f.add(abi.LevelInfo, r.Line, "%q runs to more than %d characters; consider splitting it", r.Title, maxBodyLength)
	}
	for _, scenario := range r.Children {
		if s.Content(scenario) != "" {
			return
		}
	}
	f.add(abi.LevelError, r.Line, "%q has no scenario; %s", r.Title, addScenario)
	f.add(abi.LevelWarning, r.Line, `%q cannot be tested without a scenario; a bullet or bold line is not one, so use a "####" heading`, r.Title)
}

func (f *findings) checkBody(r Requirement) {
	switch text := r.Body(); {
	case text == "":
		f.add(abi.LevelError, r.Line, "requirement %q has no text; below its heading, state what the system SHALL or MUST do", r.Name)
	case !hasWord(text, "SHALL") && !hasWord(text, "MUST"):
		f.add(abi.LevelWarning, r.Line, "requirement %q has no SHALL or MUST in its text; use one, in capitals, before the first scenario", r.Name)
	}
}

// hasWord reports whether word stands in text between ASCII word boundaries.
func hasWord(text, word string) bool {
	inWord := func(i int) bool {
		return i >= 0 && i < len(text) && (isLetter(text[i]) || text[i]-'0' <= 9 || text[i] == '_')
	}
	for start := 0; ; start++ {
		at := indexByte(text[start:], word[0])
		if at < 0 {
			return false
		}
		if start += at; strings.HasPrefix(text[start:], word) && !inWord(start-1) && !inWord(start+len(word)) {
			return true
		}
	}
}
