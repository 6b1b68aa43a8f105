package confedit

import (
	"slices"
	"strings"
	"unicode"
)

// wording is Markdown without what a formatter changes: wrapping, bullets, quotes and
// escapes. Each word follows a space. A line with no word, such as a fence, counts as one.
func wording(text string) string {
	var all strings.Builder
	for line := range strings.Lines(text) {
		words := strings.FieldsFunc(line, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
		if len(words) == 0 {
			words = strings.Fields(line)
		}
		for _, word := range words {
			all.WriteString(" " + word)
		}
	}
	return all.String()
}

// prose is the [wording] of a Markdown file outside its marked blocks.
type prose struct {
	words string
	// starts and ends map the offset in words at which a line starts or ends to that in the file.
	starts, ends map[int]int
}

func (d *document) readProse() prose {
	p := prose{starts: map[int]int{}, ends: map[int]int{}}
	var words strings.Builder
	offset, resume := 0, 0
	for line := range strings.Lines(d.text) {
		if name, begins := strings.CutPrefix(strings.TrimSpace(line), "<!-- "+beginWord); begins && offset >= resume {
			// With no end marker, only this line is passed over.
			resume = offset + 1 + max(0, strings.Index(d.text[offset:], "<!-- "+endWord+name))
		}
		if said := wording(line); said != "" && offset >= resume && !strings.Contains(line, endWord) {
			p.starts[words.Len()] = offset
			words.WriteString(said)
			p.ends[words.Len()] = offset + len(line)
		}
		offset += len(line)
	}
	p.words = words.String()
	return p
}

// find returns the last run of whole lines that says what a text says.
func (p prose) find(text string) (at span, found bool) {
	wanted := wording(text)
	for limit := len(p.words); wanted != ""; {
		i := strings.LastIndex(p.words[:limit], wanted)
		if i < 0 {
			break
		}
		start, startsLine := p.starts[i]
		if end, endsLine := p.ends[i+len(wanted)]; startsLine && endsLine {
			return span{start, start, end, end}, true
		}
		limit = i + len(wanted) - 1
	}
	return span{}, false
}

// remains reports whether most lines of a text are still there, and returns the
// place, with nothing in it, where the first of them is.
func (p prose) remains(text string) (at span, found bool) {
	lines := slices.DeleteFunc(strings.Split(text, "\n"), func(line string) bool { return wording(line) == "" })
	left := slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return !strings.Contains(p.words+" ", wording(line)+" ") })
	if 2*len(left) <= len(lines) {
		return span{}, false
	}
	first, start := strings.Index(p.words, wording(left[0])), 0
	for inWords, inFile := range p.starts {
		if inWords <= first {
			start = max(start, inFile)
		}
	}
	return span{start, start, start, start}, true
}

// findProse returns where a Markdown block stands, by its words if its markers are
// gone. The span then takes in a marker that is left beside it.
func (d *document) findProse(old ownedBlock) (span, bool, error) {
	at, found, err := d.findBlock(old.Name)
	if found {
		return at, true, nil
	}
	p := d.readProse()
	if at, found = p.find(old.Text); !found {
		at, found = p.remains(old.Text)
		return at, found, err
	}
	begin, end := d.marker(beginWord, old.Name), d.marker(endWord, old.Name)
	if above, marked := strings.CutSuffix(strings.TrimRight(d.text[:at.start], whiteSpace), begin); marked {
		at.start = len(above)
	} else if below, marked := strings.CutPrefix(strings.TrimLeft(d.text[at.end:], whiteSpace), end); marked {
		at.end = d.lineEnd(len(d.text) - len(below))
	}
	if rest := d.text[:at.start] + d.text[at.end:]; !strings.Contains(rest, begin) && !strings.Contains(rest, end) {
		err = nil
	}
	return at, true, err
}
