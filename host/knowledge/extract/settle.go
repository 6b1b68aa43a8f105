package extract

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/sluice/sluice/host/knowledge/note"
	"github.com/sluice/sluice/store"
)

// maxFailures is how many runs may report nothing on an input, before it is set aside.
const maxFailures = 3

// Settle writes the notes of a run that has ended, if it is one that draws facts. It belongs in the
// transaction that ends the run, and so happens once. Without a report, the inputs wait again.
func Settle(tx *store.Tx, r store.Run) error {
	e, err := tx.Extraction(r.ID)
	if err != nil || e.Run == "" || e.EndedAt != 0 {
		return err
	}
	inputs, err := inputsOf(tx, e)
	var p *Proposal
	if err := cmp.Or(err, json.Unmarshal(e.Proposed, &p)); err != nil {
		return err
	}
	if p == nil {
		e.Harvest, err = release(tx, r, inputs)
	} else {
		e.Harvest, err = draw(tx, r.ID, *p, inputs)
	}
	if err != nil {
		return err
	}
	e.Proposed, e.EndedAt = nil, tx.Now()
	if err := tx.SaveExtraction(e); err != nil {
		return err
	}
	return tx.AddEvent("facts.drawn", "", "run:"+r.ID, Result{r.ID, e.EndedAt, e.Harvest})
}

// release holds a failure against inputs only if an agent has tried them, and not if its provider was
// down, or a person stopped it.
func release(tx *store.Tx, r store.Run, inputs []store.RawInput) (h store.Harvest, _ error) {
	h.Failure = cmp.Or(r.Note, "no facts were reported")
	attempts, err := tx.Attempts(r.ID)
	if err != nil || !slices.ContainsFunc(attempts, func(a store.Attempt) bool { return a.Outcome == store.Fruitless }) {
		return h, err
	}
	for _, in := range inputs {
		if in.Failures++; in.Failures >= maxFailures {
			in.State, h.SetAside = store.InputSetAside, h.SetAside+1
		}
		if err := tx.SaveRawInput(in); err != nil {
			return h, err
		}
	}
	return h, nil
}

func draw(tx *store.Tx, run string, p Proposal, inputs []store.RawInput) (store.Harvest, error) {
	h := store.Harvest{Drawn: len(inputs), Dropped: p.Dropped}
	for _, in := range inputs {
		in.State = store.InputDrawn
		if err := tx.SaveRawInput(in); err != nil {
			return h, err
		}
	}
	sessions, err := tx.SessionsOf(p.Author, 1)
	for _, f := range p.Facts {
		if err != nil || !slices.ContainsFunc(inputs, func(in store.RawInput) bool { return in.ID == f.Input }) {
			continue
		}
		if f.Note.Author = p.Author; len(sessions) > 0 {
			f.Note.Session = sessions[0].ID
		}
		err = write(tx, f, store.Citation{Input: f.Input, Quote: f.Quote, DrawnBy: p.Agent, DrawnIn: run}, &h)
	}
	return h, err
}

// write makes a note of a fact, or more evidence for one. A contradiction puts both sides in dispute
// and supersedes neither, so that only an operator can settle it.
func write(tx *store.Tx, f checked, evidence store.Citation, h *store.Harvest) error {
	k, err := kinOf(tx, f) // again, since notes have been added
	if err != nil {
		return err
	}
	id := k.same
	if id != 0 {
		h.Merged = append(h.Merged, id)
	} else if err := note.Keep(tx, &f.Note); err != nil {
		return err
	} else {
		id, h.Added = f.Note.ID, append(h.Added, f.Note.ID)
	}
	for _, other := range k.opposed {
		for _, pair := range [][2]int64{{other, id}, {id, other}} {
			opened, err := note.Dispute(tx, pair[0], f.Note.Author, fmt.Sprintf("Note %d contradicts it.", pair[1]))
			if err != nil {
				return err
			}
			if opened && !slices.Contains(h.Disputed, pair[0]) {
				h.Disputed = append(h.Disputed, pair[0])
			}
		}
	}
	return tx.AddCitation(id, evidence)
}
