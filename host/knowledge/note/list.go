package note

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/sluice/sluice/host/knowledge/meaning"
	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/work"
	"github.com/sluice/sluice/store"
)

// Listing asks for one page of the notes or of the sessions.
type Listing struct {
	// Search, unless it is blank, is what they must be about.
	Search string `json:"search,omitzero"`
	// Entity is [Query.Entity], for notes.
	Entity string `json:"entity,omitzero"`
	// After is the Next of the page before. Without Search, that is the id of its last item.
	After string `json:"after,omitzero"`
	Limit int    `json:"limit,omitzero"`
}

// Page is the answer to a [Listing]. The pages that follow have nothing that was added since the first.
type Page[T any] struct {
	Items []T
	// Next is empty on the last page.
	Next string
	// Method is that of a search of the notes.
	Method meaning.Method
}

// upTo returns the highest id that a page in the order of ids may have.
func (l Listing) upTo() (int64, error) {
	if err := checkLimit(l.Limit); err != nil || l.After == "" {
		return math.MaxInt64, err
	}
	after, err := ParseID(l.After)
	return max(after, 1) - 1, err
}

// Notes returns those of any kind and state, newest first. A search gives those that have all of its
// words, newest first, and then the best of those that have most of them or are near in meaning.
func (s *Service) Notes(ctx context.Context, l Listing) (Page[Note], error) {
	find, searching := lastNotes, strings.TrimSpace(l.Search) != ""
	upTo, err := l.upTo()
	if searching {
		var at cursor
		at, err = store.Read(ctx, s.DB, func(tx *store.Tx) (cursor, error) { return openCursor(tx, l.After) })
		upTo, err = at.last, cmp.Or(checkLimit(l.Limit), err)
		find = at.foundNotes
	}
	if err != nil {
		return Page[Note]{}, err
	}
	wanted, err := s.prepare(ctx, l.Search, l.Entity, upTo)
	if err != nil {
		return Page[Note]{}, err
	}
	page, err := store.Read(ctx, s.DB, func(tx *store.Tx) (Page[Note], error) {
		ids, err := find(tx, wanted, upTo, l.Limit)
		notes, err := loadAll(tx, ids.Items, err)
		return Page[Note]{notes, ids.Next, wanted.meaning.Method}, err
	})
	page.Items = s.hold(ctx, page.Items)
	return page, err
}

func lastNotes(tx *store.Tx, wanted search, upTo int64, limit int) (page Page[int64], err error) {
	if page.Items = wanted.among; page.Items == nil {
		page.Items, err = tx.LastNotes(upTo, limit+1)
	}
	if len(page.Items) > limit {
		page.Items, page.Next = page.Items[:limit], fmt.Sprint(page.Items[limit-1])
	}
	return page, err
}

// cursor is how far a search has come. Notes never change, so one that keeps to the notes
// up to last ranks them alike on every page.
type cursor struct {
	last int64
	// Of the notes that have all of the terms, those up to upTo are yet to come. Of the others, given have come.
	upTo  int64
	given int
}

const cursorFormat = "%d.%d.%d"

func (c cursor) String() string { return fmt.Sprintf(cursorFormat, c.last, c.upTo, c.given) }

func openCursor(tx *store.Tx, text string) (c cursor, _ error) {
	if text == "" {
		last, err := tx.LastNoteID()
		return cursor{last: last, upTo: last}, err
	}
	if _, err := fmt.Sscanf(text, cursorFormat, &c.last, &c.upTo, &c.given); err != nil || c.String() != text || min(c.last, c.upTo, int64(c.given)) < 0 {
		return c, fault.Invalid.New("%.40q is not a place in a search", text).WithHint("Follow the link to the next page, or start again without `after`.")
	}
	return c, nil
}

func (c cursor) foundNotes(tx *store.Tx, wanted search, last int64, limit int) (page Page[int64], _ error) {
	whole, err := wanted.withAllTerms(tx, c.upTo, limit+1)
	for _, m := range whole[:min(len(whole), limit)] {
		page.Items, c.upTo = append(page.Items, m.Note), m.Note-1
	}
	if len(whole) > limit {
		page.Next = c.String()
	}
	if err != nil || page.Next != "" {
		return page, err
	}
	hits, err := wanted.withoutAllTerms(tx, last)
	for ; c.given < len(hits) && len(page.Items) < limit; c.given++ {
		page.Items = append(page.Items, hits[c.given].note)
	}
	if c.given < len(hits) {
		page.Next = c.String()
	}
	return page, err
}

// withAllTerms returns the last n such notes up to an id, or more.
func (q search) withAllTerms(tx *store.Tx, upTo int64, n int) ([]store.Match, error) {
	switch {
	case q.terms == nil:
		return nil, nil
	case q.among == nil:
		return tx.LastMatches(q.terms, upTo, n)
	}
	matches, err := tx.MatchesAmong(q.among)
	return slices.DeleteFunc(matches, func(m store.Match) bool { return m.Note > upTo || !q.isAllIn(m) }), err
}

func (q search) isAllIn(m store.Match) bool {
	return q.terms != nil && !slices.ContainsFunc(q.terms, func(term string) bool { return !slices.Contains(m.Terms, term) })
}

// withoutAllTerms returns the other relevant notes up to an id, the best first.
func (q search) withoutAllTerms(tx *store.Tx, last int64) (hits []hit, err error) {
	if len(q.terms) > 1 { // with so many candidates, the engine's ranking, which shifts with each new note, leaves none out
		hits, err = q.matchUpTo(tx, last, common)
	}
	if err == nil {
		hits, err = q.fuse(tx, hits, leastShare)
	}
	hits = slices.DeleteFunc(hits, func(h hit) bool {
		return h.note > last || h.score < leastShare || h.terms > 0 && h.terms == len(q.terms)
	})
	var unread []int64 // those that only their meaning has brought may yet have all the terms
	for _, h := range hits {
		if h.terms == 0 {
			unread = append(unread, h.note)
		}
	}
	if err == nil && unread != nil {
		var matches []store.Match
		matches, err = tx.MatchesAmong(unread)
		for _, m := range matches {
			if q.isAllIn(m) {
				hits = slices.DeleteFunc(hits, func(h hit) bool { return h.note == m.Note })
			}
		}
	}
	slices.SortFunc(hits, func(a, b hit) int { return cmp.Or(cmp.Compare(b.score, a.score), cmp.Compare(b.note, a.note)) })
	return hits, err
}

// Sessions returns them newest first. Each word of a search must be in the owner or the summary.
func (s *Service) Sessions(ctx context.Context, l Listing) (Page[Session], error) {
	upTo, err := l.upTo()
	if err := cmp.Or(err, work.CheckSearch(l.Search)); err != nil {
		return Page[Session]{}, err
	}
	return store.Read(ctx, s.DB, func(tx *store.Tx) (page Page[Session], _ error) {
		last, err := tx.LastSessions(l.Search, upTo, l.Limit+1)
		if len(last) > l.Limit {
			last, page.Next = last[:l.Limit], fmt.Sprint(last[l.Limit-1].ID)
		}
		page.Items = make([]Session, len(last))
		for i := 0; err == nil && i < len(last); i++ {
			page.Items[i], err = link(tx, last[i], nil)
		}
		return page, err
	})
}
