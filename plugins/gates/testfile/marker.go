package testfile

import "strings"

// Marker is code that keeps tests from running.
type Marker struct {
	Name string
	// Focus is true if it runs only this test, and false if it skips this test.
	Focus bool
}

// Marker returns the first marker in a line, outside its strings and comments.
// It sees one line, so it takes the inside of a longer string for code.
func (l *Language) Marker(line string) (Marker, bool) {
	line = strings.TrimLeft(line, " \t")
	if l.comment == "" || strings.HasPrefix(line, "*") { // inside a block comment
		return Marker{}, false
	}
	for i := 0; i < len(line); {
		rest := line[i:]
		switch c := line[i]; {
		case c == '.' || c == '@' || c == '#' && l.comment != "#":
			if marker, ok := l.markerAt(rest); ok {
				return marker, true
			}
			i++
		case isNameByte(c):
			if i == 0 || line[i-1] != '.' {
				if marker, ok := l.markerAt(rest); ok {
					return marker, true
				}
			}
			for i < len(line) && isNameByte(line[i]) {
				i++
			}
		case strings.HasPrefix(rest, l.comment):
			return Marker{}, false
		case strings.HasPrefix(rest, "/*"):
			_, after, _ := strings.Cut(rest, "*/")
			i = len(line) - len(after)
		case c != ' ' && strings.IndexByte(l.quotes, c) >= 0:
			i += quotedLength(rest)
		default:
			i++
		}
	}
	return Marker{}, false
}

func (l *Language) markerAt(code string) (Marker, bool) {
	if name := firstName(l.skips, code); name != "" {
		return Marker{Name: name}, true
	}
	name := firstName(l.focuses, code)
	return Marker{Name: name, Focus: true}, name != ""
}

// firstName returns the name of the marker with which code starts, or "".
func firstName(markers []string, code string) string {
	for _, marker := range markers {
		if marker[0] != code[0] {
			continue
		}
		rest, ok := strings.CutPrefix(code, marker)
		if ok && (rest == "" || !isNameByte(rest[0]) || strings.HasSuffix(marker, "(")) {
			return strings.Trim(marker, ".(#[")
		}
	}
	return ""
}

// quotedLength measures the string with which code starts.
func quotedLength(code string) int {
	for i := 1; i < len(code); i++ {
		switch code[i] {
		case '\\':
			i++
		case code[0]:
			return i + 1
		}
	}
	return len(code)
}

func isNameByte(c byte) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || c == '_' || c == '$'
}
