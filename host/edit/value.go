package edit

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tailscale/hujson"
)

// ownedValue is a [Value] or an [Element] that Sluice wrote or wants.
type ownedValue struct {
	Path    []string        `json:"path"`
	JSON    json.RawMessage `json:"json"`
	Element bool            `json:"element,omitempty"`
	// Namesakes are digests of the elements that already mentioned Sluice when this
	// one was added. They are never taken for an edited copy of it.
	Namesakes []string `json:"namesakes,omitempty"`
}

// value parses the JSON, which [addValue] has checked.
func (o ownedValue) value() *hujson.Value {
	v, err := hujson.Parse(o.JSON)
	if err != nil {
		return nil // a damaged record matches nothing
	}
	return &v
}

// same reports whether two edits are of one thing. An element has no key, so it is
// known by its content.
func (o ownedValue) same(other ownedValue) bool {
	return o.Element == other.Element && slices.Equal(o.Path, other.Path) &&
		(!o.Element || canonical(o.value()) == canonical(other.value()))
}

// addValue checks an edit and adds it, unless it is there.
func addValue(values []ownedValue, add ownedValue) ([]ownedValue, error) {
	if len(add.Path) == 0 || !json.Valid(add.JSON) {
		return nil, errors.New("a JSON edit needs at least one key and a valid value")
	}
	add.JSON = compact(add.value())
	for _, other := range values {
		switch {
		case add.same(other) && canonical(add.value()) == canonical(other.value()):
			return values, nil
		case add.Element && other.Element && slices.Equal(add.Path, other.Path):
		case sharedKeys(add.Path, other.Path) == min(len(add.Path), len(other.Path)):
			return nil, fmt.Errorf("the edits of %s and %s overlap", keyName(other.Path), keyName(add.Path))
		}
	}
	return append(values, add), nil
}

func (d *document) applyValues(want []ownedValue) error {
	last := d.record.Values
	if len(last)+len(want) == 0 {
		return nil
	}
	t, err := d.openTree()
	if err != nil {
		return err
	}
	d.record.Values = nil
	heirs := succession(last, want)
	for i, old := range last {
		if !slices.Contains(heirs, &last[i]) {
			if err := t.drop(old, last); err != nil {
				return err
			}
		}
	}
	if err := t.prune(want); err != nil {
		return err
	}
	for i, each := range want {
		if err := t.put(each, heirs[i], last); err != nil {
			return err
		}
	}
	if len(d.splices) > 0 { // an edit may have passed a limit
		if err := checkJSON(d.name, d.text); err != nil {
			return err
		}
	}
	if len(d.record.Values) == 0 {
		d.tidy()
	}
	return nil
}

// succession returns, for each wanted edit, the earlier one that it follows, or nil.
// A new element follows one that is leaving the same array, and so keeps its place:
// an agent may know the user's elements by their positions.
func succession(last, want []ownedValue) []*ownedValue {
	earlier := make([]*ownedValue, len(want))
	sameArray := func(a, b ownedValue) bool { return a.Element && b.Element && slices.Equal(a.Path, b.Path) }
	for _, follows := range []func(a, b ownedValue) bool{ownedValue.same, sameArray} {
		for i := range want {
			for j := range last {
				if earlier[i] == nil && !slices.Contains(earlier, &last[j]) && follows(want[i], last[j]) {
					earlier[i] = &last[j]
				}
			}
		}
	}
	return earlier
}

// locate returns what now stands for an earlier edit, if anything. An element that
// is gone counts as edited if a new one that mentions Sluice has appeared.
func (t *tree) locate(old ownedValue, last []ownedValue) (container, v *hujson.Value) {
	if !old.Element {
		return t.find(old.Path[:len(old.Path)-1]), t.find(old.Path)
	}
	container = t.find(old.Path)
	if v = element(container, old.value()); v != nil || !isArray(container) {
		return container, v
	}
	for _, each := range items(container) {
		digest, namesake := digestOf(each.value)
		known := ownedValue{Path: old.Path, JSON: compact(each.value), Element: true}.same
		if namesake && !slices.Contains(old.Namesakes, digest) && !slices.ContainsFunc(slices.Concat(last, t.record.Values), known) {
			return container, each.value
		}
	}
	return container, nil
}

// element returns an array's last element that equals v, or nil.
func element(array, v *hujson.Value) *hujson.Value {
	if isArray(array) {
		want := canonical(v)
		for _, each := range slices.Backward(items(array)) {
			if canonical(each.value) == want {
				return each.value
			}
		}
	}
	return nil
}

// digestOf identifies a value without keeping it, as it may hold a secret.
func digestOf(v *hujson.Value) (digest string, mentionsSluice bool) {
	text := canonical(v)
	return fmt.Sprintf("%.8x", sha256.Sum256([]byte(text))), strings.Contains(strings.ToLower(text), "sluice")
}

// drop takes an earlier edit back. One that was edited is a conflict, because the
// user's part alone, such as a server with no command, could break the agent.
func (t *tree) drop(old ownedValue, last []ownedValue) error {
	switch container, v := t.locate(old, last); {
	case v == nil:
		return nil
	case canonical(v) != canonical(old.value()):
		return t.edited(v.StartOffset, old.what())
	default:
		return t.remove(container, v)
	}
}

func (o ownedValue) what() string {
	if o.Element {
		return "an element of " + keyName(o.Path)
	}
	return keyName(o.Path)
}

// put makes an edit true and records it. Old is the edit that it follows, if any.
func (t *tree) put(want ownedValue, old *ownedValue, last []ownedValue) (err error) {
	var current *hujson.Value
	if old != nil {
		_, current = t.locate(*old, last)
		want.Namesakes = old.Namesakes
	}
	present := t.find(want.Path)
	if want.Element {
		present = element(present, want.value())
	}
	switch {
	case current == nil && present == nil:
		want.Namesakes, err = t.add(want)
	case current == nil && canonical(present) != canonical(want.value()):
		return t.taken(present.StartOffset, "a different "+want.what())
	case current == nil:
		return nil
	case !want.Element:
		err = t.merge(want.Path, old.value(), want.value())
	case want.same(*old) || present == current:
	case present != nil:
		return t.drop(*old, last)
	case canonical(current) != canonical(old.value()):
		return t.edited(current.StartOffset, old.what())
	default:
		err = t.overwrite(current, want.JSON)
	}
	t.record.Values = append(t.record.Values, want)
	return err
}

// merge brings Sluice's change from base to want into the value under a path, key
// by key. Any of the three may be absent.
func (t *tree) merge(path []string, base, want *hujson.Value) error {
	object, current := t.find(path[:len(path)-1]), t.find(path)
	switch {
	case canonical(base) == canonical(want) || canonical(current) == canonical(want):
		return nil
	case isObject(base) && isObject(current) && isObject(want):
		for _, each := range slices.Concat(items(want), items(base)) {
			if err := t.merge(append(slices.Clip(path), each.key), member(base, each.key), member(want, each.key)); err != nil {
				return err
			}
		}
		return nil
	case canonical(current) != canonical(base):
		return t.edited(cmp.Or(current, object).StartOffset, keyName(path))
	case want == nil:
		return t.remove(object, current)
	case current == nil:
		return t.insert(object, quoteKey(path[len(path)-1]), compact(want))
	}
	return t.overwrite(current, compact(want))
}

func quoteKey(key string) string { return string(hujson.String(key)) + ":" }
