package confedit

import (
	"path"
	"reflect"
	"strings"
)

// applyWhole makes the file's content what is wanted, or with nil removes the file.
func (d *document) applyWhole(want *string) error {
	last := d.record.Whole
	holds := func(text *string) bool {
		return text != nil && plain(d.text) == plain(strings.TrimPrefix(*text, byteOrderMark))
	}
	switch {
	case want == nil && last == nil:
		return nil
	case !d.exists:
		d.replace(0, 0, *want)
	case last == nil && (holds(want) || d.says(*want)):
		return nil
	case last == nil:
		return d.taken(firstDifference(d.text, *want), "a different file")
	case holds(want), want != nil && *want == *last:
	case !holds(last) && !d.says(*last):
		return d.edited(firstDifference(d.text, *last), "the file")
	case want == nil:
		d.replace(0, len(d.text), "")
		d.tidy()
	default:
		d.mark = ""
		d.replace(0, len(d.text), *want)
	}
	d.record.Whole = want
	return nil
}

// says reports whether a Markdown or TOML file differs from a text only in its layout.
func (d *document) says(text string) bool {
	if !d.isTOML() {
		return strings.EqualFold(path.Ext(d.name), ".md") && wording(d.text) == wording(text)
	}
	now, err := parseTOML(d.text)
	written, _ := parseTOML(text)
	return err == nil && reflect.DeepEqual(now, written)
}
