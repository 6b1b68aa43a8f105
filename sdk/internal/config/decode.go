package config

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// root is the policy's key for a plugin's options.
const root = "with"

// Decode reads a policy's "with" value, which may be absent, into a C. It
// fills in defaults at every depth and holds the value to the rules of [Schema],
// except that a null key counts as absent.
func Decode[C any](with json.RawMessage) (C, error) {
	var config C
	err := decode(reflect.ValueOf(&config).Elem(), with, rules{}, root)
	return config, err
}

func absent(value json.RawMessage) bool {
	return len(value) == 0 || bytes.Equal(value, []byte("null"))
}

// decode stores value in target. Errors start with where, the value's address
// in the policy.
func decode(target reflect.Value, value json.RawMessage, r rules, where string) error {
	t := target.Type()
	s := shapeOf(t)
	if absent(value) && s != object {
		return nil
	}
	switch s {
	case unsupported:
		return fmt.Errorf("%s: %w", where, errUnsupported(t))
	case optional:
		target.Set(reflect.New(t.Elem()))
		return decode(target.Elem(), value, r, where)
	case list:
		return decodeList(target, value, r, where)
	case dictionary:
		return decodeDictionary(target, value, r, where)
	case object:
		return decodeObject(target, value, where)
	}
	if err := unmarshal(value, target.Addr().Interface(), s, where); err != nil {
		return err
	}
	if err := r.check(value); err != nil {
		return fmt.Errorf("%s: %w", where, err)
	}
	return nil
}

func decodeList(target reflect.Value, value json.RawMessage, r rules, where string) error {
	var items []json.RawMessage
	if err := unmarshal(value, &items, list, where); err != nil {
		return err
	}
	target.Set(reflect.MakeSlice(target.Type(), len(items), len(items)))
	for i, item := range items {
		if err := decodeElement(target.Index(i), item, r, where+"["+strconv.Itoa(i)+"]"); err != nil {
			return err
		}
	}
	return nil
}

func decodeDictionary(target reflect.Value, value json.RawMessage, r rules, where string) error {
	var members map[string]json.RawMessage
	if err := unmarshal(value, &members, dictionary, where); err != nil {
		return err
	}
	t := target.Type()
	target.Set(reflect.MakeMap(t))
	for _, key := range slices.Sorted(maps.Keys(members)) {
		member := reflect.New(t.Elem()).Elem()
		if err := decodeElement(member, members[key], r, where+"."+key); err != nil {
			return err
		}
		target.SetMapIndex(reflect.ValueOf(key).Convert(t.Key()), member)
	}
	return nil
}

// decodeElement refuses null, which for a struct's key stands for the default.
func decodeElement(target reflect.Value, value json.RawMessage, r rules, where string) error {
	if want := shapeOf(target.Type()).jsonType(); want != "" && absent(value) {
		return fmt.Errorf("%s: want %s, not null", where, want)
	}
	return decode(target, value, r, where)
}

func decodeObject(target reflect.Value, value json.RawMessage, where string) error {
	var members map[string]json.RawMessage
	if !absent(value) {
		if err := unmarshal(value, &members, object, where); err != nil {
			return err
		}
	}
	fields := fieldsOf(target.Type())
	keys := make([]string, len(fields))
	for i, f := range fields {
		keys[i] = f.key
	}
	for _, key := range slices.Sorted(maps.Keys(members)) {
		if !slices.Contains(keys, key) {
			return fmt.Errorf("%s: unknown key %q; the keys are [%s]", where, key, strings.Join(keys, ", "))
		}
	}
	for _, f := range fields {
		member := members[f.key]
		if absent(member) {
			if f.required {
				return fmt.Errorf("%s: key %q is required", where, f.key)
			}
			member = f.preset
		}
		if err := decode(target.FieldByIndex(f.index), member, f.rules, where+"."+f.key); err != nil {
			return err
		}
	}
	return nil
}

// unmarshal words a mismatch for someone who edits a policy, not Go.
func unmarshal(value json.RawMessage, target any, want shape, where string) error {
	err := json.Unmarshal(value, target)
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && want != anything {
		return fmt.Errorf("%s: want %s, not %s", where, want.jsonType(), mismatch.Value)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", where, err)
	}
	return nil
}

func (r rules) check(value json.RawMessage) error {
	var choice string
	if r.Enum != nil && (json.Unmarshal(value, &choice) != nil || !slices.Contains(r.Enum, choice)) {
		return fmt.Errorf("%s is not one of [%s]", value, strings.Join(r.Enum, ", "))
	}
	// Schema refuses bounds that are not numbers, or not on numbers.
	n, _ := json.Number(value).Float64()
	if least, err := r.Minimum.Float64(); err == nil && n < least {
		return fmt.Errorf("%s is less than the minimum, %s", value, r.Minimum)
	}
	if most, err := r.Maximum.Float64(); err == nil && n > most {
		return fmt.Errorf("%s is more than the maximum, %s", value, r.Maximum)
	}
	return nil
}
