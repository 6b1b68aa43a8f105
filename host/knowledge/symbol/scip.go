package symbol

import (
	"cmp"
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/scip-code/scip/bindings/go/scip"
	"google.golang.org/protobuf/proto"

	"github.com/sluice/sluice/host/sys/lazy"
	"github.com/sluice/sluice/store"
)

// SCIP is an index that another tool has made.
type SCIP struct {
	// Tool made it of the folder at the URI Root.
	Tool, Root string
	documents  []*scip.Document
}

// ParseSCIP reads an index whole.
func ParseSCIP(encoded []byte) (*SCIP, error) {
	var index scip.Index
	err := proto.Unmarshal(encoded, &index)
	if err == nil && len(index.Documents) == 0 {
		err = errors.New("it has no document")
	}
	return &SCIP{index.GetMetadata().GetToolInfo().GetName(), index.GetMetadata().GetProjectRoot(), index.Documents}, err
}

// Units returns one for each document, named by its path beneath a folder.
func (s *SCIP) Units(folder string) []Unit {
	// Only this index defines its symbols, so links to any other lead nowhere.
	defined := map[string]bool{}
	for _, document := range s.documents {
		for _, occurrence := range document.Occurrences {
			defined[occurrence.Symbol] = defined[occurrence.Symbol] || isDefinition(occurrence)
		}
	}
	units := make([]Unit, len(s.documents))
	for i, document := range s.documents {
		f := scipFile{Unit: Unit{Name: path.Join(folder, document.RelativePath)}, defined: defined}
		f.read(document)
		units[i] = f.Unit
	}
	return units
}

func isDefinition(o *scip.Occurrence) bool {
	return scip.SymbolRole_Definition.Matches(o) && !scip.IsLocalSymbol(o.Symbol)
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

func (f *scipFile) read(document *scip.Document) {
	self := store.Symbol{Key: keyOf("file", f.Name), Name: path.Base(f.Name), Kind: File, Path: f.Name, Line: 1, End: 1}
	if InTests(f.Name) {
		self.Kind = Test // its cases are seldom definitions
	}
	f.define(self)
	scip.SortOccurrences(document.Occurrences)
	for _, occurrence := range document.Occurrences {
		if isDefinition(occurrence) {
			f.readDefinition(occurrence)
		}
	}
	f.readUses(document.Occurrences)
	for _, information := range document.Symbols {
		for _, relationship := range information.Relationships {
			if relationship.IsImplementation && f.defined[relationship.Symbol] {
				// The link belongs to this file, so it starts from a stand-in for the interface.
				n := f.define(store.Symbol{Key: keyOf(relationship.Symbol), Kind: Unnamed})
				f.link(n, ImplementedBy, keyOf(information.Symbol))
			}
		}
	}
	f.finish()
}

func (f *scipFile) readDefinition(occurrence *scip.Occurrence) {
	parsed, err := scip.ParseSymbol(occurrence.Symbol)
	if err != nil || len(parsed.Descriptors) == 0 {
		return
	}
	var names []string
	for _, descriptor := range parsed.Descriptors {
		if descriptor.Suffix != scip.Descriptor_Namespace {
			names = append(names, descriptor.Name)
		}
	}
	kind := map[scip.Descriptor_Suffix]string{
		scip.Descriptor_Type: Type, scip.Descriptor_Term: Value, scip.Descriptor_Method: Function, scip.Descriptor_Macro: Function,
	}[parsed.Descriptors[len(parsed.Descriptors)-1].Suffix]
	switch {
	case names == nil && len(f.Symbols) == 1: // the module
		f.Symbols[wholeFile].Key = keyOf(occurrence.Symbol)
		return
	case kind == "":
		return
	case kind == Function && len(names) > 1:
		kind = Method
	}
	extent, bounded := occurrence.EnclosingSourceRange()
	if !bounded {
		extent, _ = occurrence.SourceRange()
		extent.End.Line = -1 // until readUses has seen how far it reaches
	}
	f.define(store.Symbol{
		Key: keyOf(occurrence.Symbol), Name: strings.Join(names, "."), Kind: kind, Path: f.Name, Line: int(extent.Start.Line) + 1, End: int(extent.End.Line) + 1,
	})
}

// readUses gives each reference to the innermost definition around it. A definition
// whose end the indexer does not tell reaches to the next that is not inside it.
func (f *scipFile) readUses(occurrences []*scip.Occurrence) {
	lineOf := func(o *scip.Occurrence) int { at, _ := o.SourceRange(); return int(at.Start.Line) + 1 }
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
		uses[o.Symbol]++
	}
	for _, o := range occurrences {
		if !f.defined[o.Symbol] || isDefinition(o) || lineOf(o) < 1 {
			continue
		}
		owner, first := owners[lineOf(o)], uses[o.Symbol] > 1
		uses[o.Symbol] = 0
		// The line that imports a name does not use it.
		if owner != wholeFile || !first && !scip.SymbolRole_Import.Matches(o) || strings.HasSuffix(o.Symbol, "/") {
			f.link(owner, Refers, keyOf(o.Symbol))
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
