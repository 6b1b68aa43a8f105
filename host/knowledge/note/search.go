package note

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/sluice/sluice/host/knowledge/meaning"
	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/store"
)

const (
	maxLimit = 1000
	// A query is known by its first maxTerms, so that its cost is bounded.
	maxTerms, maxQueryBytes = 64, 16 << 10
	// A term is counted up to common, and about so many notes are ranked by FTS5.
	common = 2000
	// A note that has tellingTerms of the rarest kind answers a query of any length in full.
	tellingTerms = 6
	// Below this share of a query's weight, a note is not about it.
	leastShare = 0.3
)

func checkLimit(limit int) error {
	if limit < 1 || limit > maxLimit {
		return fault.Invalid.New("the limit cannot be %d", limit).WithHint("Give a number from 1 to %d.", maxLimit)
	}
	return nil
}

// Query is a search of the notes.
type Query struct {
	Text string `json:"text,omitzero"`
	// Kind, unless empty, is the only one wanted.
	Kind string `json:"kind,omitzero"`
	// Entity, unless empty, is what they must be anchored to, itself or by its files.
	Entity string `json:"entity,omitzero"`
	// All includes those that are not current.
	All   bool `json:"all,omitzero"`
	Limit int  `json:"limit,omitzero"`
}

// Found is the answer to a [Query].
type Found struct {
	Notes  []Note         `json:"notes"`
	Method meaning.Method `json:"method"`
}

// Search returns the notes that are about a text, the best first.
func (s *Service) Search(ctx context.Context, q Query) (_ Found, err error) {
	if q.Kind != "" {
		q.Kind, err = oneOf("kind of note", q.Kind, Discovery, Bug, Decision)
	}
	if err := cmp.Or(err, checkLimit(q.Limit)); err != nil {
		return Found{}, err
	}
	wanted, err := s.prepare(ctx, q.Text, q.Entity, math.MaxInt64)
	if err != nil {
		return Found{}, err
	}
	notes, err := store.Read(ctx, s.DB, func(tx *store.Tx) ([]Note, error) {
		hits, err := wanted.match(tx, max(4*q.Limit, 200))
		if err == nil {
			hits, err = wanted.fuse(tx, hits, leastShare)
		}
		if err != nil {
			return nil, err
		}
		return best(tx, hits, leastShare, q.Limit, func(n Note) bool { return (q.All || n.Current) && (q.Kind == "" || q.Kind == n.Kind) })
	})
	return Found{s.hold(ctx, notes), wanted.meaning.Method}, err
}

// hit is a note that may be relevant.
type hit struct {
	note  int64
	score float64
	// terms counts those of the query that it has.
	terms int
	// meant is true if its meaning has added to its score.
	meant bool
}

// best returns the wanted notes that reach a score. Equals keep their order.
func best(tx *store.Tx, hits []hit, least float64, limit int, wanted func(Note) bool) ([]Note, error) {
	slices.SortStableFunc(hits, func(a, b hit) int { return cmp.Compare(b.score, a.score) })
	notes := []Note{}
	for _, h := range hits {
		if h.score < least || len(notes) == limit {
			break
		}
		n, err := load(tx, h.note)
		if err != nil {
			return nil, err
		}
		if n.FoundBy = h.foundBy(); n.Kind != Distress && wanted(n) {
			notes = append(notes, n)
		}
	}
	return notes, nil
}

// match scores notes by the share of a text's weight that they have, where a term weighs
// more the rarer it is. BM25 picks them and breaks ties: alone, it would rank something
// first for any text.
func match(tx *store.Tx, text string, candidates int) ([]hit, error) {
	return search{terms: termsOf(text)}.match(tx, candidates)
}

func (q search) match(tx *store.Tx, candidates int) ([]hit, error) {
	last, err := tx.LastNoteID()
	if err != nil {
		return nil, err
	}
	return q.matchUpTo(tx, last, candidates)
}

// termsOf returns those by which a query is known, each once.
func termsOf(query string) (terms []string) {
	for _, term := range termsOfQuery(query[:min(len(query), maxQueryBytes)]) {
		if len(terms) < maxTerms && !slices.Contains(terms, term) {
			terms = append(terms, term)
		}
	}
	return terms
}

// matchUpTo is [match] as it was when a note was the last.
func (q search) matchUpTo(tx *store.Tx, last int64, candidates int) (hits []hit, err error) {
	// A few notes must not make every word look common.
	weigh := func(count int) float64 { return math.Log(1 + float64(last+20)/float64(max(count, 1))) }
	counts, whole := map[string]int{}, 0.0
	var known []string
	for _, term := range q.terms {
		if counts[term], err = tx.TermCount(term, last, common); err != nil {
			return nil, err
		} else if counts[term] > 0 {
			known = append(known, term)
		}
		whole += weigh(counts[term])
	}
	if known == nil {
		return nil, nil
	}
	slices.SortStableFunc(known, func(a, b string) int { return cmp.Compare(counts[a], counts[b]) })
	var matches []store.Match
	if q.among != nil {
		matches, err = tx.MatchesAmong(q.among)
	} else {
		matches, err = gather(tx, known, counts, last, candidates)
	}
	seen := map[int64]bool{}
	for _, m := range matches {
		h := hit{note: m.Note}
		for _, term := range known {
			if slices.Contains(m.Terms, term) {
				h.score, h.terms = h.score+weigh(counts[term])/min(whole, tellingTerms*weigh(1)), h.terms+1
			}
		}
		if !seen[m.Note] {
			hits, seen[m.Note] = append(hits, h), true
		}
	}
	return hits, err
}

// gather finds candidates by the rarest terms, which come first. If some are too common
// for that, it adds the newest notes that have them all.
func gather(tx *store.Tx, terms []string, counts map[string]int, last int64, n int) (matches []store.Match, err error) {
	rare := 0
	for read := 0; rare < len(terms) && read+counts[terms[rare]] < common; rare++ {
		read += counts[terms[rare]]
	}
	if rare > 0 {
		matches, err = tx.BestMatches(terms[:rare], last, n)
	}
	for _, required := range [][]string{terms, terms[:1]} {
		if rare < len(terms) && err == nil {
			var more []store.Match
			more, err = tx.LastMatches(required, last, n)
			matches = append(matches, more...)
		}
	}
	return matches, err
}
