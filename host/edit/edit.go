// Package edit changes Sluice's part of a file that belongs to someone else, and
// takes the change back. It works on bytes alone and touches no disk.
//
// It is not a public API; only sdk/... is.
package edit

import (
	"encoding/json"

	"github.com/sluice/sluice/host/fault"
)

// File is a file's content, or its absence.
type File struct {
	// Name is used in messages. Its extension tells a [Block]'s syntax: TOML for
	// .toml, and otherwise Markdown.
	Name   string
	Exists bool
	Data   []byte
}

// Edit is something that should be true of a file: a [Whole], [Value], [Element]
// or [Block]. Only values and elements can share a file with another type.
type Edit interface{ isEdit() }

// Whole is the entire content of a file.
type Whole struct{ Text string }

// Value is a JSON value under a path of object keys. Missing parents are made.
type Value struct {
	Path []string
	JSON json.RawMessage
}

// Element is one element of the JSON array under a path of object keys. A missing
// array is made, with its parents.
type Element struct {
	Path []string
	JSON json.RawMessage
}

// Block is text between two comment lines that carry its name, in TOML or Markdown.
type Block struct{ Name, Text string }

func (Whole) isEdit()   {}
func (Value) isEdit()   {}
func (Element) isEdit() {}
func (Block) isEdit()   {}

// Record is what Sluice last wrote in one file. Keep it as JSON between calls of
// [Apply]. The zero value stands for a file in which Sluice owns nothing.
type Record struct {
	// Created says that there was no file before.
	Created bool `json:"created,omitempty"`
}

// IsZero reports whether Sluice owns nothing in the file.
func (r Record) IsZero() bool { return !r.Created }

// Apply returns the file with the wanted edits in it and without those of the last
// record that are no longer wanted, and the record for the next call. With nothing
// wanted it uninstalls; the result may then be a file that does not exist.
//
// It fails with [fault.Conflict] rather than overwrite what someone else wrote,
// and with [fault.Invalid] if the file cannot be parsed. Both name the line.
func Apply(file File, last Record, want []Edit) (File, Record, error) {
	return File{}, Record{}, fault.Failed.New("%s: editing is not built yet", file.Name)
}
