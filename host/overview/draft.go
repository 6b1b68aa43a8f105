package overview

import (
	"fmt"

	"github.com/sluice/sluice/host/review/recur"
)

// listDrafts has the rules that are on offer.
func (v *survey) listDrafts() error {
	drafts, err := v.tx.OfferedDrafts()
	for _, d := range drafts {
		item := Item{Draft: d.ID, At: d.At, Name: fmt.Sprint("Draft rule ", d.ID), Title: d.Summary}
		v.need(item.that("draft", fmt.Sprint("sluice policy draft show ", d.ID), "is for a finding that was raised on %d tasks: %s", d.Tasks, recur.Result(d)))
	}
	return err
}
