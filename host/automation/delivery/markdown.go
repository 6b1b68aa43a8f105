package delivery

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sluice/sluice/host/automation/forge"
	"github.com/sluice/sluice/host/sys/lazy"
	"github.com/sluice/sluice/host/sys/safetext"
	"github.com/sluice/sluice/store"
)

const (
	// maxBodyBytes is within the 65,536 characters that GitHub takes, which is the least of the forges.
	maxBodyBytes = 60_000
	// maxLineBytes and maxTextBytes bound an item of a list, and a text of several lines.
	maxLineBytes, maxTextBytes = 600, 8 << 10
)

// section is Markdown beneath a heading, in pieces that can be left out from the end.
type section struct {
	heading string
	pieces  []string
}

// line defuses a text for one line.
func line(text string) string { return forge.DefuseLine(safetext.Excerpt(text, maxLineBytes)) }

// headline returns the first line of a refusal. The others may quote a check's output, which is not for an issue.
func headline(text string) string {
	first, _, _ := strings.Cut(text, "\n")
	return safetext.Abridge(first, maxLineBytes)
}

func (s *section) item(text string) { s.pieces = append(s.pieces, "- "+line(text)+"\n") }

func (s *section) text(text string) {
	if text = strings.TrimSpace(text); text != "" {
		s.pieces = append(s.pieces, forge.Defuse(safetext.Excerpt(text, maxTextBytes))+"\n\n")
	}
}

// verbatim adds a block of code, which is defused too, since forges differ in what a block protects.
func (s *section) verbatim(text string) {
	if text = strings.TrimSpace(forge.DefusePlain(text)); text != "" {
		s.pieces = append(s.pieces, "    "+strings.ReplaceAll(text, "\n", "\n    ")+"\n")
	}
}

func (s section) size() (n int) {
	for _, piece := range s.pieces {
		n += len(piece)
	}
	return n
}

// render fits sections into so many bytes. The short ones are whole, and the long ones share what is left.
func render(sections []section, room int) string {
	const frameBytes = 50 // a heading's marks, and the count of what is left out
	sections = slices.DeleteFunc(slices.Clone(sections), func(s section) bool { return s.pieces == nil })
	var sizes []int
	for _, s := range sections {
		sizes, room = append(sizes, s.size()), room-len(s.heading)-frameBytes
	}
	if room < 0 {
		return ""
	}
	slices.Sort(sizes)
	share := room
	for i, size := range sizes {
		if share = room / (len(sizes) - i); size > share {
			break
		}
		room -= size
	}
	var b strings.Builder
	for _, s := range sections {
		fmt.Fprintf(&b, "\n### %s\n\n", s.heading)
		left := share
		for i, piece := range s.pieces {
			if left -= len(piece); left < 0 {
				fmt.Fprintf(&b, "\n… and %d more.\n", len(s.pieces)-i)
				break
			}
			b.WriteString(piece)
		}
	}
	return b.String()
}

// The lines between which a body is Sluice's.
const opening, closing = "<!-- sluice-work: Sluice rewrites all from here to the matching line -->", "<!-- /sluice-work -->"

// around returns what people have written before and after Sluice's part of a body. If they have
// deleted one of its lines, all of it is theirs.
func around(body string) (before, after string) {
	if end := strings.LastIndex(body, closing); end >= 0 {
		if start := strings.LastIndex(body[:end], opening); start >= 0 {
			return body[:start], body[end+len(closing):]
		}
	}
	if strings.TrimSpace(body) == "" {
		return "", ""
	}
	return body + "\n\n", ""
}

var htmlComment = lazy.Regexp(`(?s)<!--.*?-->`)

// description returns what people have written in a body, without a template's comments.
func description(body string) string {
	before, after := around(body)
	return strings.TrimSpace(htmlComment().ReplaceAllString(strings.ReplaceAll(before+after, "\r\n", "\n"), ""))
}

// closingLines are the only ones by which what Sluice posts closes an issue.
func closingLines(p store.Proposal) string {
	var b strings.Builder
	for _, issue := range p.Closes {
		fmt.Fprintf(&b, "Closes #%d\n", issue)
	}
	if p.Delivers != "" {
		b.WriteString(p.Delivers + "\n")
	}
	return b.String()
}

// hasClosingLines reports whether a body has them where Sluice puts them, however the forge keeps its blanks.
func hasClosingLines(body string, p store.Proposal) bool {
	return strings.Contains(safetext.Squeeze(body), safetext.Squeeze(closingLines(p)+closing))
}
