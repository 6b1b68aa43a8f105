package openspec

import "strings"

// foreignLine returns the first line of a spec that is not its title, its
// Purpose or part of a requirement, or 0. Only a spec without one may be
// deleted, so the text is read as a person sees it rendered, and doubt counts
// against it.
func foreignLine(s *Spec) int {
	if s.Start < 0 {
		return foreignInOpening(s.Lines)
	}
	if line := foreignInOpening(s.Lines[:s.Start]); line > 0 {
		return line
	}
	blocks := s.Requirements
	for i := s.Start + 1; i < len(s.Lines); i++ {
		if len(blocks) > 0 && blocks[0].Line == i+1 {
			if at := foreignInBlock(&blocks[0]); at >= 0 {
				return i + 1 + at
			}
			i, blocks = i+len(blocks[0].Lines)-1, blocks[1:]
		} else if trim(s.Lines[i].Text) != "" {
			return i + 1
		}
	}
	return 0
}

// foreignInOpening is [foreignLine] for the lines above the requirements.
func foreignInOpening(lines []Line) int {
	titled, inPurpose := false, false
	for i, line := range lines {
		if trim(line.Text) == "" {
			continue
		}
		text := unindent(line.Text)
		level, title := cutRun(text, '#')
		if !startsWithSpace(title) || len(title) < 2 {
			level = 0
		}
		own := inPurpose
		switch {
		case line.Fenced:
		case level == 2:
			inPurpose = strings.EqualFold(trim(title), "Purpose")
			own = inPurpose
		case level == 1:
			own, titled = !titled && !inPurpose, true
		case opensHTMLHeading(text), underlines(text, lines[:i]):
			own = false
		}
		if !own {
			return i + 1
		}
	}
	return 0
}

// foreignInBlock returns the index of a line that is neither the statement nor
// a scenario with its one list of steps, or -1.
func foreignInBlock(r *Requirement) int {
	if at := noteIn(r); at >= 0 {
		return at
	}
	var reader blockReader
	for i := 1; i < len(r.Lines); i++ {
		if !reader.owns(r.Lines[i], r.Lines[1:i]) {
			return i
		}
	}
	return -1
}

// blockReader follows the lists in a requirement, a line at a time.
type blockReader struct {
	part      blockPart
	itemStart int  // the column of the open list item's text, or 0
	wrapping  bool // that item's paragraph may go on, indented or not
}

type blockPart int

const (
	inStatement blockPart = iota
	beforeSteps
	inSteps
	afterSteps
)

// owns reports whether the next line belongs to the requirement.
func (b *blockReader) owns(line Line, above []Line) bool {
	item := trimStart(line.Text)
	if item == "" {
		if b.itemStart, b.wrapping = 0, false; b.part == inSteps {
			b.part = afterSteps
		}
		return true
	}
	text, nested := cutColumns(line.Text, b.itemStart)
	block := unindent(text)
	lazy := b.wrapping && b.part == inSteps && !opensBlock(block)
	switch {
	case line.Fenced:
		if b.wrapping = false; !nested {
			b.itemStart = 0
		}
		return true
	case underlines(block, above):
		return false
	case (nested || lazy) && renderedLevel(text) == 0 && !opensHTMLHeading(item):
		b.wrapping = !opensBlock(block)
		return true
	}
	b.itemStart = listTextColumn(line.Text)
	b.wrapping = b.itemStart > 0
	switch {
	case opensScenario(line.Text):
		b.part = beforeSteps
		return true
	case b.part == inStatement:
		return item[0] != '|' && item[0] != '<'
	case b.wrapping && b.part != afterSteps:
		b.part = inSteps
		return true
	}
	return false
}

// cutColumns drops an indent of the given width, if that is not 0 and the line has it.
func cutColumns(line string, width int) (rest string, ok bool) {
	for i, column := 0, 0; width > 0 && i < len(line) && (line[i] == ' ' || line[i] == '\t'); i++ {
		if column = nextColumn(column, rune(line[i])); column >= width {
			return line[i+1:], true
		}
	}
	return line, false
}

// listTextColumn returns the column at which a list item's text starts, or 0.
func listTextColumn(line string) (column int) {
	rest, ok := cutListMarker(trimStart(line))
	if !ok || !startsWithSpace(rest) {
		return 0
	}
	for _, r := range line[:len(line)-len(trimStart(rest))] {
		column = nextColumn(column, r)
	}
	return column
}

func nextColumn(column int, r rune) int {
	if r == '\t' {
		return column + 4 - column%4
	}
	return column + 1
}

// opensBlock reports whether text starts a quote, table, tag, list or rule.
func opensBlock(text string) bool {
	if rest, ok := cutListMarker(text); ok && atBreak(rest) || strings.IndexAny(text, ">|<") == 0 {
		return true
	}
	marks := strings.Join(strings.Fields(text), "")
	return !startsWithSpace(text) && len(marks) >= 3 && strings.Trim(marks, "-*_") == ""
}

func opensScenario(line string) bool {
	level, title := cutRun(unindent(line), '#')
	_, named := cutPrefixFold(trimStart(title), "Scenario:")
	return level == 4 && startsWithSpace(title) && named
}

func opensHTMLHeading(text string) bool {
	rest, ok := cutPrefixFold(text, "<h")
	if !ok || rest == "" || rest[0] < '1' || rest[0] > '6' {
		return false
	}
	return len(rest) == 1 || !isLetter(rest[1]) && rest[1] != '_' && rest[1]-'0' > 9
}

// underlines reports whether text makes a heading of the last line above.
func underlines(text string, above []Line) bool {
	if text == "" || text[0] != '=' && text[0] != '-' || len(above) == 0 {
		return false
	}
	_, rest := cutRun(text, text[0])
	return trim(rest) == "" && trim(above[len(above)-1].Text) != ""
}
