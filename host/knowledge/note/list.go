package note

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/work"
	"github.com/sluice/sluice/store"
)

// Listing asks for one page of the notes or of the sessions.
type Listing struct {
	// Search, unless it is blank, is what they must be about.
	Search string `json:"search,omitzero"`
	// After is the Next of the page before. Without Search, that is the id of its last item.
	After string `json:"after,omitzero"`
	Limit int    `json:"limit,omitzero"`
}

// Page is the answer to a [Listing]. The pages that follow have nothing that was added since the first.
type Page[T any] struct {
	Items []T
	// Next is empty on the last page.
	Next string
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
// words, newest first, and then the best of those that have most of them.
func (s *Service) Notes(ctx context.Context, l Listing) (Page[Note], error) {
	find := lastNotes
	if strings.TrimSpace(l.Search) != "" {
		find = foundNotes
	}
	page, err := store.Read(ctx, s.DB, func(tx *store.Tx) (Page[Note], error) {
		ids, err := find(tx, l)
		notes, err := loadAll(tx, ids.Items, err)
		return Page[Note]{notes, ids.Next}, err
	})
	page.Items = s.hold(ctx, page.Items)
	return page, err
}

func lastNotes(tx *store.Tx, l Listing) (page Page[int64], _ error) {
	upTo, err := l.upTo()
	if err != nil {
		return page, err
	}
	if page.Items, err = tx.LastNotes(upTo, l.Limit+1); len(page.Items) > l.Limit {
		page = Page[int64]{page.Items[:l.Limit], fmt.Sprint(page.Items[l.Limit-1])}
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

func foundNotes(tx *store.Tx, l Listing) (page Page[int64], _ error) {
	at, err := openCursor(tx, l.After)
	terms := termsOf(l.Search)
	if err := cmp.Or(checkLimit(l.Limit), err); err != nil || terms == nil {
		return page, err
	}
	whole, err := tx.LastMatches(terms, at.upTo, l.Limit+1)
	for _, m := range whole[:min(len(whole), l.Limit)] {
		page.Items, at.upTo = append(page.Items, m.Note), m.Note-1
	}
	if len(whole) > l.Limit {
		page.Next = at.String()
	}
	if err != nil || page.Next != "" || len(terms) == 1 {
		return page, err
	}
	// With so many candidates, the engine's ranking, which shifts with each new note, leaves none out.
	hits, err := matchUpTo(tx, terms, at.last, common)
	hits = slices.DeleteFunc(hits, func(h hit) bool { return h.terms == len(terms) || h.score < leastShare })
	slices.SortFunc(hits, func(a, b hit) int { return cmp.Or(cmp.Compare(b.score, a.score), cmp.Compare(b.note, a.note)) })
	for ; at.given < len(hits) && len(page.Items) < l.Limit; at.given++ {
		page.Items = append(page.Items, hits[at.given].note)
	}
	if at.given < len(hits) {
		page.Next = at.String()
	}
	return page, err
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
