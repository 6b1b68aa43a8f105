package confedit

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sluice/sluice/host/sys/fault"
)

const byteOrderMark = "\uFEFF"

// document is a file while it is being edited.
type document struct {
	name     string
	exists   bool
	mark     string // the byte order mark, if the file has one
	text     string // all that follows the mark
	ending   string // of the first line, and so of new lines
	record   Record
	warnings []string
	// splices lead back to the text as it is on disk, whose lines messages name.
	splices []splice
	onDisk  string
}

type splice struct{ start, removed, added int }

func open(file File, last Record) *document {
	d := &document{name: file.Name, exists: file.Exists, ending: "\n"}
	if !file.Exists {
		return d
	}
	text, marked := strings.CutPrefix(string(file.Data), byteOrderMark)
	if marked {
		d.mark = byteOrderMark
	}
	if first, _, ended := strings.Cut(text, "\n"); ended && strings.HasSuffix(first, "\r") {
		d.ending = "\r\n"
	}
	d.text, d.onDisk, d.record = text, text, last
	d.record.Blocks = slices.Clone(last.Blocks)
	d.record.Values = slices.Clone(last.Values)
	d.record.Parents = slices.Clone(last.Parents)
	return d
}

func (d *document) file() File {
	if !d.exists {
		return File{Name: d.name}
	}
	return File{Name: d.name, Exists: true, Data: []byte(d.mark + d.text)}
}

// checkEncoding refuses a file in which new lines of UTF-8 would be out of place.
func (d *document) checkEncoding() error {
	if at := strings.IndexByte(d.text, 0); at >= 0 {
		return fault.Invalid.New("%s: the file is UTF-16 or not text", d.place(at)).WithHint("Save it as UTF-8.")
	}
	if at := strings.IndexByte(strings.ReplaceAll(d.text, "\r\n", " \n"), '\r'); at >= 0 {
		return fault.Invalid.New("%s: a line ends in a bare carriage return", d.place(at)).
			WithHint("Save the file with LF or CRLF line endings.")
	}
	return nil
}

// replace puts text, as it is, in place of a range.
func (d *document) replace(start, end int, text string) {
	if !d.exists {
		d.exists, d.record.Created = true, true
	}
	d.text = d.text[:start] + text + d.text[end:]
	d.splices = append(d.splices, splice{start, end - start, len(text)})
}

// native gives text the file's line endings.
func (d *document) native(text string) string { return strings.ReplaceAll(plain(text), "\n", d.ending) }

// plain gives text plain line feeds.
func plain(text string) string { return strings.ReplaceAll(text, "\r\n", "\n") }

// extend appends text that [document.tidy] takes back, after ending the last line.
func (d *document) extend(text string) {
	if d.text != "" && !strings.HasSuffix(d.text, "\n") {
		text = "\n" + text
	}
	if text != "" {
		d.replace(len(d.text), len(d.text), d.native(text))
		d.record.Tail = text
	}
}

// tidy takes back what was done to make room for edits that are now gone.
func (d *document) tidy() {
	if rest, found := strings.CutSuffix(d.text, d.native(d.record.Tail)); found {
		d.replace(len(rest), len(d.text), "")
	}
	if d.record.Created && strings.TrimSpace(d.text) == "" {
		d.exists, d.mark = false, ""
	}
	d.record = Record{}
}

// place returns the file's name and the line, on disk, of an offset in the text.
func (d *document) place(offset int) string {
	for _, s := range slices.Backward(d.splices) {
		if offset > s.start {
			offset = max(s.start, offset-s.added) + s.removed
		}
	}
	return fmt.Sprintf("%s:%d", d.name, 1+strings.Count(d.onDisk[:min(offset, len(d.onDisk))], "\n"))
}

// taken is the conflict over something that Sluice never wrote.
func (d *document) taken(offset int, what string) error {
	return fault.Conflict.New("%s: %s is already there, and Sluice did not write it", d.place(offset), what).
		WithHint("Remove or rename it, then run the command again.")
}

// edited is the conflict over something that both Sluice and the user would change.
func (d *document) edited(offset int, what string) error {
	return fault.Conflict.New("%s: %s was edited since Sluice wrote it, and Sluice now has to change or remove it", d.place(offset), what).
		WithHint("Undo the edit, or save what you need of it and delete it. Then run the command again.")
}

func (d *document) warn(offset int, format string, args ...any) {
	d.warnings = append(d.warnings, d.place(offset)+": "+fmt.Sprintf(format, args...))
}

// warnOfAdded names the keys that go with an entry of Sluice's. Left alone, as a
// server with no command, they would break the agent.
func (d *document) warnOfAdded(offset int, what string, drift drift) {
	if len(drift.added) > 0 {
		d.warn(offset, "%s goes with the keys that were added to it: %s. The backup keeps them.", what, strings.Join(drift.added, ", "))
	}
}

// lineEnd returns the offset of the line after the one that holds an offset.
func (d *document) lineEnd(offset int) int {
	if i := strings.IndexByte(d.text[offset:], '\n'); i >= 0 {
		return offset + i + 1
	}
	return len(d.text)
}

// withBlankAbove returns the start of the line above one that starts at an offset, if that is empty.
func (d *document) withBlankAbove(start int) int {
	if above := d.lineStart(max(0, start-1)); plain(d.text[above:start]) == "\n" {
		return above
	}
	return start
}

// lineStart returns the offset of the line that holds an offset.
func (d *document) lineStart(offset int) int { return strings.LastIndexByte(d.text[:offset], '\n') + 1 }

// firstDifference returns the offset in text of the first line that other lacks.
func firstDifference(text, other string) (offset int) {
	other = plain(other)
	for line := range strings.Lines(text) {
		rest, same := strings.CutPrefix(other, plain(line))
		if !same {
			break
		}
		offset, other = offset+len(line), rest
	}
	return offset
}
