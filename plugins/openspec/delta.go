package openspec

import (
	"fmt"
	"strings"
)

// Operation is the kind of a delta section.
type Operation string

// The four kinds of section.
const (
	Added    Operation = "ADDED"
	Modified Operation = "MODIFIED"
	Removed  Operation = "REMOVED"
	Renamed  Operation = "RENAMED"
)

// Delta is what one change does to one spec.
type Delta struct {
	Document
	Added, Modified []Requirement
	Removed         []Mention
	Renamed         []Rename
	// SectionLine is the line of the first delta section, or 0 if none.
	SectionLine int

	unpaired []Problem // FROM and TO lines without a partner
	orphans  []Mention // requirements outside every delta section
	strays   []Mention // other "###" headings among added and modified blocks
}

// Mention is a name at a line.
type Mention struct {
	Name string
	Line int
}

// Rename is a pair of FROM and TO lines.
type Rename struct {
	From, To string
	Line     int // of FROM
}

// ParseDelta reads a delta file. Any text is accepted.
func ParseDelta(text string) *Delta {
	d := &Delta{Document: ParseDocument(text)}
	var op Operation
	from := 0
	for i := range d.Lines {
		if d.Lines[i].Level != 2 {
			continue
		}
		if title, ok := d.Lines[i].Title(); ok {
			d.readSection(op, from, i)
			op, from = operationOf(title), i+1
			if op != "" && d.SectionLine == 0 {
				d.SectionLine = i + 1
			}
		}
	}
	d.readSection(op, from, len(d.Lines))
	return d
}

// Entries counts the operations in the delta.
func (d *Delta) Entries() int {
	return len(d.Added) + len(d.Modified) + len(d.Removed) + len(d.Renamed)
}

// operationOf returns the kind of section that a title opens, or "".
func operationOf(title string) Operation {
	for _, op := range [...]Operation{Added, Modified, Removed, Renamed} {
		if rest, ok := cutPrefixFold(title, string(op)); ok && strings.EqualFold(rest, " Requirements") {
			return op
		}
	}
	return ""
}

func (d *Delta) readSection(op Operation, from, to int) {
	switch op {
	case Added:
		d.Added = append(d.Added, d.readBlocks(from, to)...)
	case Modified:
		d.Modified = append(d.Modified, d.readBlocks(from, to)...)
	case Removed:
		d.readRemovals(from, to)
	case Renamed:
		d.readRenames(from, to)
	default:
		for _, r := range d.requirements(from, to) {
			d.orphans = append(d.orphans, Mention{r.Name, r.Line})
		}
	}
}

func (d *Delta) readBlocks(from, to int) []Requirement {
	for i := from; i < to; i++ {
		if line := &d.Lines[i]; line.Level == 3 {
			_, isRequirement := line.RequirementName()
			if title, ok := line.Title(); ok && !isRequirement {
				d.strays = append(d.strays, Mention{title, i + 1})
			}
		}
	}
	return d.requirements(from, to)
}

func (d *Delta) readRemovals(from, to int) {
	for i := from; i < to; i++ {
		name, ok := d.Lines[i].RequirementName()
		if item, bulleted := cutBullet(d.Lines[i].Text); bulleted && !d.Lines[i].Fenced {
			name, ok = quotedName(item)
		}
		if ok {
			d.Removed = append(d.Removed, Mention{name, i + 1})
		}
	}
}

func (d *Delta) readRenames(from, to int) {
	var source Mention
	dropSource := func() {
		if source.Line > 0 {
			d.unpaired = append(d.unpaired, Problem{source.Line, fmt.Sprintf(`the rename of %q has no new name; follow it with "- TO: ### Requirement: <new name>"`, source.Name)})
		}
	}
	for i := from; i < to; i++ {
		item, _ := cutBullet(d.Lines[i].Text)
		side, rest, _ := strings.Cut(item, ":")
		switch name, ok := quotedName(rest); {
		case !ok || d.Lines[i].Fenced:
		case side == "FROM":
			dropSource()
			source = Mention{name, i + 1}
		case side == "TO" && source.Line == 0:
			d.unpaired = append(d.unpaired, Problem{i + 1, fmt.Sprintf(`the rename to %q has no old name; put "- FROM: ### Requirement: <old name>" before it`, name)})
		case side == "TO":
			d.Renamed = append(d.Renamed, Rename{source.Name, name, source.Line})
			source = Mention{}
		}
	}
	dropSource()
}

// cutBullet returns a line without its indent and its bullet, if it has one.
func cutBullet(line string) (item string, ok bool) {
	item = trimStart(line)
	if item != "" && (item[0] == '-' || item[0] == '*' || item[0] == '+') {
		return trimStart(item[1:]), true
	}
	return item, false
}

// quotedName reads a requirement's heading as lists cite it, perhaps in backticks.
func quotedName(s string) (name string, ok bool) {
	if s, ok = strings.CutPrefix(strings.TrimPrefix(trimStart(s), "`"), "###"); !ok {
		return "", false
	}
	if s, ok = strings.CutPrefix(trimStart(s), "Requirement:"); !ok || s == "" {
		return "", false
	}
	if s = trim(s); len(s) > 1 {
		s = strings.TrimSuffix(s, "`")
	}
	return cleanName(s), true
}

// Conflicts returns the ways in which a delta contradicts itself, whatever the
// main spec holds: renames without a partner and names used twice.
func (d *Delta) Conflicts() []Problem {
	problems := append([]Problem(nil), d.unpaired...)
	report := func(line int, format string, args ...any) {
		problems = append(problems, Problem{line, fmt.Sprintf(format, args...)})
	}
	type use struct{ role, name string }
	first := map[use]int{}
	note := func(role, name string, line int, excluded ...string) {
		if earlier := first[use{role, name}]; earlier > 0 {
			report(line, "requirement %q is %s twice, first on line %d; keep one entry", name, role, earlier)
			return
		}
		first[use{role, name}] = line
		for _, other := range excluded {
			if at := first[use{other, name}]; at > 0 {
				report(line, "requirement %q is %s here and %s on line %d; keep one of the two", name, role, other, at)
			}
		}
	}
	for _, r := range d.Added {
		note("added", r.Name, r.Line)
	}
	for _, r := range d.Modified {
		note("modified", r.Name, r.Line, "added")
	}
	removed := map[string]int{}
	for _, r := range d.Removed {
		note("removed", r.Name, r.Line, "added", "modified")
		removed[FoldName(r.Name)] = r.Line
	}
	for _, r := range d.Renamed {
		note("renamed", r.From, r.Line)
		note("the target of a rename", r.To, r.Line)
		if at := first[use{"modified", r.From}]; at > 0 {
			report(at, "requirement %q is renamed on line %d; modify it under its new name, %q", r.From, r.Line, r.To)
		}
		if at := first[use{"added", r.To}]; at > 0 {
			report(r.Line, "the new name %q is also added on line %d; choose another name, or modify it instead of adding it", r.To, at)
		}
		if at := removed[FoldName(r.From)]; at > 0 {
			report(r.Line, "requirement %q is renamed here and removed on line %d; keep one of the two", r.From, at)
		}
	}
	return problems
}
