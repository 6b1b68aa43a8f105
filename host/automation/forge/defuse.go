package forge

import (
	"strings"
	"unicode"

	"github.com/sluice/sluice/host/sys/lazy"
	"github.com/sluice/sluice/host/sys/safetext"
)

// gap is a space of no width. A reader does not see it, and no forge's pattern reaches across it.
const gap = "\u200b"

var (
	wordWithAt  = lazy.Regexp(`\S*@\S*`)
	address     = lazy.Regexp(`^[^@]*[a-zA-Z0-9]@[^@]*$`) // or a package's version
	bareLink    = lazy.Regexp(`(?i)://|www\.`)
	issueNumber = lazy.Regexp(`#(\d)`)
	command     = lazy.Regexp(`(?m)^([\t\pZ\x{feff}]*)/`)
	keyword     = lazy.Regexp(`(?i)clos(?:e[sd]?|ing)|fix(?:e[sd]|ing)?|resolv(?:e[sd]?|ing)|implement(?:s|ed|ing)?|reopen(?:s|ed)?`)
	reference   = lazy.Regexp(`(?i)^(?:issues?\s*)?\S*(?:https?:|[#!/-]\d)`)
)

// DefusePlain returns text for a title or a merge message, where no Markdown protects it. The
// result reads the same, but mentions nobody, closes no issue, runs no command and holds no [Marker].
func DefusePlain(text string) string {
	return issueNumber().ReplaceAllString(disarm(text), "#"+gap+"${1}")
}

// disarm is [DefusePlain], but for the links to issues, which it keeps.
func disarm(text string) string {
	text = disarmKeywords(strings.Join(lines(text), "\n"))
	text = wordWithAt().ReplaceAllStringFunc(text, func(word string) string {
		if address().MatchString(word) && !bareLink().MatchString(word) { // a link may end at the @
			return word
		}
		return strings.NewReplacer("@"+gap, "@"+gap, "@", "@"+gap).Replace(word) // it may have been defused before
	})
	return command().ReplaceAllString(text, "${1}"+gap+"/")
}

// lines splits text wherever some reader would, and spells out what else is not printable.
func lines(text string) []string {
	return safetext.Lines(strings.NewReplacer("\u2028", "\n", "\u2029", "\n", "<!--", "<"+gap+"!--").Replace(text))
}

// disarmKeywords breaks each closing keyword that comes before an issue, in any of its spellings.
func disarmKeywords(text string) string {
	const longestReference = 600
	var b strings.Builder
	done := 0
	for _, at := range keyword().FindAllStringIndex(text, -1) {
		rest := strings.TrimLeftFunc(text[at[1]:], func(r rune) bool { return r == ':' || unicode.IsSpace(r) })
		if len(rest) < len(text)-at[1] && reference().MatchString(rest[:min(len(rest), longestReference)]) {
			middle := at[0] + 2
			b.WriteString(text[done:middle] + gap)
			done = middle
		}
	}
	return b.String() + text[done:]
}

var (
	bullet     = lazy.Regexp(`^(?:[-*+]|\d{1,9}[.)]) `)
	blockStart = lazy.Regexp(`^[#>=+:-]|^(\d{1,9})([.)](?: |$))`)
	// A code span is kept only if nothing in it or before it could make a parser end it elsewhere.
	inline = lazy.Regexp("(?:^| )`[^`<|\\[\\\\]+`|[a-zA-Z0-9](?:_+[a-zA-Z0-9]+)+|&[#a-zA-Z]|!$|[<`*_~|$\\[\\]\\\\]")
)

// Defuse is [DefusePlain] for a comment or a description. It keeps lines, lists and simple code
// spans, and shows all other Markdown and HTML as it was written.
func Defuse(text string) string {
	var out []string
	for line := range strings.SplitSeq(DefusePlain(text), "\n") {
		line = strings.Trim(line, " \t")
		mark := bullet().FindString(line)
		out = append(out, mark+literal(strings.TrimLeft(line[len(mark):], " \t")))
	}
	return strings.Join(out, "\n")
}

// DefuseLine is [Defuse] for text that must stay on one line, as in a table's cell.
func DefuseLine(text string) string {
	return literal(DefusePlain(safetext.Squeeze(text)))
}

// literal escapes the Markdown of a line.
func literal(line string) string {
	line = inline().ReplaceAllStringFunc(line, func(found string) string {
		switch {
		case found == "<": // a link that a forge makes of a bare URL would swallow a backslash before it
			return "&lt;"
		case found[0] == '&':
			return "&amp;" + found[1:]
		case len(found) == 1:
			return `\` + found
		}
		return found
	})
	if at := blockStart().FindStringSubmatchIndex(line); at != nil {
		mark := max(at[4], 0)
		return line[:mark] + `\` + line[mark:]
	}
	return line
}

// Code returns text as one code span, from which it can be copied. It must follow a space or start a line.
func Code(text string) string {
	text = disarmKeywords(strings.Join(lines(text), " "))
	if strings.Contains(text, "|") || strings.TrimSpace(text) == "" { // no span holds a bar both in a table and outside one
		return DefuseLine(text)
	}
	longest, run := 0, 0
	for _, r := range text {
		if run++; r != '`' {
			run = 0
		}
		longest = max(longest, run)
	}
	if longest > 0 {
		text = " " + text + " "
	}
	fence := strings.Repeat("`", longest+1)
	return fence + text + fence
}
