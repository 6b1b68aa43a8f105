package confedit

import (
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"github.com/sluice/sluice/host/sys/fault"
)

// parent is an object or array that Sluice made, or found empty, on the way to an edit.
type parent struct {
	Path []string `json:"path"`
	Made bool     `json:"made,omitempty"`
	// Inside is what stood between the brackets of one that was found empty.
	Inside string `json:"inside,omitempty"`
}

// add writes an edit that is not there, with its missing parents. For an element,
// it returns the namesakes.
func (t *tree) add(want ownedValue) (namesakes []string, err error) {
	holder := want.Path
	if !want.Element {
		holder = holder[:len(holder)-1]
	}
	for depth := 0; ; depth++ {
		path := holder[:depth]
		container := t.find(path)
		if err := t.checkParent(container, path, want); err != nil {
			return nil, err
		}
		if len(items(container)) == 0 {
			t.note(parent{Path: path, Inside: t.inside(container)})
		}
		switch {
		case depth == len(want.Path):
			for _, each := range items(container) {
				if digest, namesake := digestOf(each.value); namesake {
					namesakes = append(namesakes, digest)
				}
			}
			return namesakes, t.insert(container, "", want.JSON)
		case depth == len(holder):
			return nil, t.insert(container, quoteKey(want.Path[depth]), want.JSON)
		case member(container, holder[depth]) == nil:
			empty := "{}"
			if depth+1 == len(want.Path) {
				empty = "[]"
			}
			t.note(parent{Path: holder[:depth+1], Made: true})
			if err := t.insert(container, quoteKey(holder[depth]), []byte(empty)); err != nil {
				return nil, err
			}
		}
	}
}

// note records a parent, unless an earlier record of it says how it first was.
// The outermost come first.
func (t *tree) note(p parent) {
	if !slices.ContainsFunc(t.record.Parents, func(other parent) bool { return slices.Equal(other.Path, p.Path) }) {
		t.record.Parents = append(t.record.Parents, p)
		slices.SortStableFunc(t.record.Parents, func(a, b parent) int { return len(a.Path) - len(b.Path) })
	}
}

// holds reports whether a value, found under a path, is fit to lead to the edit.
func (o ownedValue) holds(v *hujson.Value, path []string) bool {
	if sharedKeys(path, o.Path) < len(path) {
		return false
	}
	if len(path) == len(o.Path) {
		return o.Element && isArray(v)
	}
	return isObject(v)
}

func (t *tree) checkParent(v *hujson.Value, path []string, want ownedValue) error {
	if want.holds(v, path) {
		return nil
	}
	what, kind := keyName(path), "an object in { }"
	if len(path) == 0 {
		what = "the top value"
	} else if len(path) == len(want.Path) {
		kind = "a list in [ ]"
	}
	return fault.Conflict.New("%s: %s is not %s, so Sluice cannot add to it", t.place(v.StartOffset), what, kind).
		WithHint("Make it one or remove it, then run the command again.")
}

// prune forgets the parents that no wanted edit needs, and puts those that are
// empty back as they were.
func (t *tree) prune(want []ownedValue) error {
	parents := t.record.Parents
	t.record.Parents = nil
	for _, p := range slices.Backward(parents) {
		v := t.find(p.Path)
		if slices.ContainsFunc(want, func(edit ownedValue) bool { return edit.holds(v, p.Path) }) {
			t.record.Parents = slices.Insert(t.record.Parents, 0, p)
			continue
		}
		if !isObject(v) && !isArray(v) || strings.TrimSpace(t.inside(v)) != strings.TrimSpace(p.Inside) {
			continue
		}
		var err error
		if p.Made {
			err = t.remove(t.find(p.Path[:len(p.Path)-1]), v)
		} else {
			t.replace(v.StartOffset+1, v.EndOffset-1, p.Inside)
			err = t.parse()
		}
		if err != nil {
			return err
		}
	}
	return nil
}
