package openspec

import (
	"slices"
	"strings"
)

// Requirement is a block that starts at "### Requirement: <name>" and ends at
// the next such heading or "##" heading.
type Requirement struct {
	Name  string
	Line  int    // of the heading, from 1
	Raw   string // the whole block, less trailing whitespace
	Lines []Line // of Raw: the heading, then the rest
}

// Scenario is a "####" heading in a requirement.
type Scenario struct {
	Title string // without "Scenario:"
	Line  int
	Empty bool
}

// RequirementName returns the name that a requirement's heading gives.
func (l Line) RequirementName() (name string, ok bool) {
	if l.Fenced || len(l.Text) < 4 || l.Text[:3] != "###" || l.Text[3] == '#' {
		return "", false
	}
	rest, ok := cutPrefixFold(trimStart(l.Text[3:]), "Requirement:")
	if !ok || rest == "" {
		return "", false
	}
	return cleanName(rest), true
}

func cleanName(s string) string { return trim(trimClosingHashes(trimStart(s))) }

// requirements returns the blocks in Lines[from:to].
func (d *Document) requirements(from, to int) (blocks []Requirement) {
	var name string
	start := -1
	finish := func(end int) {
		if start >= 0 {
			blocks = append(blocks, Requirement{name, start + 1, trimEnd(d.Join(start, end)), trimLines(d.Lines[start:end])})
		}
		start = -1
	}
	for i := from; i < to; i++ {
		if line := &d.Lines[i]; line.Level == 2 {
			finish(i)
		} else if line.Text == "" || line.Text[0] != '#' {
			continue
		} else if next, ok := line.RequirementName(); ok {
			finish(i)
			name, start = next, i
		}
	}
	finish(to)
	return blocks
}

// trimLines drops trailing whitespace, as the tool does before it reads a block.
// Bare marks such as "#### " on the last line thereby stop being a heading.
func trimLines(lines []Line) []Line {
	for len(lines) > 0 && trimStart(lines[len(lines)-1].Text) == "" {
		lines = lines[:len(lines)-1]
	}
	if last := len(lines) - 1; last >= 0 && lines[last].Level > 0 && headingLevel(trimEnd(lines[last].Text)) == 0 {
		lines = slices.Clone(lines)
		lines[last].Level = 0
	}
	return lines
}

// Body returns the statement of the requirement: its prose before any heading.
func (r Requirement) Body() string { return body(r.Lines[1:]) }

func body(lines []Line) string {
	var prose, fields []string
	for _, line := range lines {
		if line.Level > 0 {
			break
		}
		switch text := trim(line.Text); {
		case line.Fenced || text == "":
		case isField(text):
			fields = append(fields, text)
		default:
			prose = append(prose, text)
		}
	}
	if prose == nil {
		prose = fields
	}
	return strings.Join(prose, "\n")
}

// isField reports whether a line starts like "**Priority**:".
func isField(line string) bool {
	rest, ok := strings.CutPrefix(line, "**")
	if !ok {
		return false
	}
	end := strings.IndexByte(rest, '*')
	return end > 0 && strings.HasPrefix(rest[end:], "**:")
}

// Scenarios returns the requirement's scenarios, empty ones included.
func (r Requirement) Scenarios() (scenarios []Scenario) {
	for i, line := range r.Lines {
		if line.Level == 4 {
			title, _ := cutPrefixFold(trimClosingHashes(trimStart(line.Text[4:])), "Scenario:")
			scenarios = append(scenarios, Scenario{trim(title), r.Line + i, !hasSteps(r.Lines[i+1:])})
		}
	}
	return scenarios
}

// hasSteps reports whether the lines after a scenario's heading give it content.
func hasSteps(lines []Line) bool {
	for _, line := range lines {
		if trimStart(line.Text) != "" {
			return line.Level == 0 || line.Level > 4
		}
	}
	return false
}

// LostScenarios returns the titles that current has more often than next.
func LostScenarios(current, next Requirement) (titles []string) {
	kept := map[string]int{}
	for _, s := range next.Scenarios() {
		kept[s.Title]++
	}
	for _, s := range current.Scenarios() {
		if kept[s.Title]--; kept[s.Title] < 0 {
			titles = append(titles, s.Title)
		}
	}
	return titles
}

func (r Requirement) hasScenario() bool {
	for i := range r.Lines {
		if r.Lines[i].Level == 4 && hasSteps(r.Lines[i+1:]) {
			return true
		}
	}
	return false
}
