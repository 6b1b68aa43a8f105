// Package prune deletes the bulky parts of work that was settled long ago.
//
// It is not a public API; only sdk/... is.
package prune

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/sluice/sluice/host/policy/change"
	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/store"
)

// Pruned counts what [Settled] deletes.
type Pruned struct {
	Lines   int64 `json:"transcript_lines"`
	Records int64 `json:"decision_records"`
	Refs    int   `json:"refs"`
	// Inputs counts the raw inputs whose text is dropped. The notes keep their quotes and provenance.
	Inputs int64 `json:"raw_inputs,omitempty"`
	// Runs counts those whose sessions and logs were on this machine. Its caller sets that.
	Runs   int  `json:"run_folders"`
	DryRun bool `json:"dry_run"`
}

var errDryRun = errors.New("only a dry run")

// Settled prunes what has been settled for longer than an age. It can be repeated.
func Settled(ctx context.Context, db *store.DB, depot change.Depot, actor string, age time.Duration, dryRun bool) (Pruned, error) {
	pruned := Pruned{DryRun: dryRun}
	if age < 0 {
		return pruned, fault.Invalid.New("nothing is older than %s", age).WithHint("Give an age such as 2160h.")
	}
	var settled []string
	err := db.Update(ctx, func(tx *store.Tx) (err error) {
		before := tx.Now().Add(-age)
		if settled, err = tx.SettledTasks(before); err != nil {
			return err
		}
		if pruned.Lines, err = tx.DropTranscripts(before); err != nil {
			return err
		}
		if pruned.Inputs, err = tx.DropRawInputs(before); err != nil {
			return err
		}
		if pruned.Records, err = tx.DropRecords(before); err != nil || dryRun {
			return cmp.Or(err, errDryRun)
		}
		if err := tx.ForgetWorktrees(before); err != nil {
			return err
		}
		return tx.AddEvent("store.pruned", "", actor, struct {
			Before store.Time `json:"before"`
		}{before})
	})
	if err != nil && !errors.Is(err, errDryRun) {
		return pruned, err
	}
	refs, err := depot.Spent(ctx, settled)
	if pruned.Refs = len(refs); err != nil || dryRun {
		return pruned, err
	}
	return pruned, depot.Drop(ctx, refs)
}
