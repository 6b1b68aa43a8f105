package openspec

import "strings"

// taskNotes are what a task's text says in asides such as "(depends: 1.2, 2.1)",
// which the openspec tool takes for prose.
type taskNotes struct {
	// ordered is true if a note replaces the order of the file, even with nothing.
	ordered                      bool
	depends, files, requirements []string
	// unclosed is true if a note lacks its closing bracket, and so was not read.
	unclosed bool
}

// take reads the notes in a text, and returns the text without them.
func (n *taskNotes) take(text string) string {
	var kept strings.Builder
	closers := pairBrackets(text)
	from := 0
	for i := 0; i < len(text); i++ {
		switch end, opens := closers[i]; {
		case !opens || strings.HasPrefix(text[end:], "](") && !n.isNote(text[end+2:]): // a link
		case end == 0:
			n.unclosed = n.unclosed || n.isNote(text[i+1:])
		case n.isNote(text[i+1 : end]):
			n.read(text[i+1 : end])
			kept.WriteString(trimEnd(text[from:i]))
			i, from = end, end+1
		}
	}
	return trim(kept.String() + text[from:])
}

// pairBrackets maps the offset of each ( or [ outside code to that of its partner,
// or to 0.
func pairBrackets(text string) map[int]int {
	closers := map[int]int{}
	var open []int
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '`':
			i += strings.IndexByte(text[i+1:], '`') + 1
		case '(', '[':
			open, closers[i] = append(open, i), 0
		case ')', ']':
			if last := len(open) - 1; last >= 0 {
				closers[open[last]], open = i, open[:last]
			}
		}
	}
	return closers
}

func (n *taskNotes) isNote(aside string) bool {
	list, _ := n.listFor(aside)
	return list != nil
}

// read takes the inside of a note, which may hold several, with semicolons
// between them.
func (n *taskNotes) read(aside string) {
	var list *[]string
	for _, clause := range splitOutside(aside, ';') {
		if next, rest := n.listFor(clause); next != nil {
			list, clause = next, rest
		}
		n.ordered = n.ordered || list == &n.depends
		for _, value := range splitOutside(clause, ',') {
			if value = strings.Trim(strings.Join(strings.FieldsFunc(value, isSpace), " "), "`\"“”"); value != "" {
				*list = append(*list, value)
			}
		}
	}
}

// listFor returns the list that a clause's key names, if any, and its values.
func (n *taskNotes) listFor(clause string) (list *[]string, values string) {
	clause = trimStart(clause)
	if rest, ok := cutPrefixFold(clause, "depends on "); ok && rest != "" && rest[0]-'0' <= 9 {
		return &n.depends, rest
	}
	const longestKey = 20
	key, _, found := strings.Cut(clause[:min(len(clause), longestKey)], ":")
	if !found {
		return nil, ""
	}
	switch values = clause[len(key)+1:]; FoldName(key) {
	case "depends", "depends on", "depends-on", "depends_on", "dependencies", "deps":
		return &n.depends, values
	case "files", "file":
		return &n.files, values
	case "requirements", "requirement":
		return &n.requirements, values
	}
	return nil, ""
}

// splitOutside splits text at each separator that is not in braces, brackets,
// double quotes or backticks.
func splitOutside(text string, separator byte) (parts []string) {
	from, depth := 0, 0
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '`' || c == '"':
			i += strings.IndexByte(text[i+1:], c) + 1
		case c == '{' || c == '(' || c == '[':
			depth++
		case c == '}' || c == ')' || c == ']':
			depth--
		case c == separator && depth <= 0:
			parts, from = append(parts, text[from:i]), i+1
		}
	}
	return append(parts, text[from:])
}
