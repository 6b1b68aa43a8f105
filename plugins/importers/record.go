package main

import (
	"fmt"
	"strings"

	"github.com/sluice/sluice/sdk"
	"github.com/sluice/sluice/sdk/abi"
)

// reader takes fields out of objects. It keeps the first problem, so that a format
// reads as a plain list of fields, and it reports each field that nothing took.
type reader struct {
	*sdk.Import
	problem *abi.Problem
	unread  []unreadField
}

type unreadField struct{ item, within, key string }

func (r *reader) fail(line int32, format string, args ...any) {
	if r.problem == nil {
		r.problem = sdk.Problemf(int(line), format, args...)
	}
}

// is refuses a value of another kind.
func (r *reader) is(v *value, what string, want kind) bool {
	if v.kind != want {
		r.fail(v.line, "%s is %s, not %s", what, v.kind, want)
	}
	return v.kind == want
}

// take returns a field, whatever the letter case of its key, or null.
func (r *reader) take(record *value, key string) *value {
	var found *value
	for i := range record.members {
		if field := &record.members[i]; len(field.key) == len(key) && strings.EqualFold(field.key, key) {
			if found != nil {
				r.fail(field.line, "the field %q is given twice", key)
			}
			found, field.taken = field, true
		}
	}
	if found == nil {
		return &value{}
	}
	return found
}

// scalar is the text of a string or a number.
func (r *reader) scalar(v *value, what string) string {
	if v.kind != null && v.kind != number && !r.is(v, what, text) {
		return ""
	}
	return strings.TrimSpace(v.String())
}

func (r *reader) text(record *value, key string) string { return r.scalar(r.take(record, key), key) }

// word is a field such as a status, in lower case and with "_" between its parts.
func (r *reader) word(record *value, key string) string {
	return strings.ReplaceAll(strings.ReplaceAll(strings.ToLower(r.text(record, key)), "-", "_"), " ", "_")
}

func (r *reader) flag(record *value, key string) bool {
	v := r.take(record, key)
	return v.kind != null && r.is(v, key, boolean) && v.literal == "true"
}

func (r *reader) list(record *value, key string) []value {
	if v := r.take(record, key); v.kind != null && r.is(v, key, list) {
		return v.members
	}
	return nil
}

// texts returns the entries of a list that are not empty.
func (r *reader) texts(record *value, key string) (texts []string) {
	for _, entry := range r.list(record, key) {
		if text := r.scalar(&entry, "an entry of "+key); text != "" {
			texts = append(texts, text)
		}
	}
	return texts
}

// ignore takes fields that only repeat what others say.
func (r *reader) ignore(record *value, keys ...string) {
	for _, key := range keys {
		r.take(record, key)
	}
}

// leftovers collects the fields that hold something and were not taken. Within names
// the field that holds the record, with a dot.
func (r *reader) leftovers(record *value, within, item string) {
	for i := range record.members {
		if field := &record.members[i]; !field.taken && !field.isEmpty() {
			r.unread = append(r.unread, unreadField{item, within, field.key})
		}
	}
}

// noteLeftovers comes last, so that the notes that change the work lead the report.
func (r *reader) noteLeftovers() {
	for _, field := range r.unread {
		r.Note(field.item, "the field "+field.within+field.key+" is left out")
	}
}

// maxTextBytes is Sluice's limit on an objective and on an acceptance.
const maxTextBytes = 256 << 10

// section is text under a heading, which may be empty.
type section struct{ heading, body string }

// compose joins the sections that have a body, within Sluice's limit.
func (r *reader) compose(id string, sections ...section) string {
	var parts []string
	for _, s := range sections {
		if s.body != "" && s.heading != "" {
			parts = append(parts, "## "+s.heading)
		}
		if s.body != "" {
			parts = append(parts, s.body)
		}
	}
	joined := strings.Join(parts, "\n\n")
	if len(joined) > maxTextBytes {
		r.Note(id, fmt.Sprintf("text is cut at %d KiB", maxTextBytes>>10))
		return strings.ToValidUTF8(joined[:maxTextBytes], "")
	}
	return joined
}

func bullets(lines []string) string {
	if len(lines) == 0 {
		return ""
	}
	return "- " + strings.Join(lines, "\n- ")
}
