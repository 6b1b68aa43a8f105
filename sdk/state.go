package sdk

import (
	"encoding/json"
	"fmt"

	"github.com/sluice/sluice/sdk/abi"
)

// Key names a value that a plugin keeps between tasks, as JSON:
//
//	const lowest = sdk.Key[int]("lowest")
//
// A plugin sees only its own keys. It reads its writes at once, but they are
// stored only if the task completes. Every method needs [State].
type Key[T any] string

// Get returns the key's value, and whether it is set.
func (k Key[T]) Get(in *Input) (value T, ok bool, err error) {
	var entry abi.StateEntry
	if err := in.host.Ask(abi.HostStateGet, abi.StateEntry{Key: string(k)}, &entry); err != nil {
		return value, false, err
	}
	if entry.Value == nil || string(entry.Value) == "null" {
		return value, false, nil
	}
	if err := json.Unmarshal(entry.Value, &value); err != nil {
		return value, false, fmt.Errorf("read state %q: %w", k, err)
	}
	return value, true, nil
}

// Set stores a value. One that encodes as null deletes the key.
func (k Key[T]) Set(in *Input, value T) error {
	encoded, err := json.Marshal(value)
	if err != nil {
		return fmt.Errorf("write state %q: %w", k, err)
	}
	return k.put(in, encoded)
}

// Delete unsets the key.
func (k Key[T]) Delete(in *Input) error { return k.put(in, nil) }

func (k Key[T]) put(in *Input, value json.RawMessage) error {
	return in.host.Ask(abi.HostStateSet, abi.StateEntry{Key: string(k), Value: value}, new(abi.StateEntry))
}
