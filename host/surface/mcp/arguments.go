package mcp

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/sluice/sluice/sdk/abi"
)

// decode reads a tool's arguments. Null stands for an argument left out, as some
// models write it. An unknown one is refused, or a misspelling would be ignored.
func decode(arguments json.RawMessage, required []string, into any) error {
	var given map[string]json.RawMessage
	if len(arguments) > 0 && json.Unmarshal(arguments, &given) != nil {
		return errors.New("they are not an object")
	}
	delete(given, abi.CallArgument)
	own, err := json.Marshal(given)
	if err != nil {
		return err
	}
	decoder := json.NewDecoder(bytes.NewReader(own))
	decoder.DisallowUnknownFields()
	err = decoder.Decode(into)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("%s cannot be this %s", wrong.Field, wrong.Value)
	} else if err != nil {
		return err
	}
	for _, name := range required {
		if value := string(given[name]); value == "" || value == "null" {
			return fmt.Errorf("%s is missing", name)
		}
	}
	return nil
}
