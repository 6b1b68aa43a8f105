package note

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/work"
	"github.com/sluice/sluice/sdk/abi"
	"github.com/sluice/sluice/store"
)

// The verdicts of a mark, and the states of a note's verification.
const (
	Unverified = "unverified"
	Verified   = "verified"
	Disputed   = "disputed"
	// Acknowledged takes distress out of the inbox.
	Acknowledged = "acknowledged"
)

// Note is a report, with what has become of it since.
type Note struct {
	store.Note
	// Verification is the verdict of the last of its Marks.
	Verification string       `json:"verification"`
	Marks        []store.Mark `json:"marks"`
	// Evidence is what it was drawn from, and what has said the same since.
	Evidence []Citation `json:"evidence,omitempty"`
	// Current is true within its window, until it is superseded.
	Current bool `json:"current"`
	// PossiblyStale is true if code that it is anchored to differs in this worktree, or if an entity is Gone.
	PossiblyStale bool `json:"possibly_stale"`
	// Gone has its anchors to entities that the manifest no longer lists.
	Gone []string `json:"gone_entities,omitempty"`
	// FoundBy has "words", "meaning" or both, in the answer to a search.
	FoundBy []string `json:"found_by,omitempty"`
}

func isCurrent(n store.Note, now store.Time) bool {
	return n.SupersededBy == 0 && n.ValidFrom <= now && (n.ValidUntil == 0 || now < n.ValidUntil)
}

func (n Note) wasVerified() bool {
	return slices.ContainsFunc(n.Marks, func(m store.Mark) bool { return m.Verdict == Verified })
}

// States returns the words that tell how far to rely on it.
func (n Note) States() []string {
	states := []string{n.Verification}
	if n.PossiblyStale {
		states = append(states, "possibly stale")
	}
	if n.SupersededBy != 0 {
		states = append(states, fmt.Sprint("superseded by ", n.SupersededBy))
	} else if !n.Current {
		states = append(states, "not valid now")
	}
	return states
}

// Places returns its anchors as they are written.
func (n Note) Places() []string {
	places := []string{}
	for _, a := range n.Anchors {
		places = append(places, strings.TrimSuffix(a.Place()+":"+a.Symbol, ":"))
	}
	return places
}

// Observation returns it as agents and gates are shown it.
func (n Note) Observation() abi.Note {
	return abi.Note{
		ID: n.ID, Kind: n.Kind, Text: n.Text, Confidence: n.Confidence, Verification: n.Verification, PossiblyStale: n.PossiblyStale,
		Author: n.Author, Anchors: n.Places(),
	}
}

// load leaves PossiblyStale to [Service.Hold], which reads files.
func load(tx *store.Tx, id int64) (Note, error) {
	stored, err := tx.Note(id)
	if errors.Is(err, store.ErrNotFound) {
		return Note{}, fault.NotFound.New("there is no note %d", id).WithHint("Find it with `sluice note search`.")
	}
	marks, marksErr := tx.Marks(id)
	n := Note{Note: stored, Verification: Unverified, Marks: append([]store.Mark{}, marks...), Current: isCurrent(stored, tx.Now())}
	if len(marks) > 0 {
		n.Verification = marks[len(marks)-1].Verdict
	}
	if err := cmp.Or(err, marksErr); err != nil {
		return n, err
	}
	n.Evidence, err = tx.Citations(id, maxCitations)
	return n, err
}

func loadAll(tx *store.Tx, ids []int64, err error) ([]Note, error) {
	notes := make([]Note, len(ids))
	for i := 0; err == nil && i < len(ids); i++ {
		notes[i], err = load(tx, ids[i])
	}
	return notes, err
}

// ParseID reads the id of a note or a session.
func ParseID(text string) (int64, error) {
	id, err := strconv.ParseInt(strings.TrimPrefix(text, "#"), 10, 64)
	if err != nil {
		return 0, fault.Invalid.New("%.40q is not an id", text).WithHint("Give the number that is listed.")
	}
	return id, nil
}

// Note returns one note.
func (s *Service) Note(ctx context.Context, id int64) (Note, error) {
	n, err := store.Read(ctx, s.DB, func(tx *store.Tx) (Note, error) { return load(tx, id) })
	return s.hold(ctx, []Note{n})[0], err
}

// Distressed returns the last distress that no person has acknowledged.
func Distressed(tx *store.Tx, limit int) ([]Note, error) {
	ids, err := tx.UnmarkedDistress(limit)
	return loadAll(tx, ids, err)
}

// Marked is a note after a verdict.
type Marked struct {
	Note
	// Message says what has happened. Already is true if that verdict stood, so that nothing was added.
	Message string `json:"message"`
	Already bool   `json:"already"`
}

// Mark records a verdict on a note, which itself stays as it is.
func (s *Service) Mark(ctx context.Context, id int64, verdict, reason string) (marked Marked, err error) {
	mark := store.Mark{By: s.Caller.Name}
	if strings.TrimSpace(verdict) == "" {
		return Marked{}, fault.Invalid.New("the mark has no verdict").WithHint("Give %s, %s or %s.", Disputed, Verified, Acknowledged)
	}
	if mark.Verdict, err = oneOf("verdict", verdict, Disputed, Verified, Acknowledged); err != nil {
		return Marked{}, err
	}
	if mark.Reason, err = s.screen(ctx, "reason", reason); err != nil {
		return Marked{}, err
	}
	err = s.DB.Update(ctx, func(tx *store.Tx) error {
		n, err := load(tx, id)
		if err := cmp.Or(err, refuseAdviser(tx, mark.By), s.mayMark(n, mark)); err != nil {
			return err
		}
		if standing, repeated := n.repeats(mark); repeated {
			marked.Already, marked.Message = true, fmt.Sprintf("Note %d was %s already, by %s, so nothing has changed.", id, standing.Verdict, standing.By)
			return nil
		}
		marked.Message = fmt.Sprintf("Note %d is %s.", id, mark.Verdict)
		if err := tx.AddMark(id, mark); err != nil {
			return err
		}
		return tx.AddEvent("note.marked", "", mark.By, noteEvent{id, n.Kind, mark.Verdict})
	})
	if err != nil {
		return Marked{}, err
	}
	marked.Note, err = s.Note(ctx, id)
	return marked, err
}

// repeats returns the last mark, if another would add nothing to it. Distress is acknowledged once for all.
func (n Note) repeats(mark store.Mark) (store.Mark, bool) {
	if len(n.Marks) == 0 {
		return store.Mark{}, false
	}
	last := n.Marks[len(n.Marks)-1]
	sameReason := mark.Reason == "" || mark.Reason == last.Reason
	return last, last.Verdict == mark.Verdict && sameReason && (mark.Verdict == Acknowledged || work.SameName(last.By, mark.By))
}

func (s *Service) mayMark(n Note, mark store.Mark) error {
	switch {
	case (n.Kind == Distress) != (mark.Verdict == Acknowledged):
		return fault.Invalid.New("note %d is of kind %s, and cannot be %s", n.ID, n.Kind, mark.Verdict).
			WithHint("Distress is acknowledged; other notes are verified or disputed.")
	case mark.Verdict == Acknowledged:
		return s.Caller.RequireOperator("acknowledge distress")
	case mark.Verdict == Disputed && mark.Reason == "":
		return fault.Invalid.New("the dispute has no reason").WithHint("Say what is wrong with the note.")
	case mark.Verdict == Verified && !s.Caller.Operator && work.Related(n.Author, mark.By):
		return fault.OwnReview.New("%s wrote note %d, so %s cannot verify it", n.Author, n.ID, mark.By).WithHint("Leave that to a person, or to another agent.")
	case mark.Verdict == Verified && n.Verification == Disputed:
		return s.Caller.RequireOperator("settle a dispute")
	}
	return nil
}
