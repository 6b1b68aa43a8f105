package host

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/store"
)

// Pruned counts what [Host.Prune] deletes.
type Pruned struct {
	Lines   int64 `json:"transcript_lines"`
	Records int64 `json:"decision_records"`
	Refs    int   `json:"refs"`
	DryRun  bool  `json:"dry_run"`
}

var errDryRun = errors.New("only a dry run")

// Prune deletes the bulky parts of what has been settled for longer than an age. It can be
// repeated. Only an operator may.
func (h *Host) Prune(ctx context.Context, age time.Duration, dryRun bool) (Pruned, error) {
	pruned := Pruned{DryRun: dryRun}
	depot, err := h.Policies.Depot(ctx)
	if err := cmp.Or(h.env.Caller.RequireOperator("prune"), err); err != nil {
		return pruned, err
	}
	if age < 0 {
		return pruned, fault.Invalid.New("nothing is older than %s", age).WithHint("Give an age such as 2160h.")
	}
	var settled []string
	err = h.DB.Update(ctx, func(tx *store.Tx) error {
		before := tx.Now().Add(-age)
		var tasksErr, linesErr, recordsErr error
		settled, tasksErr = tx.SettledTasks(before)
		pruned.Lines, linesErr = tx.DropTranscripts(before)
		pruned.Records, recordsErr = tx.DropRecords(before)
		if err := cmp.Or(tasksErr, linesErr, recordsErr); err != nil || dryRun {
			return cmp.Or(err, errDryRun)
		}
		return cmp.Or(tx.ForgetWorktrees(before), tx.AddEvent("store.pruned", "", h.env.Caller.Name, struct {
			Before store.Time `json:"before"`
		}{before}))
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
