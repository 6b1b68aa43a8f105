package openspec

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/sluice/sluice/sdk/abi"
)

// baseline is a main spec, indexed so that trying a delta against it costs the
// size of the delta, however many changes do so.
type baseline struct {
	*Spec
	file   string // as saved, with its BOM and line endings
	exists bool
	// unfit says why nothing can be merged into the spec, or is empty.
	unfit  string
	blocks blockIndex
}

// blockIndex finds requirements by name, and by near match.
type blockIndex struct {
	named map[string]*Requirement
	near  map[string][]string
}

func newBlockIndex() blockIndex {
	return blockIndex{map[string]*Requirement{}, map[string][]string{}}
}

func (x blockIndex) add(r *Requirement) {
	folded := FoldName(r.Name)
	x.named[r.Name], x.near[folded] = r, append(x.near[folded], r.Name)
}

// baselineOf returns the main spec of an id, which need not exist.
func (p *Project) baselineOf(id string) (*baseline, error) {
	file, err := p.Read(SpecFile(id))
	if errors.Is(err, fs.ErrNotExist) {
		return newBaseline("", ParseSpec(""), false), nil
	}
	spec, err := p.Spec(id)
	if err != nil {
		return nil, err
	}
	return newBaseline(file, spec, true), nil
}

func newBaseline(file string, spec *Spec, exists bool) *baseline {
	b := &baseline{Spec: spec, file: file, exists: exists, blocks: newBlockIndex()}
	problems := spec.StructureProblems()
	for i := range spec.Requirements {
		r := &spec.Requirements[i]
		// A repeat written "###Requirement:" passes validation, but one of the two would be lost.
		if first := b.blocks.named[r.Name]; first != nil {
			problems = append(problems, Problem{r.Line, fmt.Sprintf("requirement %q is already on line %d; rename one or join the two", r.Name, first.Line)})
		}
		b.blocks.add(r)
	}
	if len(problems) > 0 {
		b.unfit = fmt.Sprintf("the main spec must first be mended at its line %d: %s", problems[0].Line, problems[0].Message)
	}
	return b
}

// merge is a delta laid over a baseline, which it leaves untouched.
type merge struct {
	base  *baseline
	delta *Delta
	// edits holds each name that the delta touched, with nil for one now gone.
	edits blockIndex
	// origins maps a renamed requirement's name to the one in the baseline.
	origins map[string]string
	added   []*Requirement
	absent  []Mention // removals of what was not there
	totals  abi.Totals
}

// applyDelta renames, removes, modifies and adds, in that order. It passes over each
// entry that has a problem, whose line is in the delta.
func applyDelta(base *baseline, d *Delta) (*merge, []Problem) {
	m := &merge{base: base, delta: d, edits: newBlockIndex(), origins: map[string]string{}}
	if problems := m.admit(); problems != nil {
		return nil, problems
	}
	problems := slices.Concat(tryEach(d.Renamed, m.rename), tryEach(d.Removed, m.remove), tryEach(d.Modified, m.modify), tryEach(d.Added, m.add))
	if len(problems) > 0 {
		return nil, problems
	}
	return m, nil
}

func tryEach[T any](entries []T, try func(*T) *Problem) (problems []Problem) {
	for i := range entries {
		if p := try(&entries[i]); p != nil {
			problems = append(problems, *p)
		}
	}
	return problems
}

func mergeProblem(line int, format string, args ...any) *Problem {
	return &Problem{line, fmt.Sprintf(format, args...)}
}

// find returns the requirement that has a name at this point, or nil.
func (m *merge) find(name string) *Requirement {
	if r, edited := m.edits.named[name]; edited {
		return r
	}
	return m.base.blocks.named[name]
}

// nearMatch returns a name in use that nearly matches, other than except.
func (m *merge) nearMatch(name, except string) (string, bool) {
	folded := FoldName(name)
	for _, index := range [...]blockIndex{m.base.blocks, m.edits} {
		for _, other := range index.near[folded] {
			if other != except && m.find(other) != nil {
				return other, true
			}
		}
	}
	return "", false
}

// misspelt refuses a name that is absent while a near match is present.
func (m *merge) misspelt(line int, name, except string) *Problem {
	if other, ok := m.nearMatch(name, except); ok {
		return mergeProblem(line, "the main spec has no requirement %q, but has %q; spell the name as it does", name, other)
	}
	return nil
}

// admit returns the problems that keep the whole delta from being tried.
func (m *merge) admit() []Problem {
	d := m.delta
	switch conflicts := d.Conflicts(); {
	case len(conflicts) > 0:
		return conflicts
	case d.Entries() == 0:
		return []Problem{{d.SectionLine, `the file changes no requirement; list one under a heading such as "## ADDED Requirements", or delete the file`}}
	case m.base.unfit != "":
		return []Problem{{Message: m.base.unfit}}
	}
	return nil
}

func (m *merge) rename(r *Rename) *Problem {
	if !m.base.exists {
		return mergeProblem(r.Line, "there is no main spec in which to rename %q; correct the folder's name, or add the requirement instead", r.From)
	}
	source, target := m.find(r.From), m.find(r.To)
	if source == nil {
		if p := m.misspelt(r.Line, r.From, r.To); p != nil {
			return p
		}
		if target == nil {
			return mergeProblem(r.Line, "the main spec has no requirement %q to rename; correct the name, or first archive the change that adds it", r.From)
		}
		return nil // renamed already
	}
	if taken, ok := m.nearMatch(r.To, r.From); ok || target != nil {
		if target != nil {
			taken = r.To
		}
		return mergeProblem(r.Line, "%q cannot become %q while there is a requirement %q; choose another name", r.From, r.To, taken)
	}
	renamed := *source
	renamed.Name, renamed.Raw = r.To, "### Requirement: "+r.To
	if _, rest, ok := strings.Cut(source.Raw, "\n"); ok {
		renamed.Raw += "\n" + rest
	}
	m.edits.named[r.From] = nil
	m.edits.add(&renamed)
	origin, chained := m.origins[r.From]
	if !chained {
		origin = r.From
	}
	delete(m.origins, r.From)
	m.origins[r.To] = origin
	m.totals.Renamed++
	return nil
}

func (m *merge) remove(r *Mention) *Problem {
	if m.find(r.Name) == nil {
		m.absent = append(m.absent, *r)
		return m.misspelt(r.Line, r.Name, r.Name)
	}
	m.edits.named[r.Name] = nil
	m.totals.Removed++
	return nil
}

func (m *merge) modify(r *Requirement) *Problem {
	if !m.base.exists {
		return mergeProblem(r.Line, "there is no main spec in which to modify %q; correct the folder's name, or add the requirement instead", r.Name)
	}
	current := m.find(r.Name)
	if current == nil {
		if p := m.misspelt(r.Line, r.Name, r.Name); p != nil {
			return p
		}
		return mergeProblem(r.Line, "the main spec has no requirement %q to modify; correct the name, add it instead, or first archive the change that adds it", r.Name)
	}
	if lost := LostScenarios(*current, *r); len(lost) > 0 {
		return mergeProblem(r.Line, "the new text of %q would drop the scenarios %q; copy them in from the main spec", r.Name, lost)
	}
	if current.Raw != r.Raw {
		m.totals.Modified++
	}
	m.edits.named[r.Name] = r
	return nil
}

func (m *merge) add(r *Requirement) *Problem {
	if current := m.find(r.Name); current != nil {
		if current.Raw == r.Raw {
			return nil
		}
		return mergeProblem(r.Line, `the main spec already has %q, with other text; move it under "## MODIFIED Requirements", or choose another name`, r.Name)
	}
	if other, ok := m.nearMatch(r.Name, r.Name); ok {
		return mergeProblem(r.Line, "%q differs from the requirement %q only in letter case or spacing; modify that one, or choose another name", r.Name, other)
	}
	m.edits.add(r)
	m.added = append(m.added, r)
	m.totals.Added++
	return nil
}

// successors returns what became of each requirement of the baseline, in
// order, with nil for one that was removed.
func (m *merge) successors() []*Requirement {
	renamed := make(map[string]string, len(m.origins))
	for name, origin := range m.origins {
		renamed[origin] = name
	}
	blocks := make([]*Requirement, len(m.base.Requirements))
	for i, r := range m.base.Requirements {
		name, ok := renamed[r.Name]
		if !ok {
			name = r.Name
		}
		blocks[i] = m.find(name)
	}
	return blocks
}
