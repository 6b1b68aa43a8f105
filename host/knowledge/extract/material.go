package extract

import (
	"context"
	"slices"
	"strings"

	"github.com/sluice/sluice/host/knowledge/note"
	"github.com/sluice/sluice/host/policy/prompt"
	"github.com/sluice/sluice/host/sys/lazy"
	"github.com/sluice/sluice/host/sys/safetext"
	"github.com/sluice/sluice/store"
)

const (
	// A turn is shown so many notes for each input, and so many in all.
	notesPerInput, maxNotesShown = 6, 40
	maxEntitiesShown             = 200
	// maxPathsTried of an input's are looked up among the anchors.
	maxPathsTried = 40
)

// paths are the words of an input that may name a file.
var paths = lazy.Regexp(`[\w.-]*\w[./][\w./-]*\w`)

// Brief adds a run's inputs to the briefing of its turn, with the notes that they may repeat or contradict.
func (s Service) Brief(ctx context.Context, run string, b *prompt.Briefing) error {
	manifest, _ := s.Notes.Entities(ctx) // one that cannot be read offers no anchors
	var anchors []string
	for _, e := range manifest.Entities[:min(len(manifest.Entities), maxEntitiesShown)] {
		anchors = append(anchors, e.Anchor)
	}
	b.Entities = prompt.Quote(anchors...)
	return s.Notes.DB.View(ctx, func(tx *store.Tx) error { return brief(tx, run, b) })
}

func brief(tx *store.Tx, run string, b *prompt.Briefing) error {
	e, err := tx.Extraction(run)
	if err != nil {
		return err
	}
	inputs, err := inputsOf(tx, e)
	if err != nil {
		return err
	}
	b.Inputs, b.Notes = []prompt.Input{}, nil
	for _, in := range inputs {
		b.Inputs = append(b.Inputs, prompt.Input{ID: short(in.ID), Source: in.Source, Task: in.Task, Text: prompt.Quote(in.Text)})
		related, err := note.Near(tx, safetext.Tail(in.Text, 1<<10), placesIn(in), notesPerInput)
		if err != nil {
			return err
		}
		for _, n := range related {
			if n.Current && len(b.Notes) < maxNotesShown && !slices.ContainsFunc(b.Notes, func(shown prompt.Note) bool { return shown.ID == n.ID }) {
				b.Notes = append(b.Notes, prompt.Note{
					ID: n.ID, Kind: n.Kind, Confidence: n.Confidence, Verification: n.Verification,
					Text: prompt.Quote(append([]string{safetext.Excerpt(n.Text, maxFactBytes)}, n.Places()...)...),
				})
			}
		}
	}
	return nil
}

func placesIn(in store.RawInput) []string {
	places := []string{"task:" + in.Task}
	for _, path := range paths().FindAllString(in.Text, -1) {
		if in.Source == fromLanding {
			path = strings.TrimPrefix(path, "b/")
		}
		if len(places) <= maxPathsTried && !slices.Contains(places, path) {
			places = append(places, path)
		}
	}
	return places
}
