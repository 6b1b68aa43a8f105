package impact

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/sluice/sluice/host/knowledge/symbol"
	"github.com/sluice/sluice/host/policy/change"
	"github.com/sluice/sluice/sdk/abi"
	"github.com/sluice/sluice/store"
)

// touched returns the symbols that one file's change alters, and whether the index covers it.
func (g *graph) touched(ctx context.Context, in snapshot, diff *change.Reader, file abi.File) (_ []store.Symbol, indexed bool) {
	var symbols []store.Symbol
	for _, name := range file.Paths() {
		symbols = append(symbols, g.symbolsIn(name)...)
	}
	_, known := in.Files[file.Path]
	indexed = len(symbols) > 0
	symbols = slices.DeleteFunc(symbols, func(s store.Symbol) bool { return s.Kind == symbol.Package })
	if path.Ext(file.Path) == ".go" && in.covers(file.Path) && (indexed || !known) {
		before, _, beforeErr := diff.Read(ctx, abi.Base, cmp.Or(file.OldPath, file.Path))
		after, _, afterErr := diff.Read(ctx, abi.Head, file.Path)
		for _, err := range []error{beforeErr, afterErr} {
			if !errors.Is(err, fs.ErrNotExist) {
				g.err = cmp.Or(g.err, err)
			}
		}
		edit := symbol.CompareGo(before, after)
		edit.Whole = edit.Whole || file.Status == abi.Renamed
		return g.touchedGo(in, file.Path, symbols, edit), true
	}
	side := map[string]byte{file.OldID: '-', file.ID: '+'}[in.Files[file.Path]]
	if side == 0 || in.Files[file.Path] == "" || file.Status != abi.Modified || file.Binary {
		return symbols, indexed
	}
	patch, err := diff.Patch(ctx, file.Path)
	g.err = cmp.Or(g.err, err)
	return touchedLines(symbols, editsOf(string(patch), side)), indexed
}

// touchedGo also stands in for the declarations that only the other side of the change has.
func (g *graph) touchedGo(in snapshot, file string, symbols []store.Symbol, edit symbol.GoEdit) []store.Symbol {
	var roots []store.Symbol
	found, receivers := map[string]bool{}, map[string]bool{}
	for _, s := range symbols {
		owner, _, _ := strings.Cut(s.Name, ".")
		if found[s.Name] = true; edit.Whole || edit.Names[s.Name] > 0 || s.Methods != nil && edit.Names[owner] > 0 {
			roots = append(roots, s)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(edit.Names)) {
		if found[name] {
			continue
		}
		absent := store.Symbol{Key: symbol.MissingKey(name), Name: name, Kind: symbol.Function, Path: file, Line: edit.Names[name]}
		// A method that comes or goes changes which one a call finds, and what its type implements.
		if owner, _, isMethod := strings.Cut(name, "."); isMethod {
			absent.Kind, receivers[owner] = symbol.Method, true
		}
		g.standIns++
		absent.Place = store.Place{Unit: -1, N: g.standIns}
		roots = append(roots, absent)
	}
	if !edit.Loading && len(receivers) == 0 {
		return roots
	}
	for _, other := range slices.Sorted(maps.Keys(in.Files)) {
		if path.Dir(other) != path.Dir(file) {
			continue
		}
		for _, s := range g.symbolsIn(other) {
			loads := s.Kind == symbol.Package && edit.Loading && (symbol.InTests(s.Path) || !symbol.InTests(file))
			if loads || s.Kind == symbol.Type && receivers[s.Name] {
				roots = append(roots, s)
			}
		}
	}
	return roots
}

// touchedLines returns the symbols that hold an edit. What is outside them all is the file's own.
func touchedLines(symbols []store.Symbol, edits []edit) []store.Symbol {
	inside := func(s store.Symbol, e edit) bool { return s.Line <= e.from && e.to <= s.End }
	loose := slices.ContainsFunc(edits, func(e edit) bool {
		return !slices.ContainsFunc(symbols, func(s store.Symbol) bool { return inside(s, e) })
	})
	return slices.DeleteFunc(symbols, func(s store.Symbol) bool {
		return (!loose || s.N != 0) && !slices.ContainsFunc(edits, func(e edit) bool { return inside(s, e) })
	})
}

// edit is a line that changes, or the two between which the other side has more.
type edit struct{ from, to int }

// editsOf reads a patch by the lines of the side whose mark is given.
func editsOf(patch string, side byte) (edits []edit) {
	var line int
	for text := range strings.Lines(patch) {
		switch text[0] {
		case '@':
			_, rest, _ := strings.Cut(text, " "+string(side))
			_, _ = fmt.Sscanf(rest, "%d", &line) // git wrote it
		case side:
			edits, line = append(edits, edit{line, line}), line+1
		case ' ':
			line++
		case '+', '-':
			edits = append(edits, edit{line - 1, line})
		}
	}
	return slices.Compact(edits)
}
