package work

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"github.com/sluice/sluice/store"
)

// The share of their words that two titles must have in common to be one task's.
const (
	alikeInGroup  = 0.6
	alikeAnywhere = 0.8
)

// recognize returns the origin of each step, or nil for a new one. Words come
// before numbers, since inserting one task renumbers all that follow it.
func recognize(steps []Step, origins []store.Origin) []*store.Origin {
	m := matcher{steps: steps, found: make([]*store.Origin, len(steps))}
	var gone []*store.Origin
	for i := range origins {
		if origin := &origins[i]; origin.Position == 0 {
			gone = append(gone, origin)
		} else {
			m.free = append(m.free, origin)
		}
	}
	slices.SortFunc(m.free, func(a, b *store.Origin) int { return cmp.Compare(a.Position, b.Position) })

	byWords := func(c clues) (clues, bool) { return clues{words: c.words}, true }
	// Titles that occur once are the landmarks by which repeated ones are placed.
	repeated := m.repeated()
	m.pair(func(c clues) (clues, bool) { return clues{words: c.words}, !repeated[c.words] })
	m.pair(func(c clues) (clues, bool) { return clues{words: c.words, group: c.group, after: c.after}, true })
	m.pair(func(c clues) (clues, bool) { return clues{words: c.words, group: c.group}, true })
	m.pair(func(c clues) (clues, bool) { return clues{words: c.words, number: c.number}, true })
	m.pair(byWords)
	// What has left the plan comes back only in its own words.
	present := m.free
	m.free = gone
	m.pair(byWords)
	m.free = present

	m.pairAlike()
	m.pair(func(c clues) (clues, bool) { return clues{number: c.number, group: c.group}, c.number != "" })
	m.pair(func(c clues) (clues, bool) { return clues{number: c.number}, c.number != "" })
	m.pair(func(c clues) (clues, bool) { return clues{group: c.group, after: c.after}, c.number == "" })
	return m.found
}

type matcher struct {
	steps []Step
	found []*store.Origin
	free  []*store.Origin
}

// clues are what a task can be known by.
type clues struct{ words, number, group, after string }

// repeated returns the wordings that several steps or several origins have.
func (m *matcher) repeated() map[string]bool {
	repeated, before, now := map[string]bool{}, map[string]bool{}, map[string]bool{}
	note := func(seen map[string]bool, title string) {
		words := wording(title)
		repeated[words], seen[words] = repeated[words] || seen[words], true
	}
	for _, origin := range m.free {
		note(before, origin.Title)
	}
	for _, step := range m.steps {
		note(now, step.Title)
	}
	return repeated
}

// pair gives each step that has no origin the first free one with the same key.
func (m *matcher) pair(key func(clues) (clues, bool)) {
	queues := map[clues][]*store.Origin{}
	for _, origin := range m.free {
		if k, ok := key(clues{wording(origin.Title), origin.Number, origin.Group, origin.After}); ok {
			queues[k] = append(queues[k], origin)
		}
	}
	for i, step := range m.steps {
		if m.found[i] != nil {
			continue
		}
		if k, ok := key(clues{wording(step.Title), step.Number, step.Group, m.after(i)}); ok && len(queues[k]) > 0 {
			m.take(i, queues[k][0])
			queues[k] = queues[k][1:]
		}
	}
}

// after is the [store.Origin.After] of a step that has not moved.
func (m *matcher) after(step int) string {
	switch {
	case step == 0:
		return ""
	case m.found[step-1] == nil:
		return "a new task" // which no id is
	}
	return m.found[step-1].ID
}

func (m *matcher) take(step int, origin *store.Origin) {
	m.found[step] = origin
	m.free = slices.DeleteFunc(m.free, func(o *store.Origin) bool { return o == origin })
}

// pairAlike pairs reworded steps, the most alike first.
func (m *matcher) pairAlike() {
	type candidate struct {
		step   int
		origin *store.Origin
		score  float64
	}
	known := make([][]string, len(m.free))
	for i, origin := range m.free {
		known[i] = vocabulary(origin.Title)
	}
	var candidates []candidate
	for i, step := range m.steps {
		if m.found[i] != nil {
			continue
		}
		words := vocabulary(step.Title)
		for j, origin := range m.free {
			score := likeness(words, known[j])
			if score >= alikeAnywhere || (score >= alikeInGroup && step.Group == origin.Group) {
				if step.Number == origin.Number {
					score += 0.01 // to settle a tie
				}
				candidates = append(candidates, candidate{i, origin, score})
			}
		}
	}
	slices.SortStableFunc(candidates, func(a, b candidate) int { return cmp.Compare(b.score, a.score) })
	taken := map[*store.Origin]bool{}
	for _, c := range candidates {
		if m.found[c.step] == nil && !taken[c.origin] {
			taken[c.origin] = true
			m.take(c.step, c.origin)
		}
	}
}

// wording is a title, but for letter case and spacing.
func wording(title string) string { return strings.Join(strings.Fields(strings.ToLower(title)), " ") }

// vocabulary returns a title's words, sorted and each once. In scripts that
// have no spaces, each character counts as one.
func vocabulary(title string) []string {
	var spaced strings.Builder
	for _, r := range strings.ToLower(title) {
		switch {
		case unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai):
			spaced.WriteString(" " + string(r) + " ")
		case unicode.In(r, unicode.Letter, unicode.Number, unicode.Mark):
			spaced.WriteRune(r)
		default:
			spaced.WriteByte(' ')
		}
	}
	return slices.Compact(slices.Sorted(strings.FieldsSeq(spaced.String())))
}

// likeness is the Dice coefficient of two vocabularies.
func likeness(a, b []string) float64 {
	shared := 0
	for _, word := range a {
		if _, found := slices.BinarySearch(b, word); found {
			shared++
		}
	}
	return float64(2*shared) / float64(max(1, len(a)+len(b)))
}
