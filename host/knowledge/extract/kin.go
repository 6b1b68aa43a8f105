package extract

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/sluice/sluice/host/knowledge/note"
	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/sys/lazy"
	"github.com/sluice/sluice/host/sys/safetext"
	"github.com/sluice/sluice/store"
)

// A fact is compared with maxCompared notes, and its agent is told of maxAlike.
const maxCompared, maxAlike = 30, 3

// kin are the notes that bear on a fact.
type kin struct {
	// same says what the fact says, and is 0 if none does. Those that are opposed cannot be true as well.
	same    int64
	opposed []int64
	// alike may be either, which only an agent can tell.
	alike []note.Note
}

// kinOf goes by the agent's word, and by the wording where that leaves no doubt.
func kinOf(tx *store.Tx, f checked) (k kin, _ error) {
	said := claimOf(f.Note.Text)
	if f.Contradicts != 0 {
		if n, err := named(tx, f.Contradicts); err != nil {
			return k, err
		} else if n.Current {
			k.opposed = []int64{n.ID}
		}
	}
	if f.Repeats != 0 {
		n, err := named(tx, f.Repeats)
		if err != nil {
			return k, err
		}
		if other := claimOf(n.Text); n.Current && said.denies(other) {
			k.opposed = append(k.opposed, n.ID)
		} else if n.Scope == f.Note.Scope && said.mayRepeat(other) {
			k.same = n.ID
		}
	}
	var places []string
	for _, anchor := range f.Note.Anchors {
		places = append(places, anchor.Place())
	}
	near, err := note.Near(tx, f.Note.Text, places, maxCompared)
	var withdrawn int64
	for _, n := range near {
		switch other, here := claimOf(n.Text), overlap(f.Note.Anchors, n.Anchors); {
		case n.ID == k.same || slices.Contains(k.opposed, n.ID):
		case here && said.equals(other) && n.Scope == f.Note.Scope:
			if n.Current {
				k.same = cmp.Or(k.same, n.ID)
			} else {
				withdrawn = n.ID
			}
		case !n.Current:
		case here && said.denies(other):
			k.opposed = append(k.opposed, n.ID)
		case len(k.alike) < maxAlike && said.resembles(other):
			k.alike = append(k.alike, n)
		}
	}
	k.same = cmp.Or(k.same, withdrawn) // so that old work does not bring back what has been superseded
	return k, err
}

// named returns a note that a fact names. Distress is as if it were not there.
func named(tx *store.Tx, id int64) (note.Note, error) {
	n, err := note.Load(tx, id)
	if errors.Is(err, fault.NotFound) || n.Kind == note.Distress {
		err = flaw{malformed, fmt.Sprintf("there is no note %d to repeat or contradict.", id)}
	}
	return n, err
}

// remark tells an agent what it may want to mend, or is empty.
func (k kin) remark(f checked) string {
	if f.Repeats != 0 && f.Repeats != k.same {
		return fmt.Sprintf("kept, but not merged with note %d, which differs in its scope, a negation, a number or all its words. Give `contradicts` if both cannot be true.", f.Repeats)
	}
	if k.same != 0 || k.opposed != nil || k.alike == nil {
		return ""
	}
	var others []string
	for _, n := range k.alike {
		others = append(others, fmt.Sprintf("note %d, %q", n.ID, safetext.Excerpt(n.Text, 300)))
	}
	return "kept as new. Give `repeats` or `contradicts` if it does either to " + strings.Join(others, ", or ")
}

// overlap reports whether two notes may be about one thing. The same words about two files are two facts.
func overlap(a, b []store.Anchor) bool {
	onTask := func(x store.Anchor) bool { return strings.HasPrefix(x.Place(), "task:") }
	a, b = slices.DeleteFunc(slices.Clone(a), onTask), slices.DeleteFunc(slices.Clone(b), onTask)
	within := func(x, y store.Anchor) bool {
		return y.Place() == "." || strings.HasPrefix(x.Place()+"/", y.Place()+"/") && (y.Symbol == "" || x.Symbol == y.Symbol)
	}
	return len(a) == 0 || len(b) == 0 || slices.ContainsFunc(a, func(x store.Anchor) bool {
		return slices.ContainsFunc(b, func(y store.Anchor) bool { return within(x, y) || within(y, x) })
	})
}

// claim is a text without what makes no difference to its meaning: letter case, articles, stops, and
// the "s" of a verb. The order of its words does make one.
type claim struct {
	words []string
	// negations are where in words each "not" and the like stood.
	negations []int
}

var (
	claimWords   = lazy.Regexp(`[\pL\pN\pM_]+(\.\pN+)*|!=|[<>=+*/%&|]+|\B-\pN+`)
	contractions = strings.NewReplacer("can't", "can not", "cannot", "can not", "won't", "will not", "n't", " not", "no longer", "not")
	negations    = []string{"not", "no", "never", "none", "neither", "nor", "nothing", "nobody", "without"}
	fillers      = []string{"a", "an", "the", "do", "does"}
)

func claimOf(text string) (c claim) {
	for _, word := range claimWords().FindAllString(contractions.Replace(strings.ReplaceAll(strings.ToLower(text), "’", "'")), -1) {
		if slices.Contains(negations, word) {
			c.negations = append(c.negations, len(c.words))
		} else if !slices.Contains(fillers, word) {
			c.words = append(c.words, stem(word))
		}
	}
	return c
}

// stem makes one word of "retries" and "retry", and of "uses" and "use". A stemmer for search would
// also make one of words that mean different things.
func stem(word string) string {
	switch start, isIes := strings.CutSuffix(word, "ies"); {
	case word == "has":
		word = "have"
	case len(word) <= 2 || word == "https" || strings.HasSuffix(word, "ss") || strings.ContainsFunc(word, unicode.IsDigit):
		return word
	case isIes:
		return start + "y"
	}
	return strings.TrimSuffix(strings.TrimSuffix(word, "s"), "e")
}

func (c claim) equals(other claim) bool {
	return slices.Equal(c.words, other.words) && slices.Equal(c.negations, other.negations)
}

// denies reports whether two claims differ only in that one says "not", or "never" for "always".
func (c claim) denies(other claim) bool {
	bare := func(c claim) []string {
		return slices.DeleteFunc(slices.Clone(c.words), func(word string) bool { return word == stem("always") })
	}
	return len(c.negations)%2 != len(other.negations)%2 && slices.Equal(bare(c), bare(other))
}

// mayRepeat reports whether an agent can be believed that two claims are one.
func (c claim) mayRepeat(other claim) bool {
	numbers := func(c claim) []string {
		return slices.DeleteFunc(slices.Clone(c.words), func(word string) bool { return !strings.ContainsFunc(word, unicode.IsDigit) })
	}
	return len(c.negations)%2 == len(other.negations)%2 && slices.Equal(numbers(c), numbers(other)) && c.shared(other) > 0
}

func (c claim) resembles(other claim) bool {
	return 3*c.shared(other) >= min(len(c.words), len(other.words))
}

func (c claim) shared(other claim) (n int) {
	for _, word := range c.words {
		if slices.Contains(other.words, word) {
			n++
		}
	}
	return n
}
