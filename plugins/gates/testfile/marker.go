package testfile

import (
	"slices"
	"strings"
)

// Marker is code that keeps tests from running.
type Marker struct {
	code string
	// Focus is true if it runs only this test, and false if it skips this test.
	Focus bool
}

// String returns the marker's name, such as "t.Skip".
func (m Marker) String() string { return strings.Trim(m.code, ".(#[") }

// Scanner finds one language's markers. Loops are slow in the sandbox, so it
// reads closely only the few lines that might hold one.
type Scanner struct {
	comment, quotes string
	markers         []Marker
	// endings has the last two trigrams of each marker. Wherever a marker is
	// in a line, one of the two starts at an even offset.
	endings [1 << 12]bool
}

// NewScanner returns a Scanner for a file's language. It finds nothing in an
// unknown one.
func NewScanner(file string) *Scanner {
	l := languageOf(file)
	s := &Scanner{comment: l.comment, quotes: l.quotes}
	for i, code := range slices.Concat(l.skips, l.focuses) {
		s.markers = append(s.markers, Marker{code: code, Focus: i >= len(l.skips)})
		*s.ending(code, len(code)-4), *s.ending(code, len(code)-3) = true, true
	}
	return s
}

// ending returns the entry for the three bytes at i.
func (s *Scanner) ending(text string, i int) *bool {
	return &s.endings[(uint(text[i])*961+uint(text[i+1])*31+uint(text[i+2]))%uint(len(s.endings))]
}

func (s *Scanner) mightHoldMarker(line string) bool {
	for i := 0; i+3 <= len(line); i += 2 {
		if *s.ending(line, i) {
			return true
		}
	}
	return false
}

// Find returns the first marker in a line, outside its strings and comments.
// It sees one line, so it takes the inside of a longer string for code.
func (s *Scanner) Find(line string) (Marker, bool) {
	if !s.mightHoldMarker(line) || strings.HasPrefix(strings.TrimSpace(line), "*") { // inside a block comment
		return Marker{}, false
	}
	for i := 0; i < len(line); i++ {
		switch c, rest := line[i], line[i:]; {
		case c == ' ' || c == '\t':
		case isNameByte(c) && i > 0 && (isNameByte(line[i-1]) || line[i-1] == '.'):
			// Neither "list.Skip" nor "model.fit(" holds a marker.
		case strings.IndexByte(s.quotes, c) >= 0:
			i += quotedLength(rest) - 1
		case strings.HasPrefix(rest, s.comment):
			return Marker{}, false
		case strings.HasPrefix(rest, "/*"):
			_, after, _ := strings.Cut(rest, "*/")
			i = len(line) - len(after) - 1
		default:
			for _, marker := range s.markers {
				if marker.code[0] == c && marker.starts(rest) {
					return marker, true
				}
			}
		}
	}
	return Marker{}, false
}

// starts reports whether code starts with the marker, and not a longer name.
func (m Marker) starts(code string) bool {
	rest, ok := strings.CutPrefix(code, m.code)
	return ok && (rest == "" || !isNameByte(rest[0]) || strings.HasSuffix(m.code, "("))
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
