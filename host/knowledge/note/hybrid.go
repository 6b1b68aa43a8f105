package note

import (
	"context"

	"github.com/sluice/sluice/host/knowledge/meaning"
	"github.com/sluice/sluice/host/policy"
	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/store"
)

// Embeddings returns the index by which notes are found by their meaning.
func (s *Service) Embeddings() meaning.Index { return meaning.Index{DB: s.DB} }

// Embed embeds the notes that have no vector yet, and tells after each batch how many are left.
func (s *Service) Embed(ctx context.Context, progress func(left int64)) (*meaning.State, error) {
	if err := s.Caller.RequireOperator("embed the notes"); err != nil {
		return nil, err
	}
	if err := s.Embeddings().CatchUp(ctx, progress); err != nil {
		return nil, err
	}
	state, err := s.Embeddings().State(ctx)
	if err == nil && state == nil {
		err = fault.Invalid.New("the policy in force names no embeddings endpoint").WithHint(`Add "embeddings" under "notes" in %s, and apply it.`, policy.Path)
	}
	return state, err
}

// search is a text with all that looking for it needs from outside a transaction.
type search struct {
	terms   []string
	meaning meaning.Query
	// among, unless it is nil, has the only notes that are wanted.
	among []int64
}

// prepare readies a search of the notes up to an id, which an entity may narrow.
func (s *Service) prepare(ctx context.Context, text, entity string, upTo int64) (q search, err error) {
	if q.among, err = s.notesOf(ctx, entity, upTo); err != nil {
		return q, err
	}
	q.terms = termsOf(text)
	q.meaning, err = s.Embeddings().Ask(ctx, text)
	return q, err
}

// fuse adds to the hits of the words those of the meaning, scaled so that a note which is relevant by
// its meaning alone scores enough. One that has just one of several words, and that meaning does not
// support, has it by chance.
func (q search) fuse(tx *store.Tx, hits []hit, enough float64) ([]hit, error) {
	matches, err := q.meaning.Nearest(tx, q.among)
	places := make(map[int64]int, len(hits))
	for i, h := range hits {
		places[h.note] = i
	}
	for _, m := range matches {
		i, found := places[m.Note]
		if !found {
			i, hits = len(hits), append(hits, hit{note: m.Note})
		}
		hits[i].score, hits[i].meant = hits[i].score+enough*m.Weight, true
	}
	for i, h := range hits {
		if h.terms == 1 && len(q.terms) > 1 && !h.meant && q.meaning.Knows(h.note) {
			hits[i].score = min(h.score, inVicinity)
		}
	}
	return hits, err
}

// foundBy is [Note.FoundBy].
func (h hit) foundBy() (means []string) {
	if h.terms > 0 {
		means = append(means, "words")
	}
	if h.meant {
		means = append(means, "meaning")
	}
	return means
}
