package openspec

import (
	"strings"
	"unicode/utf8"
)

// Task is a checkbox line of a tasks file.
type Task struct {
	Line   int    // from 1; only LF ends a line
	Indent string // the whitespace before the list marker
	// Text[BoxStart:BoxEnd] of the file as given is what the brackets hold.
	BoxStart, BoxEnd int
	Done             bool
	Text             string // trimmed, with the id
	ID               string // such as "1.2" or "3.1a"; may be empty or repeated
	Group            Group
}

// Group is the "##" heading above a task. It is zero before the first.
type Group struct {
	Line   int
	Number string // "2" for "## 2. Tests"; empty if not numbered
	Title  string // without the number
}

// ParseTasks returns every task of a file, nested, fenced and commented ones too.
func ParseTasks(text string) (tasks []Task) {
	var group Group
	end, number := 0, 0
	if strings.HasPrefix(text, bom) {
		end = len(bom)
	}
	for end < len(text) {
		line := text[end:]
		if at := indexByte(line, '\n'); at >= 0 {
			line = line[:at+1]
		}
		end, number = end+len(line), number+1
		item := trimStart(line)
		if heading, ok := parseGroup(line, item); ok {
			group = heading
			group.Line = number
			continue
		}
		rest, ok := cutListMarker(item)
		if !ok {
			continue
		}
		if rest, ok = strings.CutPrefix(trimStart(rest), "["); !ok {
			continue
		}
		box, after, closed := strings.Cut(rest, "]")
		if !closed || !isCheckbox(box, after) {
			continue
		}
		description := trim(strings.TrimSuffix(after, "\n"))
		if at := indexByte(description, '\r'); at >= 0 {
			description = trimEnd(description[:at])
		}
		mark := trim(box)
		tasks = append(tasks, Task{
			Line: number, Indent: line[:len(line)-len(item)], Group: group,
			BoxStart: end - len(rest), BoxEnd: end - len(rest) + len(box),
			Done: mark == "x" || mark == "X", Text: description, ID: taskID(description),
		})
	}
	return tasks
}

// isCheckbox tells a checkbox from other brackets, such as a link's.
func isCheckbox(box, after string) bool {
	mark := trim(box)
	if mark == "" && box != "" {
		return true
	}
	return len(mark) <= utf8.UTFMax && utf16Len(mark) <= 1 && !strings.HasPrefix(after, "(") && !strings.HasPrefix(after, "[")
}

// cutListMarker returns what follows a bullet or an item's number.
func cutListMarker(item string) (rest string, ok bool) {
	digits, rest := cutDigits(item)
	switch {
	case rest == "" || len(digits) > 9:
		return "", false
	case digits == "":
		return rest[1:], rest[0] == '-' || rest[0] == '*' || rest[0] == '+'
	}
	return rest[1:], rest[0] == '.' || rest[0] == ')'
}

// parseGroup reads a line, given also without its indent, as a "##" heading.
func parseGroup(line, item string) (g Group, ok bool) {
	rest, ok := strings.CutPrefix(item, "##")
	if !ok || !isShallow(line, item) || !atBreak(rest) {
		return g, false
	}
	if number, after := cutDigits(strings.TrimLeft(rest, " \t")); number != "" && strings.HasPrefix(after, ".") && atBreak(after[1:]) {
		g.Number, rest = number, after[1:]
	}
	g.Title = trim(rest)
	return g, true
}

// isShallow reports whether a line is item after at most three spaces.
func isShallow(line, item string) bool {
	spaces, _ := cutRun(line, ' ')
	return spaces <= 3 && spaces == len(line)-len(item)
}

// atBreak reports whether the rest of a line is empty or starts with a blank.
func atBreak(rest string) bool {
	return rest == "" || rest[0] == ' ' || rest[0] == '\t' || rest == "\n" || rest == "\r\n" || rest == "\r"
}

// taskID returns the dotted number that opens a description, or "".
func taskID(description string) string {
	rest, parts := "."+description, 0
	for ; len(rest) > 1 && rest[0] == '.' && rest[1]-'0' <= 9; parts++ {
		_, rest = cutDigits(rest[1:])
	}
	for rest != "" && isLetter(rest[0]) {
		rest = rest[1:]
	}
	if parts < 2 || rest != "" && !startsWithSpace(rest) {
		return ""
	}
	return description[:len(description)-len(rest)]
}
