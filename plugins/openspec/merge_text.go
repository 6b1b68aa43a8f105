package openspec

import (
	"fmt"
	"slices"
	"strings"
)

// mergedSpec is the result of merging one delta.
type mergedSpec struct {
	*merge
	id       string
	text     string // with the line endings of the file it replaces
	emptied  bool   // no requirement block is left
	warnings []string
}

// mergeSpec merges a change's delta into the main spec of an id.
func mergeSpec(base *baseline, d *Delta, change, id string) (*mergedSpec, []Problem) {
	m, problems := applyDelta(base, d)
	if problems != nil {
		return nil, problems
	}
	s := &mergedSpec{merge: m, id: id}
	for _, r := range d.orphans {
		s.warn("requirement %q on line %d of the delta is under no delta heading, so it is not merged", r.Name, r.Line)
	}
	parts := s.opening(change)
	opened := len(parts)
	for i, next := range m.successors() {
		s.warnOfLostNote(&base.Requirements[i], next)
		if next != nil {
			parts = append(parts, next.Raw)
		}
	}
	for _, r := range m.added {
		parts = append(parts, r.Raw)
	}
	s.emptied = len(parts) == opened
	if base.Start >= 0 {
		parts = append(parts, trim(base.Join(base.End, len(base.Lines))))
	}
	parts = slices.DeleteFunc(parts, func(part string) bool { return part == "" })
	s.text = withLineEndings(trimEnd(squeezeEmptyLines(strings.Join(parts, "\n\n")))+"\n", base.file)
	return s, nil
}

func (s *mergedSpec) warn(format string, args ...any) {
	s.warnings = append(s.warnings, s.id+": "+fmt.Sprintf(format, args...))
}

// opening returns the paragraphs that precede the first requirement.
func (s *mergedSpec) opening(change string) []string {
	base, purpose := s.base, statedPurpose(&s.delta.Document)
	if !base.exists {
		if len(s.absent) > 0 {
			s.warn("the spec is new, so there is nothing to remove")
		}
		return []string{s.newSpec(change, purpose)}
	}
	if kept := statedPurpose(&base.Document); purpose != "" && kept != "" && kept != purpose {
		s.warn("the spec keeps its Purpose; to use the delta's, edit the main spec")
	}
	for _, r := range s.absent {
		s.warn("there is no requirement %q to remove", r.Name)
	}
	if base.Start < 0 {
		return []string{trimEnd(base.file), "## Requirements"}
	}
	first := base.End
	if len(base.Requirements) > 0 {
		first = base.Requirements[0].Line - 1
	}
	return []string{trimEnd(base.Join(0, base.Start)), base.Lines[base.Start].Text, trimEnd(base.Join(base.Start+1, first))}
}

// newSpec returns a spec up to and including its Requirements heading.
func (s *mergedSpec) newSpec(change, purpose string) string {
	const layout = "# %s Specification\n\n## Purpose\n%s\n\n## Requirements"
	if purpose != "" {
		text := fmt.Sprintf(layout, s.id, purpose)
		if read := purposeAsRead(text); read != "" {
			if utf16Len(read) < minPurposeLength {
				s.warn("the Purpose is under %d characters, which fails a strict validation; say more in the main spec", minPurposeLength)
			}
			return text
		}
		s.warn("the delta's Purpose has a comment, heading or open fence that would break the spec; replace the placeholder written instead")
	}
	return fmt.Sprintf(layout, s.id, placeholderStart+change+placeholderEnd)
}

// purposeAsRead returns the Purpose that validation would find in a new spec,
// or "" if the spec is unsound.
func purposeAsRead(text string) string {
	spec := ParseSpec(text)
	purpose, _, problem := spec.mainSections()
	if problem != nil || strings.Contains(text, "<!--") || len(spec.StructureProblems()) > 0 {
		return ""
	}
	return spec.Content(purpose)
}

// statedPurpose returns the text under "## Purpose", or "" if it is all code
// and comments. Here alone a comment hides headings, since templates leave
// their instructions in one.
func statedPurpose(d *Document) string {
	lines := d.Lines
	if strings.Contains(d.Text, "<!--") {
		lines = ParseDocument(blankComments(d.Text)).Lines
	}
	start := 1 + slices.IndexFunc(lines, func(l Line) bool {
		title, _ := l.Title()
		return l.Level == 2 && strings.EqualFold(title, "Purpose")
	})
	end, prose := start, false
	for ; start > 0 && end < len(lines) && lines[end].Level != 2; end++ {
		prose = prose || !lines[end].Fenced && trim(lines[end].Text) != ""
	}
	if !prose {
		return ""
	}
	return trim(d.Join(start, end))
}

// blankComments turns HTML comments into spaces, keeping their line breaks.
func blankComments(text string) string {
	out := []byte(text)
	open := -1 // where the text of the current comment starts
	for i := range out {
		if open < 0 && strings.HasPrefix(text[i:], "<!--") {
			open = i + len("<!--")
		}
		if open < 0 || text[i] == '\n' {
			continue
		}
		out[i] = ' '
		if inside := text[min(open, i+1) : i+1]; strings.HasSuffix(inside, "-->") || strings.HasSuffix(inside, "--!>") {
			open = -1
		}
	}
	return string(out)
}

// warnOfLostNote warns when a block takes along a section that only followed it.
func (s *mergedSpec) warnOfLostNote(old, next *Requirement) {
	at := noteIn(old)
	if next == old || at < 0 {
		return
	}
	note := trim(old.Raw[old.Lines[at].Start-old.Lines[0].Start:])
	if next == nil || strings.Count(next.Raw, note) < strings.Count(old.Raw, note) {
		s.warn("the section %q counts as part of requirement %q, and is lost with its old text; to keep it, move it above \"## Requirements\"", trim(old.Lines[at].Text), old.Name)
	}
}

// noteIn returns the index of the first line in a block that a reader would
// take for the heading of something else, or -1.
func noteIn(r *Requirement) int {
	for i := 1; i < len(r.Lines); i++ {
		if level := renderedLevel(r.Lines[i].Text); !r.Lines[i].Fenced && level >= 1 && level <= 3 {
			return i
		}
	}
	return -1
}

// renderedLevel returns the level at which CommonMark shows a "#" heading, or 0.
func renderedLevel(line string) int {
	if level, rest := cutRun(unindent(line), '#'); level <= 6 && atBreak(rest) {
		return level
	}
	return 0
}

// unindent drops the up to three spaces that CommonMark allows before a block.
func unindent(line string) string {
	spaces, _ := cutRun(line, ' ')
	return line[min(spaces, 3):]
}

// squeezeEmptyLines shortens each run of empty lines outside fences to one.
func squeezeEmptyLines(text string) string {
	var out strings.Builder
	out.Grow(len(text))
	var code fence
	wasEmpty := false
	for line := range strings.Lines(text) {
		empty := !code.covers(trimStart(line)) && line == "\n"
		if !empty || !wasEmpty {
			out.WriteString(line)
		}
		wasEmpty = empty
	}
	return out.String()
}

// withLineEndings gives text the line ending that is commonest in model. A tie
// goes to CRLF.
func withLineEndings(text, model string) string {
	text = strings.ReplaceAll(text, "\r\n", "\n")
	if crlf := strings.Count(model, "\r\n"); crlf > 0 && 2*crlf >= strings.Count(model, "\n") {
		return strings.ReplaceAll(text, "\n", "\r\n")
	}
	return text
}
