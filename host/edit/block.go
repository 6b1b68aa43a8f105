package edit

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/sluice/sluice/host/fault"
)

const (
	beginWord = "sluice:begin "
	endWord   = "sluice:end "
)

// ownedBlock is a [Block] that Sluice wrote.
type ownedBlock struct {
	Name string `json:"name"`
	Text string `json:"text"`
	// Spaced says that the blank line above it is Sluice's too.
	Spaced bool `json:"spaced,omitempty"`
}

// span is where a block stands: its body, and around that its two marker lines.
type span struct{ start, bodyStart, bodyEnd, end int }

// addBlock checks a block and adds it, with plain and complete lines, unless it is there.
func addBlock(blocks []Block, block Block) ([]Block, error) {
	if block.Text = plain(block.Text); block.Text != "" && !strings.HasSuffix(block.Text, "\n") {
		block.Text += "\n"
	}
	unfit := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("-_.:/ ", r)
	}
	switch {
	case block.Name == "" || strings.ContainsFunc(block.Name, unfit) || strings.TrimSpace(block.Name) != block.Name:
		return nil, fmt.Errorf("%q is not a block's name: use letters, digits and hyphens", block.Name)
	case strings.Contains(block.Text, beginWord) || strings.Contains(block.Text, endWord) || strings.ContainsAny(block.Text, "\r\x00"):
		return nil, fmt.Errorf("block %q holds a marker or a control character", block.Name)
	case slices.Contains(blocks, block):
		return blocks, nil
	case slices.ContainsFunc(blocks, func(other Block) bool { return other.Name == block.Name }):
		return nil, fmt.Errorf("block %q is given two different texts", block.Name)
	}
	return append(blocks, block), nil
}

func (d *document) applyBlocks(want []Block) error {
	last := d.record.Blocks
	if len(last)+len(want) == 0 {
		return nil
	}
	if err := d.checkEncoding(); err != nil {
		return err
	}
	if err := d.checkTOML(want); err != nil {
		return err
	}
	d.record.Blocks = nil
	atEnd := false
	for _, old := range last {
		if slices.ContainsFunc(want, func(block Block) bool { return block.Name == old.Name }) {
			continue
		}
		wasLast, err := d.removeBlock(old)
		if err != nil {
			return err
		}
		atEnd = atEnd || wasLast
	}
	for _, block := range want {
		var old *ownedBlock
		if i := slices.IndexFunc(last, func(old ownedBlock) bool { return old.Name == block.Name }); i >= 0 {
			old = &last[i]
		}
		if err := d.putBlock(block, old); err != nil {
			return err
		}
	}
	if len(d.record.Blocks) == 0 {
		if !atEnd {
			d.record.Tail = "" // the last line ending is now the user's
		}
		d.tidy()
	}
	return nil
}

// putBlock writes a block and records it. Old is its last record, if any.
func (d *document) putBlock(block Block, old *ownedBlock) error {
	at, found, err := d.findBlock(block.Name)
	if err != nil {
		return err
	}
	owned := ownedBlock{Name: block.Name, Text: block.Text, Spaced: old != nil && old.Spaced}
	switch body := d.text[at.bodyStart:at.bodyEnd]; {
	case !found:
		d.extend("")
		text := d.marker(beginWord, block.Name) + "\n" + block.Text + d.marker(endWord, block.Name) + "\n"
		if owned.Spaced = d.text != ""; owned.Spaced {
			text = "\n" + text
		}
		err = d.rewriteBlock(block, len(d.text), len(d.text), d.native(text))
	case old == nil && sameLines(body, block.Text):
		return nil
	case old == nil:
		return d.taken(at.start, fmt.Sprintf("a different block %q", block.Name))
	case old.Text != block.Text && plain(body) != block.Text:
		var guests string
		if guests, err = d.vacate(at, *old); err == nil {
			endLine := d.native(d.marker(endWord, block.Name) + "\n")
			err = d.rewriteBlock(block, at.bodyStart, at.end, d.native(block.Text)+endLine+guests)
		}
	}
	d.record.Blocks = append(d.record.Blocks, owned)
	return err
}

// rewriteBlock replaces a range with text that holds the block, if that does not clash.
func (d *document) rewriteBlock(block Block, start, end int, text string) error {
	if err := d.checkClash(block, start, end, text); err != nil {
		return err
	}
	d.replace(start, end, text)
	return nil
}

// removeBlock also reports whether the block ended the file.
func (d *document) removeBlock(old ownedBlock) (wasLast bool, err error) {
	at, found, err := d.findBlock(old.Name)
	if !found {
		return false, err
	}
	guests, err := d.vacate(at, old)
	if err != nil {
		return false, err
	}
	if old.Spaced && at.start > 0 {
		if above := d.lineStart(at.start - 1); plain(d.text[above:at.start]) == "\n" {
			at.start = above
		}
	}
	wasLast = at.end == len(d.text) && guests == ""
	d.replace(at.start, at.end, guests)
	return wasLast, nil
}

// vacate makes sure that a block's body can go, and returns the lines in it that
// are someone else's and must stay.
func (d *document) vacate(at span, old ownedBlock) (guests string, err error) {
	body := d.text[at.bodyStart:at.bodyEnd]
	own := body
	if d.isTOML() {
		if own, guests, err = d.splitTables(at, old); err != nil {
			return "", err
		}
	}
	if !sameLines(own, old.Text) {
		return "", d.edited(at.bodyStart+firstDifference(body, old.Text), fmt.Sprintf("block %q", old.Name))
	}
	return guests, nil
}

// sameLines compares texts but for the white space that editors and formatters change.
func sameLines(a, b string) bool {
	lines := func(text string) (lines []string) {
		for line := range strings.Lines(text) {
			if line = strings.TrimSpace(line); line != "" {
				lines = append(lines, line)
			}
		}
		return lines
	}
	return slices.Equal(lines(a), lines(b))
}

func (d *document) isTOML() bool { return strings.EqualFold(path.Ext(d.name), ".toml") }

func (d *document) marker(word, name string) string {
	if d.isTOML() {
		return "# " + word + name
	}
	return "<!-- " + word + name + " -->"
}

// findBlock refuses markers that are anything but one pair in order, or none.
func (d *document) findBlock(name string) (at span, found bool, err error) {
	begin, end := d.marker(beginWord, name), d.marker(endWord, name)
	stray := func(offset int, problem string) error {
		return fault.Conflict.New("%s: %s", d.place(offset), problem).
			WithHint("Leave one %q line followed by one %q line, or delete the block.", begin, end)
	}
	offset, begun := 0, false
	for line := range strings.Lines(d.text) {
		switch marker := strings.TrimSpace(line); {
		case marker == begin && !begun:
			at.start, at.bodyStart, begun = offset, offset+len(line), true
		case marker == end && begun && !found:
			at.bodyEnd, at.end, found = offset, offset+len(line), true
		case marker == begin || marker == end:
			return span{}, false, stray(offset, fmt.Sprintf("this marker of block %q is repeated or out of order", name))
		}
		offset += len(line)
	}
	if begun && !found {
		return span{}, false, stray(at.start, fmt.Sprintf("block %q has lost its end marker", name))
	}
	return at, found, nil
}
