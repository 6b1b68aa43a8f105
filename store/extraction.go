package store

import "encoding/json"

// Extraction is an advisory run that draws facts from raw inputs.
type Extraction struct {
	Run    string
	Inputs []string
	// Proposed is the host's record of the facts that were last reported, until the run ends.
	Proposed json.RawMessage
	Harvest  Harvest
	EndedAt  Time
}

// Harvest is what has come of some raw inputs.
type Harvest struct {
	// Drawn counts the inputs that are dealt with, and SetAside those that will not be tried again.
	Drawn    int `json:"inputs_drawn"`
	SetAside int `json:"inputs_set_aside,omitempty"`
	// These are ids of notes: new ones, those that a fact repeated, and those that it put in dispute.
	Added    []int64 `json:"added,omitempty"`
	Merged   []int64 `json:"merged,omitempty"`
	Disputed []int64 `json:"disputed,omitempty"`
	// Dropped counts facts by the reason.
	Dropped map[string]int `json:"dropped,omitempty"`
	// Failure is why a run drew nothing.
	Failure string `json:"failure,omitempty"`
}

const selectExtractions = `SELECT run_id, inputs, proposed, harvest, ended_at FROM extractions `

func extractionColumns(e *Extraction) []any {
	return []any{&e.Run, document{&e.Inputs}, document{&e.Proposed}, document{&e.Harvest}, &e.EndedAt}
}

// SaveExtraction stores one. Its run and its inputs never change.
func (tx *Tx) SaveExtraction(e Extraction) error {
	return tx.exec(`
		INSERT INTO extractions (seq, run_id, inputs, proposed, harvest, ended_at) VALUES (`+next("extractions", "seq")+`, $1, $2, $3, $4, $5)
		ON CONFLICT (run_id) DO UPDATE SET proposed = $3, harvest = $4, ended_at = $5`,
		e.Run, document{e.Inputs}, document{e.Proposed}, document{e.Harvest}, e.EndedAt)
}

// Extraction returns that of a run, or the zero value.
func (tx *Tx) Extraction(run string) (Extraction, error) {
	return orZero(first(each(tx, extractionColumns, selectExtractions+`WHERE run_id = $1`, run)))
}

// EndedExtractions returns the last n that ended at a time or later, newest first.
func (tx *Tx) EndedExtractions(since Time, n int) ([]Extraction, error) {
	return collect(each(tx, extractionColumns, selectExtractions+`WHERE ended_at > 0 AND ended_at >= $1 ORDER BY seq DESC LIMIT $2`, since, n))
}

// Citation is the words of a raw input that a note rests on.
type Citation struct {
	Quote string `json:"quote"`
	Input string `json:"input_id"`
	Provenance
	// DrawnBy is the agent that proposed the fact, in the run DrawnIn.
	DrawnBy   string `json:"drawn_by"`
	DrawnIn   string `json:"drawn_in"`
	CreatedAt Time   `json:"created_at"`
}

// AddCitation gives a note more evidence, unless it cites that input already. The provenance is the input's.
func (tx *Tx) AddCitation(note int64, c Citation) error {
	return tx.exec(`INSERT INTO citations (note_id, input_id, quote, drawn_in, drawn_by, created_at) VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT DO NOTHING`,
		note, c.Input, c.Quote, c.DrawnIn, c.DrawnBy, tx.now)
}

// Citations returns the first n of a note.
func (tx *Tx) Citations(note int64, n int) ([]Citation, error) {
	into := func(c *Citation) []any {
		return []any{&c.Quote, &c.Input, document{&c.Provenance}, &c.DrawnBy, &c.DrawnIn, &c.CreatedAt}
	}
	return collect(each(tx, into, `
		SELECT c.quote, c.input_id, i.provenance, c.drawn_by, c.drawn_in, c.created_at
		FROM citations c JOIN raw_inputs i ON i.id = c.input_id WHERE c.note_id = $1 ORDER BY c.created_at, i.seq LIMIT $2`, note, n))
}
