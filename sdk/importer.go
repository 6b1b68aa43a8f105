package sdk

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"runtime"
	"runtime/debug"

	"github.com/sluice/sluice/sdk/abi"
	"github.com/sluice/sluice/sdk/internal/guest"
)

// Import is one reading of another tracker's file.
type Import struct {
	// Name is the file's name without its folder, or "stdin".
	Name string
	// Text is the whole file as UTF-8, with no byte order mark and with plain
	// line feeds.
	Text string

	notes  []abi.ImportNote
	noteAt map[string]int
}

// Note reports that something of an item, such as a task's id, was left behind
// or guessed. Items are grouped by message, so keep the item out of it.
func (in *Import) Note(item, message string) {
	at, known := in.noteAt[message]
	if !known {
		if in.noteAt == nil {
			in.noteAt = map[string]int{}
		}
		at, in.noteAt[message] = len(in.notes), len(in.notes)
		in.notes = append(in.notes, abi.ImportNote{Message: message})
	}
	if note := &in.notes[at]; len(note.Items) == 0 || note.Items[len(note.Items)-1] != item {
		note.Items = append(note.Items, item)
	}
}

// Problemf blames a line of the file, or with zero all of it. An importer returns
// it as its error, perhaps with a Hint.
func Problemf(line int, format string, args ...any) *abi.Problem {
	return &abi.Problem{Line: line, Message: fmt.Sprintf(format, args...)}
}

// Importer adds an importer to the module, for `sluice work import --from name`.
// Call it from init. An error from [Problemf] refuses the file; any other, or a
// panic, is the importer's own failure. Sluice checks the tasks' ids, limits and
// dependencies, and names the Line of a task that it refuses.
func Importer(name string, read func(*Import) ([]abi.Draft, error), options ...Option) {
	method := guest.NewMethod(func(_ guest.Host, _ json.RawMessage, given abi.ImportInput) (abi.ImportResult, error) {
		if runtime.GOARCH == "wasm" {
			// An importer's memory limit grows with its file, past the one
			// that the collector is tuned for.
			debug.SetGCPercent(100)
			debug.SetMemoryLimit(math.MaxInt64)
		}
		in := &Import{Name: given.Name, Text: given.Text}
		tasks, err := read(in)
		if problem, ok := errors.AsType[*abi.Problem](err); ok {
			return abi.ImportResult{Tasks: []abi.Draft{}, Problem: problem}, nil
		}
		if tasks == nil {
			tasks = []abi.Draft{}
		}
		return abi.ImportResult{Tasks: tasks, Notes: in.notes}, err
	})
	register[struct{}](name, abi.KindImporter, options, map[string]guest.Method{abi.MethodImport: method})
}
