// Package symbol reads definitions, and the links between them, from Go source and
// from SCIP indexes. It stores nothing. A link names its target by a key, so each
// unit can be read again without the others.
//
// It is not a public API; only sdk/... is.
package symbol

import (
	"cmp"
	"hash/fnv"
	"slices"
	"strings"

	"github.com/sluice/sluice/store"
)

// The kinds of symbol.
const (
	Function = "function"
	Method   = "method"
	Type     = "type"
	Value    = "value"
	Test     = "test"
	// Package and File stand for what runs when one is loaded.
	Package = "package"
	File    = "file"
	// Unnamed is a method that the repository calls, of an interface that it has not named, or
	// a struct that it writes out in place.
	Unnamed = "unnamed"
	// Outside is a method of an interface through which code outside the repository may call.
	Outside = "outside"
)

// The kinds of link. Their values are stored.
const (
	Calls store.LinkKind = iota + 1
	Refers
	Imports
	// ImplementedBy leads from an interface or its method to what implements it. Go's
	// are not stored but worked out, from Has and Wants.
	ImplementedBy
	// Receives leads from a method to its type, and Has from a type to each method.
	Receives
	Has
	// Wants leads from an interface's method to [MethodKey] of its name.
	Wants
)

// Unit is a Go package with its tests, or a file of another language.
type Unit struct {
	Name    string
	Symbols []store.Symbol
	Links   []store.Link
	// Imports are the folders of the repository's packages that it imports.
	Imports []string
	// Problem is why it could be read only in part.
	Problem string
	// Unread is true if none of it could be read.
	Unread bool
}

func keyOf(parts ...string) store.Key {
	hash := fnv.New64a()
	for _, part := range parts {
		hash.Write([]byte(part + "\x00"))
	}
	return store.Key(hash.Sum64())
}

// MethodKey is that of every interface method with the name of a method, as in "T.Close".
func MethodKey(method string) store.Key {
	return keyOf(".", method[strings.LastIndexByte(method, '.')+1:])
}

// MissingKey is what code links to where it uses a name, or a method as in "T.Close", that nothing declares.
func MissingKey(name string) store.Key {
	return keyOf("missing", name[strings.LastIndexByte(name, '.')+1:])
}

// define returns the new symbol's position.
func (u *Unit) define(s store.Symbol) int {
	s.N = len(u.Symbols)
	u.Symbols = append(u.Symbols, s)
	return s.N
}

func (u *Unit) link(from int, kind store.LinkKind, to store.Key) {
	if to != 0 && to != u.Symbols[from].Key {
		u.Links = append(u.Links, store.Link{Place: store.Place{N: from}, Target: to, Kind: kind})
	}
}

func (u *Unit) finish() {
	slices.SortFunc(u.Links, func(a, b store.Link) int {
		return cmp.Or(cmp.Compare(a.N, b.N), cmp.Compare(a.Target, b.Target), cmp.Compare(a.Kind, b.Kind))
	})
	u.Links, u.Imports = slices.Compact(u.Links), slices.Compact(slices.Sorted(slices.Values(u.Imports)))
}
