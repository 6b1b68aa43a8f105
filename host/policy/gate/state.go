package gate

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/sluice/sluice/runtime"
	"github.com/sluice/sluice/sdk/abi"
)

// The limits of a plugin's state. The last two are for one ruling.
const (
	maxKeyBytes   = 256
	maxValueBytes = 64 << 10
	maxWrites     = 1000
	maxWriteBytes = 1 << 20
)

// state is one gate's view of its plugin's keys: its own writes, over stored
// values that are each read once.
type state struct {
	plugin        string
	load          func(ctx context.Context, plugin, key string) (json.RawMessage, error)
	reads, writes map[string]json.RawMessage
	written       int // bytes in the values of writes
}

func newState(plugin string, load func(context.Context, string, string) (json.RawMessage, error)) *state {
	return &state{plugin: plugin, load: load, reads: map[string]json.RawMessage{}, writes: map[string]json.RawMessage{}}
}

func (s *state) get(ctx context.Context, entry abi.StateEntry, _ runtime.Scope) (abi.StateEntry, error) {
	if err := checkKey(entry.Key); err != nil {
		return entry, err
	}
	value, known := s.writes[entry.Key]
	if !known {
		value, known = s.reads[entry.Key]
	}
	if !known {
		stored, err := s.load(ctx, s.plugin, entry.Key)
		if err != nil {
			return entry, err
		}
		value = unsetAsNil(stored)
		s.reads[entry.Key] = value
	}
	return abi.StateEntry{Key: entry.Key, Value: value}, nil
}

func (s *state) set(_ context.Context, entry abi.StateEntry, _ runtime.Scope) (abi.StateEntry, error) {
	if err := checkKey(entry.Key); err != nil {
		return entry, err
	}
	entry.Value = unsetAsNil(entry.Value)
	before, rewrite := s.writes[entry.Key]
	written := s.written - len(before) + len(entry.Value)
	switch {
	case !utf8.Valid(entry.Value):
		return entry, runtime.Refuse(abi.CodeInvalid, "the value of %q is not UTF-8", entry.Key)
	case len(entry.Value) > maxValueBytes:
		return entry, runtime.Refuse(abi.CodeTooLarge, "the value of %q has %d bytes, past the limit of %d KiB", entry.Key, len(entry.Value), maxValueBytes>>10)
	case written > maxWriteBytes || !rewrite && len(s.writes) == maxWrites:
		return entry, runtime.Refuse(abi.CodeTooLarge, "one decision sets at most %d keys and %d MiB", maxWrites, maxWriteBytes>>20)
	}
	s.writes[entry.Key], s.written = entry.Value, written
	return entry, nil
}

func checkKey(key string) error {
	if key == "" || len(key) > maxKeyBytes || strings.ContainsFunc(key, unicode.IsControl) {
		return runtime.Refuse(abi.CodeInvalid, "a key has 1 to %d bytes and no control characters", maxKeyBytes)
	}
	return nil
}

func unsetAsNil(value json.RawMessage) json.RawMessage {
	if len(value) == 0 || string(value) == "null" {
		return nil
	}
	return value
}

func entries(values map[string]json.RawMessage) []abi.StateEntry {
	var sorted []abi.StateEntry
	for _, key := range slices.Sorted(maps.Keys(values)) {
		sorted = append(sorted, abi.StateEntry{Key: key, Value: values[key]})
	}
	return sorted
}
