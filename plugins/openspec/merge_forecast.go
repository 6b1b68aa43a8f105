package openspec

import (
	"fmt"
	"slices"
	"strings"
)

// Forecast tells what awaits open changes when they are archived. It parses
// each file once, so asking about every change takes time linear in the tree.
type Forecast struct {
	tree      Tree
	baselines map[string]*baseline // nil for an unreadable spec
	deltas    map[string]*Delta    // by file name; nil for an unreadable one
	// touchers holds the changes that name a requirement, sorted.
	touchers map[requirementKey][]string
}

type requirementKey struct{ spec, folded string }

// NewForecast reads nothing until it is asked.
func NewForecast(t Tree) *Forecast {
	return &Forecast{tree: t, baselines: map[string]*baseline{}, deltas: map[string]*Delta{}}
}

// Delta returns a change's delta for a spec, or nil if it cannot be read.
func (f *Forecast) Delta(change, spec string) *Delta {
	name := "changes/" + change + "/specs/" + spec + "/spec.md"
	d, known := f.deltas[name]
	if !known {
		if text, err := f.tree.Read(name); err == nil {
			d = ParseDelta(text)
		}
		f.deltas[name] = d
	}
	return d
}

// Blocker returns the first reason why a change's delta could not be merged
// into its spec today, or nil. Files that cannot be read give none.
func (f *Forecast) Blocker(change, spec string) *Problem {
	base, known := f.baselines[spec]
	if !known {
		base, _ = readBaseline(f.tree, spec) // the spec's own validation reports the error
		f.baselines[spec] = base
	}
	d := f.Delta(change, spec)
	if base == nil || d == nil {
		return nil
	}
	if _, p := applyDelta(base, d); p != nil {
		return &Problem{p.Line, "this change cannot be archived yet: " + p.Message}
	}
	return nil
}

// Overlaps returns a problem for each requirement in a change's delta that
// another open change names too, exactly or nearly.
func (f *Forecast) Overlaps(change, spec string) (problems []Problem) {
	d := f.Delta(change, spec)
	if d == nil {
		return nil
	}
	if f.touchers == nil {
		f.findTouchers()
	}
	reported := map[string]bool{}
	for _, r := range touchedBy(d) {
		folded := FoldName(r.Name)
		if changes := f.touchers[requirementKey{spec, folded}]; len(changes) > 1 && !reported[folded] {
			reported[folded] = true
			problems = append(problems, Problem{r.Line, fmt.Sprintf(
				"requirement %q is also touched by %s; after one is archived, bring the rest up to date with the main spec", r.Name, otherChanges(changes, change))})
		}
	}
	return problems
}

func (f *Forecast) findTouchers() {
	f.touchers = map[requirementKey][]string{}
	for _, change := range ChangeIDs(f.tree) {
		for _, spec := range SpecIDs(f.tree, "changes/"+change+"/specs") {
			d := f.Delta(change, spec)
			if d == nil {
				continue
			}
			for _, r := range touchedBy(d) {
				key := requirementKey{spec, FoldName(r.Name)}
				if changes := f.touchers[key]; len(changes) == 0 || changes[len(changes)-1] != change {
					f.touchers[key] = append(changes, change)
				}
			}
		}
	}
}

// touchedBy returns every requirement that a delta names, by line.
func touchedBy(d *Delta) []Mention {
	names := slices.Clone(d.Removed)
	for _, blocks := range [...][]Requirement{d.Added, d.Modified} {
		for i := range blocks {
			names = append(names, Mention{blocks[i].Name, blocks[i].Line})
		}
	}
	for _, r := range d.Renamed {
		names = append(names, Mention{r.From, r.Line}, Mention{r.To, r.Line})
	}
	slices.SortStableFunc(names, func(a, b Mention) int { return a.Line - b.Line })
	return names
}

// otherChanges names a few of the changes besides self. To name them all would
// make the report quadratic.
func otherChanges(changes []string, self string) string {
	const most = 3
	var named []string
	for _, change := range changes {
		if len(named) == most {
			return fmt.Sprintf("the open changes %s and %d more", strings.Join(named, ", "), len(changes)-1-most)
		}
		if change != self {
			named = append(named, fmt.Sprintf("%q", change))
		}
		if len(named) == len(changes)-1 {
			break
		}
	}
	if len(named) == 1 {
		return "the open change " + named[0]
	}
	return "the open changes " + strings.Join(named, ", ")
}
