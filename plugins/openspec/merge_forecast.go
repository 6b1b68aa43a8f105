package openspec

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Forecast tells what awaits open changes when they are archived. It indexes
// each file once, so asking about every change takes time linear in the tree.
type Forecast struct {
	project   *Project
	baselines map[string]*baseline // nil for an unreadable spec
	// touchers holds the changes that name a requirement, sorted.
	touchers map[requirementKey][]string
}

type requirementKey struct{ spec, folded string }

// NewForecast reads nothing until it is asked.
func NewForecast(p *Project) *Forecast { return &Forecast{project: p} }

// delta returns a change's delta for a spec, or nil if it cannot be read.
func (f *Forecast) delta(change, spec string) *Delta {
	files := f.project.Deltas(change)
	i, found := slices.BinarySearchFunc(files, spec, func(d DeltaFile, id string) int { return strings.Compare(d.Spec, id) })
	if !found || files[i].Err != nil {
		return nil
	}
	return files[i].Delta
}

// baseline returns a main spec, or nil if it cannot be read.
func (f *Forecast) baseline(spec string) *baseline {
	return remember(&f.baselines, spec, func() *baseline {
		base, _ := f.project.baselineOf(spec) // the spec's own validation reports the error
		return base
	})
}

// Blocker returns the first reason why a change's delta could not be merged
// into its spec today, or nil. Files that cannot be read give none.
func (f *Forecast) Blocker(change, spec string) *Problem {
	base, d := f.baseline(spec), f.delta(change, spec)
	if base == nil || d == nil {
		return nil
	}
	if _, problems := applyDelta(base, d); problems != nil {
		return &Problem{problems[0].Line, "this change cannot be archived yet: " + problems[0].Message}
	}
	return nil
}

// Overlaps returns a problem for each requirement in a change's delta that
// another open change names too, exactly or nearly.
func (f *Forecast) Overlaps(change, spec string) (problems []Problem) {
	d := f.delta(change, spec)
	if d == nil {
		return nil
	}
	reported := map[string]bool{}
	for _, r := range touchedBy(d) {
		folded := FoldName(r.Name)
		if changes := f.touchersOf(spec, folded); len(changes) > 1 && !reported[folded] {
			reported[folded] = true
			problems = append(problems, Problem{r.Line, fmt.Sprintf(
				"requirement %q is also touched by %s; after one is archived, bring the rest up to date with the main spec", r.Name, otherChanges(changes, change))})
		}
	}
	return problems
}

// neighbours returns, sorted, the open changes that name a requirement which this one names.
func (f *Forecast) neighbours(change string) (changes []string) {
	for _, d := range f.project.Deltas(change) {
		for _, r := range touchedBy(d.Delta) {
			changes = append(changes, f.touchersOf(d.Spec, FoldName(r.Name))...)
		}
	}
	slices.Sort(changes)
	return slices.Compact(changes)
}

func (f *Forecast) touchersOf(spec, folded string) []string {
	if f.touchers == nil {
		f.findTouchers()
	}
	return f.touchers[requirementKey{spec, folded}]
}

func (f *Forecast) findTouchers() {
	f.touchers = map[requirementKey][]string{}
	for _, change := range ChangeIDs(f.project) {
		for _, d := range f.project.Deltas(change) {
			for _, r := range touchedBy(d.Delta) {
				key := requirementKey{d.Spec, FoldName(r.Name)}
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
	for _, change := range changes[:min(len(changes), most+1)] {
		if change != self && len(named) < most {
			named = append(named, strconv.Quote(change))
		}
	}
	switch list, others := strings.Join(named, ", "), len(changes)-1; {
	case others == 1:
		return "the open change " + list
	case others > most:
		return fmt.Sprintf("the open changes %s and %d more", list, others-most)
	default:
		return "the open changes " + list
	}
}
