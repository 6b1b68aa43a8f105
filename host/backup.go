package host

import (
	"context"
	"path/filepath"

	"github.com/sluice/sluice/host/sys/git"
	"github.com/sluice/sluice/host/work/backup"
)

// Backup writes the store and the frozen changes to one file.
func (h *Host) Backup(ctx context.Context, file string, confirm backup.Confirm) (backup.Summary, error) {
	file, err := filepath.Abs(file)
	if err != nil {
		return backup.Summary{}, err
	}
	if depot, err := h.Policies.Depot(ctx); err == nil { // a store with no policy has no changes
		if err := depot.NeedAll(ctx); err != nil {
			return backup.Summary{}, err
		}
	}
	return backup.Write(ctx, h.DB, h.Repo, file, confirm)
}

// Restore brings a backup back, whether the store is sound, damaged or absent.
// Only an operator may.
func (e Env) Restore(ctx context.Context, file string, confirm backup.Confirm) (_ backup.Restored, err error) {
	if err := e.Caller.RequireOperator("restore a backup"); err != nil {
		return backup.Restored{}, err
	}
	request := backup.Restoration{Actor: e.Caller.Name, Confirm: confirm}
	if request.File, err = filepath.Abs(file); err != nil {
		return backup.Restored{}, err
	}
	if request.Repo, err = git.Open(ctx, e.Dir); err != nil {
		return backup.Restored{}, err
	}
	if request.Store, err = e.storeAddress(request.Repo); err != nil {
		return backup.Restored{}, err
	}
	return backup.Restore(ctx, request)
}
