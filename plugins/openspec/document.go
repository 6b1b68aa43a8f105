package openspec

import (
	"strings"
	"unicode/utf8"
)

// Document is a Markdown file read line by line, which is how the format is
// defined: it is not CommonMark.
type Document struct {
	Text  string // without a BOM, every line ending LF
	Lines []Line // Text split at LF; never empty
}

// Line is one line of a [Document].
type Line struct {
	Text   string
	Start  int32 // offset in the document's text
	Level  int8  // 1 to 6 for an unfenced run of # followed by whitespace, else 0
	Fenced bool  // in a code fence, or one of its two markers
}

// ParseDocument splits a file into lines and finds its fences and headings.
func ParseDocument(text string) Document {
	text = normalize(text)
	lines := make([]Line, 0, len(text)/32+1)
	var code fence
	for start := 0; start <= len(text); {
		line := Line{Text: text[start:], Start: int32(start)} //nolint:gosec // the host bounds a file far below 2 GiB
		if end := indexByte(line.Text, '\n'); end >= 0 {
			line.Text = line.Text[:end]
		}
		if line.Fenced = code.covers(trimStart(line.Text)); !line.Fenced && line.Text != "" && line.Text[0] == '#' {
			line.Level = headingLevel(line.Text)
		}
		lines = append(lines, line)
		start += len(line.Text) + 1
	}
	return Document{text, lines}
}

func headingLevel(line string) int8 {
	if n, rest := cutRun(line, '#'); n <= 6 && startsWithSpace(rest) {
		return int8(n) //nolint:gosec // at most 6
	}
	return 0
}

// normalize drops a BOM and makes every line ending LF.
func normalize(text string) string {
	text = strings.TrimPrefix(text, bom)
	if indexByte(text, '\r') >= 0 {
		text = strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")
	}
	return text
}

// Join returns Lines[from:to] as text, without the last line's ending.
func (d *Document) Join(from, to int) string {
	if from >= to {
		return ""
	}
	last := d.Lines[to-1]
	return d.Text[d.Lines[from].Start : int(last.Start)+len(last.Text)]
}

// Title returns a heading's text. A heading needs two characters after its
// marks to open a section, though one is enough to end the section before.
func (l Line) Title() (title string, ok bool) {
	if l.Level == 0 {
		return "", false
	}
	rest := l.Text[l.Level:]
	_, size := utf8.DecodeRuneInString(rest)
	return trim(rest), len(rest) > size
}

// fence is the code fence that is open, if size is not zero.
type fence struct {
	mark byte
	size int
}

// covers takes the next line, less its indent, and reports whether it is code.
func (f *fence) covers(line string) bool {
	if len(line) < 3 || line[0] != '`' && line[0] != '~' {
		return f.size > 0
	}
	switch size, rest := cutRun(line, line[0]); {
	case f.size == 0 && size < 3:
		return false
	case f.size == 0:
		*f = fence{line[0], size}
	case line[0] == f.mark && size >= f.size && trim(rest) == "":
		*f = fence{}
	}
	return true
}

// Section is a heading with all that stands under it, subsections included.
type Section struct {
	Title    string
	Line     int // of the heading, from 1; so Lines[Line:End] is the content
	End      int
	Children []*Section
}

// Outline returns every section in the order of the file.
func (d *Document) Outline() (all []*Section) {
	var open []*Section
	for i := range d.Lines {
		level := d.Lines[i].Level
		if level == 0 {
			continue
		}
		title, titled := d.Lines[i].Title()
		for len(open) > 0 && titled && d.Lines[open[len(open)-1].Line-1].Level >= level {
			last := open[len(open)-1]
			last.End, open = min(last.End, i), open[:len(open)-1]
		}
		if !titled {
			for _, s := range open {
				if d.Lines[s.Line-1].Level >= level {
					s.End = min(s.End, i)
				}
			}
			continue
		}
		s := &Section{Title: title, Line: i + 1, End: len(d.Lines)}
		if len(open) > 0 {
			parent := open[len(open)-1]
			parent.Children = append(parent.Children, s)
		}
		all, open = append(all, s), append(open, s)
	}
	return all
}

// Content returns the trimmed text under a section's heading.
func (d *Document) Content(s *Section) string { return trim(d.Join(s.Line, s.End)) }

// FindSection returns the first section so titled in any letter case, or nil.
func FindSection(outline []*Section, title string) *Section {
	for _, s := range outline {
		if len(s.Title) == len(title) && strings.EqualFold(s.Title, title) {
			return s
		}
	}
	return nil
}

// Problem is a fault at a line of a file. Its message includes the fix.
type Problem struct {
	Line    int
	Message string
}
