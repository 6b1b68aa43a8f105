package symbol

import (
	"cmp"
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/sluice/sluice/host/sys/lazy"
	"github.com/sluice/sluice/store"
)

// SCIP is an index that another tool has made.
type SCIP struct {
	// Tool made it of the folder at the URI Root.
	Tool, Root string
	documents  []document
}

// ParseSCIP reads an index whole.
func ParseSCIP(encoded []byte) (*SCIP, error) {
	var d decoder
	index := d.index(encoded)
	if d.err == nil && len(index.documents) == 0 {
		return index, errors.New("it has no document")
	}
	return index, d.err
}

// Units returns one for each document, named by its path beneath a folder.
func (s *SCIP) Units(folder string) []Unit {
	// Only this index defines its symbols, so links to any other lead nowhere.
	defined := map[string]bool{}
	for _, doc := range s.documents {
		for _, o := range doc.occurrences {
			defined[o.symbol] = defined[o.symbol] || isDefinition(o)
		}
	}
	units := make([]Unit, len(s.documents))
	for i, doc := range s.documents {
		f := scipFile{Unit: Unit{Name: path.Join(folder, doc.path)}, defined: defined}
		f.read(doc)
		units[i] = f.Unit
	}
	return units
}

func isDefinition(o occurrence) bool {
	return o.roles&roleDefinition != 0 && !strings.HasPrefix(o.symbol, "local ")
}

// testFiles matches the usual names of files that hold tests.
var testFiles = lazy.Regexp(`(^|/)(tests?|__tests__|spec)/|[._](test|spec)\.[^/]+$|(^|/)test_[^/]+$|Tests?\.[^/.]+$`)

// InTests reports whether a file is part of the tests.
func InTests(file string) bool {
	if strings.HasSuffix(file, ".go") {
		return strings.HasSuffix(file, "_test.go")
	}
	return testFiles().MatchString(file)
}

type scipFile struct {
	Unit
	defined map[string]bool
}

// The file's own symbol is the first.
const wholeFile = 0

const maxLines = 5_000_000

func (f *scipFile) read(doc document) {
	self := store.Symbol{Key: keyOf("file", f.Name), Name: path.Base(f.Name), Kind: File, Path: f.Name, Line: 1, End: 1}
	if InTests(f.Name) {
		self.Kind = Test // its cases are seldom definitions
	}
	f.define(self)
	slices.SortFunc(doc.occurrences, func(a, b occurrence) int {
		first, _ := a.at.bounds()
		second, _ := b.at.bounds()
		return cmp.Or(slices.Compare(first[:], second[:]), strings.Compare(a.symbol, b.symbol))
	})
	for _, o := range doc.occurrences {
		if isDefinition(o) {
			f.readDefinition(o)
		}
	}
	f.readUses(doc.occurrences)
	for _, i := range doc.implementations {
		if f.defined[i.of] {
			// The link belongs to this file, so it starts from a stand-in for the interface.
			n := f.define(store.Symbol{Key: keyOf(i.of), Kind: Unnamed})
			f.link(n, ImplementedBy, keyOf(i.by))
		}
	}
	f.finish()
}

func (f *scipFile) readDefinition(o occurrence) {
	names, kind, valid := parseSymbol(o.symbol)
	if !valid {
		return
	}
	switch {
	case names == nil && len(f.Symbols) == 1: // the module
		f.Symbols[wholeFile].Key = keyOf(o.symbol)
		return
	case kind == "":
		return
	case kind == Function && len(names) > 1:
		kind = Method
	}
	line, end, bounded := o.around.lines()
	if !bounded {
		line, end = lineOf(o), 0 // until readUses has seen how far it reaches
	}
	f.define(store.Symbol{Key: keyOf(o.symbol), Name: strings.Join(names, "."), Kind: kind, Path: f.Name, Line: line, End: end})
}

func lineOf(o occurrence) int {
	line, _, _ := o.at.lines()
	return line
}

// readUses gives each reference to the innermost definition around it. A definition
// whose end the indexer does not tell reaches to the next that is not inside it.
func (f *scipFile) readUses(occurrences []occurrence) {
	if len(occurrences) == 0 {
		return
	}
	lastLine := lineOf(occurrences[len(occurrences)-1])
	if lastLine > maxLines {
		f.Problem = "it has too many lines"
		return
	}
	owners := make([]int, max(lastLine, 0)+1)
	slices.SortStableFunc(f.Symbols[1:], func(a, b store.Symbol) int { return cmp.Compare(a.Line, b.Line) })
	for n := 1; n < len(f.Symbols); n++ {
		s := &f.Symbols[n]
		if s.N = n; s.End == 0 {
			s.End = f.guessEnd(n, owners, lastLine)
		}
		for line := max(s.Line, 0); line <= min(s.End, lastLine); line++ {
			if around := f.Symbols[owners[line]]; owners[line] == wholeFile || around.Line < s.Line && strings.HasPrefix(s.Name, around.Name+".") {
				owners[line] = n
			}
		}
	}
	uses := map[string]int{}
	for _, o := range occurrences {
		uses[o.symbol]++
	}
	for _, o := range occurrences {
		if !f.defined[o.symbol] || isDefinition(o) || lineOf(o) < 1 {
			continue
		}
		owner, first := owners[lineOf(o)], uses[o.symbol] > 1
		uses[o.symbol] = 0
		// The line that imports a name does not use it.
		if owner != wholeFile || !first && o.roles&roleImport == 0 || strings.HasSuffix(o.symbol, "/") {
			f.link(owner, Refers, keyOf(o.symbol))
		}
		if owner != wholeFile && f.Symbols[wholeFile].Kind == Test {
			f.link(wholeFile, Refers, f.Symbols[owner].Key)
		}
	}
}

func (f *scipFile) guessEnd(n int, owners []int, lastLine int) int {
	s, end := f.Symbols[n], lastLine
	if s.Line >= 0 && s.Line <= lastLine && owners[s.Line] != wholeFile {
		end = f.Symbols[owners[s.Line]].End
	}
	for _, next := range f.Symbols[n+1:] {
		if next.Line > s.Line && !strings.HasPrefix(next.Name, s.Name+".") {
			return max(min(end, next.Line-1), s.Line)
		}
	}
	return max(end, s.Line)
}
