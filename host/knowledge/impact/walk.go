package impact

import (
	"cmp"
	"slices"

	"github.com/sluice/sluice/host/knowledge/symbol"
	"github.com/sluice/sluice/sdk/abi"
	"github.com/sluice/sluice/store"
)

// graph reads one snapshot. It keeps the first error, and then finds nothing.
type graph struct {
	tx    *store.Tx
	units map[int64]bool
	err   error

	symbols map[store.Place]store.Symbol
	wanting map[store.Key][]store.Symbol
	// standIns counts the symbols that were made up for what the index lacks.
	standIns int
}

func newGraph(tx *store.Tx, s snapshot) *graph {
	g := &graph{tx: tx, units: map[int64]bool{}, symbols: map[store.Place]store.Symbol{}, wanting: map[store.Key][]store.Symbol{}}
	for _, unit := range s.Units {
		g.units[unit] = true
	}
	return g
}

func (g *graph) ownSymbols(all []store.Symbol, err error) []store.Symbol {
	g.err = cmp.Or(g.err, err)
	return slices.DeleteFunc(all, func(s store.Symbol) bool { return !g.units[s.Unit] })
}

func (g *graph) symbolsIn(file string) []store.Symbol { return g.ownSymbols(g.tx.SymbolsIn(file)) }

func (g *graph) linksTo(key store.Key) []store.Link {
	links, err := g.tx.LinksTo(key)
	g.err = cmp.Or(g.err, err)
	return slices.DeleteFunc(links, func(l store.Link) bool { return !g.units[l.Unit] })
}

func (g *graph) symbol(at store.Place) store.Symbol {
	s, known := g.symbols[at]
	if !known {
		var err error
		s, err = g.tx.Symbol(at)
		g.symbols[at], g.err = s, cmp.Or(g.err, err)
	}
	return s
}

var linkNames = map[store.LinkKind]string{
	symbol.Calls: "call", symbol.Refers: "reference", symbol.Receives: "reference", symbol.Imports: "import", symbol.ImplementedBy: "interface",
}

// dependents visits what depends directly on a symbol, and says how.
func (g *graph) dependents(s store.Symbol, visit func(at store.Place, via store.LinkKind)) {
	var holders []store.Symbol // the types that have it as a method
	for _, l := range g.linksTo(s.Key) {
		if l.Kind == symbol.Has {
			holders = append(holders, g.symbol(l.Place))
		} else {
			visit(l.Place, l.Kind)
		}
	}
	for _, holder := range holders {
		handedOut := false
		for _, method := range g.interfaceMethods(s.Name) {
			switch {
			case !symbol.Implements(holder.Methods, method.Methods):
			case method.Kind == symbol.Outside:
				handedOut = true
			default:
				visit(method.Place, symbol.ImplementedBy)
			}
		}
		if handedOut { // whoever has such a value may pass it to code that calls the method
			for _, l := range g.linksTo(holder.Key) {
				if l.Kind != symbol.Receives {
					visit(l.Place, symbol.ImplementedBy)
				}
			}
		}
	}
}

// interfaceMethods returns those that have the name of a method.
func (g *graph) interfaceMethods(method string) []store.Symbol {
	key := symbol.MethodKey(method)
	if _, known := g.wanting[key]; !known {
		g.wanting[key] = nil
		for _, l := range g.linksTo(key) {
			g.wanting[key] = append(g.wanting[key], g.symbol(l.Place))
		}
	}
	return g.wanting[key]
}

// walk finds what depends on some symbols, breadth first. Zero bounds are none.
func (g *graph) walk(roots []store.Symbol, bounds abi.ImpactParams) (impact abi.Impact) {
	var found []store.Symbol
	seen := map[store.Place]bool{}
	add := func(s store.Symbol, parent, depth int, via store.LinkKind) {
		found = append(found, s)
		impact.Symbols = append(impact.Symbols, abi.Symbol{Name: s.Name, Path: s.Path, Line: s.Line, Depth: depth, Kind: s.Kind, Parent: parent, Via: linkNames[via]})
		if s.Kind == symbol.Test {
			impact.Tests = append(impact.Tests, abi.Test{Name: s.Name, Path: s.Path})
		} else if depth > 0 && !symbol.InTests(s.Path) {
			impact.Dependents++
		}
	}
	for _, root := range roots {
		if !seen[root.Place] {
			seen[root.Place] = true
			add(root, -1, 0, 0)
		}
	}
	for i := 0; i < len(found) && g.err == nil && !impact.Truncated; i++ {
		depth := impact.Symbols[i].Depth + 1
		if bounds.Depth > 0 && depth > bounds.Depth {
			break
		}
		var visit func(store.Place, store.LinkKind)
		visit = func(at store.Place, via store.LinkKind) {
			if seen[at] || impact.Truncated {
				return
			}
			seen[at] = true
			switch s := g.symbol(at); {
			case s.Kind == symbol.Unnamed:
				g.dependents(s, func(at store.Place, _ store.LinkKind) { visit(at, symbol.ImplementedBy) })
			case bounds.Limit > 0 && impact.Dependents == bounds.Limit:
				impact.Truncated = true
			default:
				add(s, i, depth, via)
			}
		}
		g.dependents(found[i], visit)
	}
	slices.SortFunc(impact.Tests, func(a, b abi.Test) int { return cmp.Or(cmp.Compare(a.Path, b.Path), cmp.Compare(a.Name, b.Name)) })
	return impact
}
