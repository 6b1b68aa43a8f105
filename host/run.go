package host

import (
	"context"
	"path/filepath"

	"github.com/kballard/go-shellquote"

	"github.com/sluice/sluice/host/factory"
	"github.com/sluice/sluice/host/work/spec"
	"github.com/sluice/sluice/sdk/abi"
)

// Factory returns the repository's factory, which tells of its progress with each task.
func (h *Host) Factory(tell func(task, phrase string)) (*factory.Factory, error) {
	state, err := stateDir()
	return &factory.Factory{
		DB: h.DB, Repo: h.Repo, Caller: h.env.Caller, Policies: h.Policies, Loader: h.loader, Work: h.Work,
		Evidence: h.Evidence, Notes: h.Memory, Review: h.Review, Runs: h.Runs, Log: h.env.Log,
		StateDir: filepath.Join(state, "runs"), CacheDir: h.env.CacheDir, Tell: tell,
	}, err
}

// ImportChange makes a board of a spec change's tasks for a run, and returns its id.
func (h *Host) ImportChange(ctx context.Context, change string) (board string, err error) {
	if err := h.env.Caller.RequireOperator("start a run"); err != nil {
		return "", err
	}
	err = h.env.Specs(ctx, "", func(p *spec.Project) error {
		synced, err := p.Import(ctx, h.Work, spec.ImportRequest{Change: change})
		if board = synced.Board; err != nil {
			return err
		}
		items, err := p.Validate(ctx, abi.ValidateInput{ID: change, Type: abi.ItemChange}, false)
		if err != nil || !items[0].Valid {
			h.env.Progress("change " + change + " is not valid, and cannot be archived as it is; see `sluice openspec validate " + shellquote.Join(change) + "`")
		}
		return ctx.Err()
	})
	return board, err
}
