// Package safetext makes other people's text safe to show.
//
// It is not a public API; only sdk/... is.
package safetext

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/sluice/sluice/host/sys/lazy"
)

// Line spells out control characters but the tab, and those that reorder text.
func Line(text string) string {
	var b strings.Builder
	for _, r := range text {
		if r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
			b.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

var folder = strings.NewReplacer("\r\n", " ↵ ", "\n", " ↵ ")

// Fold is [Line] for text that may have several lines, where there is room for only one. It marks where they end.
func Fold(text string) string { return Line(folder.Replace(text)) }

// Lines splits text at its line ends, and makes each a [Line].
func Lines(text string) (lines []string) {
	for line := range strings.Lines(text) {
		lines = append(lines, Line(strings.TrimRight(line, "\r\n")))
	}
	return lines
}

// Excerpt returns a text or, if it has more than so many bytes, its start and an ellipsis.
func Excerpt(text string, most int) string {
	if len(text) <= most {
		return text
	}
	return strings.ToValidUTF8(text[:most], "") + "…"
}

// Abridge is [Excerpt] for a text that may be screened for keys later. It leaves no part of a word of
// ASCII, since a key that is cut would pass for none.
func Abridge(text string, most int) string {
	if len(text) <= most {
		return text
	}
	inWord := func(r rune) bool { return ' ' < r && r <= '~' }
	if inWord(rune(text[most])) {
		most = len(strings.TrimRightFunc(text[:most], inWord))
	}
	return Excerpt(text, len(strings.TrimRight(text[:most], " ")))
}

// Tail returns the last bytes of a text, less any part of a character.
func Tail(text string, most int) string {
	return strings.ToValidUTF8(text[max(0, len(text)-most):], "")
}

// Squeeze puts a text on one line, with one space between its words. It escapes nothing.
func Squeeze(text string) string { return strings.Join(strings.Fields(text), " ") }

// plainWord is at the start of a text that does not start with an address, a path or an id.
var plainWord = lazy.Regexp(`^[a-z][a-z']*[.,:;]?(\s|$)`)

// Capital begins a text with one, unless that would change a name.
func Capital(text string) string {
	if !plainWord().MatchString(text) {
		return text
	}
	return strings.ToUpper(text[:1]) + text[1:]
}

// Stop ends a text with a full stop, unless it is empty or has an end already.
func Stop(text string) string {
	text = strings.TrimRight(text, ":, ")
	if last, _ := utf8.DecodeLastRuneInString(text); text == "" || strings.ContainsRune(".?…", last) {
		return text
	}
	return text + "."
}

// Sentence makes one of a phrase, such as an error's message. It escapes nothing.
func Sentence(phrase string) string { return Stop(Capital(phrase)) }
