package note

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/store"
)

// What is here serves package extract, which writes notes in a transaction of its own.

// maxCitations is how much of its evidence a note shows.
const maxCitations = 20

// Citation is a piece of a note's evidence.
type Citation = store.Citation

// Cite words where a piece of evidence is from.
func Cite(c Citation) string {
	words := []string{c.Source}
	for _, part := range [][2]string{{"by", c.Agent}, {"of task", c.Task}, {"in run", c.Run}, {"in session", c.Session}, {"at", c.Commit[:min(len(c.Commit), 12)]}} {
		if part[1] != "" {
			words = append(words, part[0], part[1])
		}
	}
	return strings.Join(words, " ")
}

// Refuses reports whether the gates that screen notes refuse a text. It fails if they cannot judge it.
func (s *Service) Refuses(ctx context.Context, text string) (bool, error) {
	err := s.judge(ctx, "text", text)
	if errors.Is(err, fault.GateRefused) {
		return true, nil
	}
	return false, err
}

// Sketch returns the note that a report would make about a commit. It has no author, and its text is not screened.
func (s *Service) Sketch(ctx context.Context, commit string, report Report) (store.Note, error) {
	n, err := report.parse(time.Now())
	if err != nil {
		return n, err
	}
	var gitErr error
	code := Worktree{Repo: s.Repo, committed: func(path string) (content []byte, exists bool) {
		entries, err := s.Repo.Lookup(ctx, commit, []string{path})
		if err == nil && entries[path].Regular() {
			if content, err = s.Repo.ReadFile(ctx, commit, path); err == nil && content == nil {
				content = []byte{}
			}
		}
		gitErr = cmp.Or(gitErr, err)
		return content, len(entries) > 0
	}}
	n.Text, n.Commit = report.Text, commit
	if n.Anchors, err = code.anchor(ctx, report.Anchors); err != nil || gitErr != nil {
		return n, cmp.Or(gitErr, err)
	}
	if n.Anchors, err = s.resolveEntities(ctx, n.Anchors); err != nil {
		return n, err
	}
	return n, s.DB.View(ctx, func(tx *store.Tx) error { return checkNames(tx, n) })
}

// Keep stores a note that has passed every check, and sets its ID.
func Keep(tx *store.Tx, n *store.Note) error {
	if err := tx.AddNote(n, termsOfNote(*n)); err != nil {
		return err
	}
	return tx.AddEvent("note.added", "", n.Author, noteEvent{ID: n.ID, Kind: n.Kind})
}

// Load returns a note as a transaction sees it, without holding it against a worktree.
func Load(tx *store.Tx, id int64) (Note, error) { return load(tx, id) }

// Dispute marks a note as disputed, and reports whether it did. It does not give one reason twice, so
// a dispute that a person has settled stays settled.
func Dispute(tx *store.Tx, id int64, by, reason string) (bool, error) {
	n, err := load(tx, id)
	if err != nil || slices.ContainsFunc(n.Marks, func(m store.Mark) bool { return m.Reason == reason }) {
		return false, err
	}
	if err := tx.AddMark(id, store.Mark{Verdict: Disputed, By: by, Reason: reason}); err != nil {
		return false, err
	}
	return true, tx.AddEvent("note.marked", "", by, noteEvent{id, n.Kind, Disputed})
}

// Near returns notes in any state that have a text's words or are at some places. Those that have both come first.
func Near(tx *store.Tx, text string, places []string, limit int) ([]Note, error) {
	hits, err := match(tx, text, 4*limit)
	for _, place := range places {
		ids, placeErr := tx.NotesAt(place, limit)
		err = cmp.Or(err, placeErr)
		for _, id := range ids {
			if i := slices.IndexFunc(hits, func(h hit) bool { return h.note == id }); i >= 0 {
				hits[i].score += leastShare
			} else {
				hits = append(hits, hit{note: id, score: leastShare})
			}
		}
	}
	if err != nil {
		return nil, err
	}
	return best(tx, hits, leastShare, limit, func(Note) bool { return true })
}
