package extract

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/sluice/sluice/store"
)

// Result is what has come of one run.
type Result struct {
	Run     string     `json:"run_id"`
	EndedAt store.Time `json:"ended_at"`
	store.Harvest
}

// String words it in a line.
func (r Result) String() string {
	if r.Failure != "" && r.SetAside > 0 {
		return fmt.Sprintf("drew nothing, and set %s aside: %s", english.Plural(r.SetAside, "input", ""), r.Failure)
	} else if r.Failure != "" {
		return "drew nothing: " + r.Failure
	}
	parts := []string{english.Plural(len(r.Added), "new note", "")}
	if len(r.Merged) > 0 {
		parts = append(parts, english.Plural(len(r.Merged), "duplicate", "")+" merged")
	}
	if len(r.Disputed) > 0 {
		parts = append(parts, english.Plural(len(r.Disputed), "note", "")+" disputed")
	}
	dropped, reasons := 0, []string{}
	for _, reason := range slices.Sorted(maps.Keys(r.Dropped)) {
		dropped, reasons = dropped+r.Dropped[reason], append(reasons, fmt.Sprintf("%s: %d", reason, r.Dropped[reason]))
	}
	if dropped > 0 {
		parts = append(parts, fmt.Sprintf("%s dropped (%s)", english.Plural(dropped, "fact", ""), strings.Join(reasons, ", ")))
	}
	return fmt.Sprintf("read %s: %s", english.Plural(r.Drawn, "input", ""), strings.Join(parts, ", "))
}

// ResultOf returns that of a run, or nil unless it has drawn facts and ended.
func ResultOf(tx *store.Tx, run string) (*Result, error) {
	e, err := tx.Extraction(run)
	if err != nil || e.EndedAt == 0 {
		return nil, err
	}
	return &Result{e.Run, e.EndedAt, e.Harvest}, nil
}

// Progress is how far the drawing of knowledge has come.
type Progress struct {
	// These count raw inputs.
	Waiting  int `json:"inputs_waiting"`
	SetAside int `json:"inputs_set_aside"`
	// Skipped counts the pieces of work that could not be read or screened.
	Skipped int `json:"work_skipped"`
	// Results are the last, newest first.
	Results []Result `json:"results"`
}

// ReadProgress returns it with the last n results since a time. It is nil if no job has ever been
// there to draw knowledge.
func ReadProgress(tx *store.Tx, since store.Time, n int) (*Progress, error) {
	follows, followErr := isFollowing(tx)
	waiting, waitingErr := tx.CountRawInputs(store.InputWaiting)
	if err := cmp.Or(followErr, waitingErr); err != nil || !follows && waiting == 0 {
		return nil, err
	}
	aside, asideErr := tx.CountRawInputs(store.InputSetAside)
	skipped, skippedErr := tx.SkippedWork()
	ended, err := tx.EndedExtractions(since, n)
	p := &Progress{Waiting: waiting, SetAside: aside, Skipped: len(skipped), Results: []Result{}}
	for _, e := range ended {
		p.Results = append(p.Results, Result{e.Run, e.EndedAt, e.Harvest})
	}
	return p, cmp.Or(asideErr, skippedErr, err)
}

// Backlog words what has not been drawn from.
func (p Progress) Backlog() string {
	words := english.Plural(p.Waiting, "raw input waits", "raw inputs wait")
	if p.Waiting == 0 {
		words = "no raw input waits"
	}
	if p.SetAside > 0 {
		words += ", and " + english.Plural(p.SetAside, "is", "are") + " set aside"
	}
	if p.Skipped > 0 {
		words += ", and " + english.Plural(p.Skipped, "piece", "") + " of work could not be taken in"
	}
	return words
}

// Next is the command that deals with the backlog, if there is one.
func (p Progress) Next() string {
	switch {
	case p.SetAside+p.Skipped > 0:
		return "sluice note extract --retry"
	case p.Waiting > 0:
		return "sluice note extract"
	}
	return ""
}
