package openspec

import (
	"maps"
	"slices"
	"strings"

	"github.com/sluice/sluice/sdk/abi"
)

// Obstacles returns an error for each reason why archiving could not merge an open
// change's deltas. A change may build on others: it has no obstacle if it can be
// archived after open changes that name the same requirements. A main spec's own
// errors are left to its validation.
func (p *Project) Obstacles() (obstacles []abi.Issue) {
	r := rehearsal{Project: p, routes: map[string][]string{}, refused: map[string][]abi.Issue{}}
	waiting := slices.DeleteFunc(ChangeIDs(p), func(change string) bool {
		if r.refused[change] = r.play([]string{change}); r.refused[change] == nil {
			r.routes[change] = []string{change}
		}
		return r.refused[change] == nil
	})
	for before := 0; len(waiting) != before; {
		before = len(waiting)
		waiting = slices.DeleteFunc(waiting, r.findRoute)
	}
	for _, change := range waiting {
		obstacles = append(obstacles, r.refused[change]...)
	}
	return obstacles
}

// rehearsal archives changes in memory.
type rehearsal struct {
	*Project
	// routes holds, for each change that can be archived, an order that ends with it.
	routes map[string][]string
	// refused holds what stands in the way of each other change, on its best route.
	refused map[string][]abi.Issue
	// specErrors holds the gist of each main spec's own errors.
	specErrors map[string]map[string]int
}

// findRoute puts before a change each neighbour that takes an obstacle away, and
// reports whether none is left.
func (r *rehearsal) findRoute(change string) bool {
	var first []string
	left := r.play([]string{change})
	for _, neighbour := range r.forecast.neighbours(change) {
		more := slices.DeleteFunc(slices.Clone(r.routes[neighbour]), func(c string) bool { return slices.Contains(first, c) })
		if len(more) == 0 {
			continue
		}
		route := slices.Concat(first, more, []string{change})
		issues := r.play(route)
		if issues == nil {
			r.routes[change] = route
			return true
		}
		if len(issues) < len(left) && strings.HasPrefix(issues[0].Path, Root+ChangeDir(change)+"/") {
			first, left = route[:len(route)-1], issues
		}
	}
	r.refused[change] = left
	return false
}

// play archives changes in turn, and returns the obstacles of the first that has any.
func (r *rehearsal) play(route []string) []abi.Issue {
	merged := map[string]*baseline{}
	for at, change := range route {
		var f findings
		for _, d := range r.Deltas(change) {
			base := merged[d.Spec]
			if base == nil {
				base = r.excerpt(d.Spec, route)
			}
			if base == nil || d.Err != nil {
				continue // validation reports what cannot be read
			}
			f.file = d.Name
			text, problems := r.merge(change, d, *base)
			if f.addProblems(problems...); at+1 < len(route) {
				merged[d.Spec] = newBaseline(text, ParseSpec(text), text != "")
			}
		}
		if f.issues != nil {
			return f.issues
		}
	}
	return nil
}

// excerpt returns a main spec with only the requirements that some changes name, and
// the last of the others, so that a rehearsal costs the size of the deltas and not
// that of the spec. It returns nil if the spec cannot be read.
func (r *rehearsal) excerpt(id string, changes []string) *baseline {
	whole := r.forecast.baseline(id)
	if whole == nil || len(whole.Requirements) == 0 {
		return whole
	}
	blocks := map[int]string{} // by line
	for _, change := range changes {
		if d := r.forecast.delta(change, id); d != nil {
			for _, mention := range touchedBy(d) {
				for _, name := range whole.blocks.near[FoldName(mention.Name)] {
					blocks[whole.blocks.named[name].Line] = whole.blocks.named[name].Raw
				}
			}
		}
	}
	for _, other := range slices.Backward(whole.Requirements) {
		if blocks[other.Line] != "" {
			continue
		}
		blocks[0], blocks[other.Line] = whole.Join(0, whole.Requirements[0].Line-1), other.Raw
		var parts []string
		for _, line := range slices.Sorted(maps.Keys(blocks)) {
			parts = append(parts, blocks[line])
		}
		text := strings.Join(append(parts, whole.Join(whole.End, len(whole.Lines))), "\n\n")
		excerpt := newBaseline(text, ParseSpec(text), true)
		excerpt.unfit = whole.unfit
		return excerpt
	}
	return whole
}

// merge takes archiving's steps for one delta. It returns the spec's next text, which
// is empty if the spec is retired, or else the problems.
func (r *rehearsal) merge(change string, d DeltaFile, base baseline) (string, []Problem) {
	known := maps.Clone(r.errorsOf(d.Spec))
	if len(known) > 0 {
		base.unfit = ""
	}
	s, problems := mergeSpec(&base, d.Delta, change, d.Spec)
	if problems != nil {
		return "", problems
	}
	a := archiving{Project: r.Project, in: abi.ArchiveInput{Change: change}, plan: abi.ArchivePlan{Totals: new(abi.Totals)}}
	if refusal := a.settle(s); refusal != nil && a.plan.Issues == nil {
		return "", []Problem{{d.SectionLine, refusal.Message + ". " + refusal.Fix}}
	}
	for _, issue := range a.plan.Issues {
		gist := Gist(issue.Message)
		if known[gist]--; known[gist] < 0 && issue.Level == abi.LevelError {
			problems = append(problems, Problem{d.SectionLine, "the merged spec would not be valid: " + issue.Message})
		}
	}
	if s.emptied {
		return "", problems
	}
	return s.text, problems
}

func (r *rehearsal) errorsOf(id string) map[string]int {
	return remember(&r.specErrors, id, func() map[string]int {
		gists := map[string]int{}
		if spec, err := r.Spec(id); err == nil {
			for _, issue := range ValidateSpec(id, spec) {
				if issue.Level == abi.LevelError {
					gists[Gist(issue.Message)]++
				}
			}
		}
		return gists
	})
}

// Gist is a message without the numbers, such as lines, that any edit may shift.
// Those in quoted names stay.
func Gist(message string) string {
	quoted := false
	return strings.Map(func(r rune) rune {
		if quoted = quoted != (r == '"'); !quoted && r >= '0' && r <= '9' {
			return -1
		}
		return r
	}, message)
}
