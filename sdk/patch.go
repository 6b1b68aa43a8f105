package sdk

import (
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice/sluice/sdk/abi"
	"github.com/sluice/sluice/sdk/internal/scan"
)

// Patch is what a change did to the lines of one file. It comes from
// [Input.Patches].
type Patch struct {
	File File
	// Decoded is true if the file is UTF-16, which the lines show as UTF-8.
	Decoded bool

	commit string
	first  abi.Content
	in     *Input
}

// Hunk is a run of changed lines with up to three unchanged ones on each side.
type Hunk struct {
	Lines []Line
}

// LineKind says what a change did to a line.
type LineKind byte

// The kinds of a [Line], each the mark that a diff gives it.
const (
	LineAdded     LineKind = '+'
	LineRemoved   LineKind = '-'
	LineUnchanged LineKind = ' '
)

// Line is one line of a [Patch] or a file. One past 8 MiB comes as several, which
// overlap and have the same numbers.
type Line struct {
	Kind LineKind
	// Path is the Path of the patch's [File].
	Path string
	// Number counts from 1 in the file after the change, and OldNumber in the
	// file before. Each is zero if the line is not on that side.
	Number, OldNumber int
	// Text has no line ending, LF or CRLF, and no byte order mark.
	Text string
}

// Findingf makes a finding about the line or, if it was removed, its file.
func (l Line) Findingf(format string, args ...any) Finding {
	finding := FileFindingf(l.Path, format, args...)
	finding.Line = l.Number
	return finding
}

// WithoutNULs returns the line less its NUL bytes, and whether it had any. That is
// how a shell reads it, and what is left of ASCII that was written as UTF-16.
func (l Line) WithoutNULs() (_ Line, had bool) {
	if had = scan.Contains(l.Text, 0); had {
		l.Text = strings.ReplaceAll(l.Text, "\x00", "")
	}
	return l, had
}

// Lines yields the lines of every hunk, in order.
func (p Patch) Lines() iter.Seq[Line] {
	return func(yield func(Line) bool) { p.parse(func() bool { return true }, yield) }
}

// MayHold is false only if none of the patch's lines holds any of the texts, even
// [Line.WithoutNULs]. It is many times faster than looking at each line.
func (p Patch) MayHold(texts ...string) bool {
	return p.first.More || scan.Contains(p.first.Text, 0) ||
		slices.ContainsFunc(texts, func(text string) bool { return scan.Holds(p.first.Text, text) })
}

// Hunks yields the patch a hunk at a time.
func (p Patch) Hunks() iter.Seq[Hunk] {
	return func(yield func(Hunk) bool) {
		var lines []Line
		flush := func() bool {
			hunk := Hunk{Lines: lines}
			lines = nil
			return hunk.Lines == nil || yield(hunk)
		}
		p.parse(flush, func(line Line) bool {
			lines = append(lines, line)
			return true
		})
		flush()
	}
}

// parse reports the start of each hunk and each line, until told to stop.
func (p Patch) parse(onHunk func() bool, onLine func(Line) bool) {
	var oldNumber, number int
	inHunk := false
	var line Line
	rest := func(offset int64) any {
		return abi.ChangeReadParams{Commit: p.commit, Paths: []string{p.File.Path}, Split: true, Offset: offset}
	}
	p.in.eachLine(p.first, abi.HostChangeRead, rest, func(text string, continues bool) bool {
		if continues {
			line.Text = lineText(text, false)
			return onLine(line)
		}
		line = Line{Kind: LineKind(text[0]), Path: p.File.Path}
		valid := inHunk
		switch line.Kind {
		case LineAdded:
			line.Number = number
			number++
		case LineRemoved:
			line.OldNumber = oldNumber
			oldNumber++
		case LineUnchanged:
			line.Number, line.OldNumber = number, oldNumber
			number++
			oldNumber++
		case '\\': // "\ No newline at end of file"
			return true
		default:
			if oldNumber, number, inHunk = parseHunkHeader(text); inHunk {
				return onHunk()
			}
			valid = false
		}
		if !valid {
			// The line is not quoted: it may hold a secret.
			p.in.failOn(fmt.Errorf("the patch of %s is not a unified diff", p.File.Path))
			return false
		}
		line.Text = lineText(text[1:], line.Number == 1 || line.OldNumber == 1)
		return onLine(line)
	})
}

// parseHunkHeader reads the two starts of "@@ -12,3 +14,5 @@".
func parseHunkHeader(header string) (oldStart, start int, ok bool) {
	ranges, ok := strings.CutPrefix(header, "@@ -")
	ranges, _, _ = strings.Cut(ranges, " @@")
	before, after, _ := strings.Cut(ranges, " +")
	before, _, _ = strings.Cut(before, ",")
	after, _, _ = strings.Cut(after, ",")
	oldStart, oldErr := strconv.Atoi(before)
	start, err := strconv.Atoi(after)
	return oldStart, start, ok && oldErr == nil && err == nil
}
