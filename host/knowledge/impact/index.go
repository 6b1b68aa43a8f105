package impact

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"

	"github.com/sluice/sluice/host/knowledge/symbol"
	"github.com/sluice/sluice/sdk/abi"
	"github.com/sluice/sluice/store"
)

const (
	// So many snapshots outlive their worktrees, for changes that are still in review.
	maxOrphans = 16
	// rowsAtOnce keeps each write short, so that claims need not wait for an index.
	rowsAtOnce = 50_000
	lockName   = "index"
)

// Indexed is the result of indexing. A unit is a Go package, or a file from SCIP.
type Indexed struct {
	Index abi.Index `json:"index"`
	// Units are all that were asked for, and Redone those of them that had changed.
	Units    int      `json:"units"`
	Redone   int      `json:"redone"`
	Warnings []string `json:"warnings,omitempty"`
}

// revision is a snapshot on its way to the store.
type revision struct {
	*Service
	snapshot
	now    content
	result Indexed
}

// revise brings the nearest snapshot to this worktree by way of edit. One process
// indexes at a time, so units that no snapshot has are nobody's.
func (s *Service) revise(ctx context.Context, wanted func(string) bool, edit func(*revision) error) (Indexed, error) {
	if busy, _ := store.Read(ctx, s.DB, func(tx *store.Tx) (bool, error) { return tx.Locked(lockName) }); busy { // it is only told
		s.Progress("waiting for another index to be made")
	}
	lock, err := s.DB.Lock(ctx, lockName)
	if err != nil {
		return Indexed{}, err
	}
	defer lock.Release()
	ctx, end := lock.Bound(ctx)
	defer end()
	r := &revision{Service: s, result: Indexed{Warnings: []string{}}}
	if r.snapshot, err = store.Read(ctx, s.DB, s.nearest); err != nil {
		return r.result, err
	}
	if r.Head, r.now, err = readWorktree(ctx, s.Repo, func(file string) bool { return wanted(file) || r.covers(file) }); err != nil {
		return r.result, err
	}
	if err := edit(r); err != nil {
		return r.result, err
	}
	r.Worktree, r.Units = s.Repo.Address(), nil
	for _, p := range r.Parts {
		r.Units = append(r.Units, p.Unit)
	}
	r.result.Index = r.describe(r.staleFiles(r.now))
	unused, err := store.Write(ctx, s.DB, r.save)
	for _, unit := range unused {
		err = errors.Join(err, s.DB.Update(ctx, func(tx *store.Tx) error { return tx.DropUnit(unit) }))
	}
	return r.result, err
}

// take records the present content of some files, in place of what the snapshot had.
func (r *revision) take(selected func(file string) bool) {
	maps.DeleteFunc(r.Files, func(file, _ string) bool { return selected(file) })
	for file, blob := range r.now {
		if selected(file) {
			r.Files[file] = blob
		}
	}
}

// add stores units, and makes each the part that name gives.
func (r *revision) add(ctx context.Context, units []symbol.Unit, name func(symbol.Unit) string) error {
	for done := 0; done < len(units); {
		if done > 0 {
			r.Progress(fmt.Sprintf("stored %d of %d", done, len(units)))
		}
		err := r.DB.Update(ctx, func(tx *store.Tx) error {
			for rows := 0; rows < rowsAtOnce && done < len(units); done++ {
				u := units[done]
				id, err := tx.AddUnit(u.Symbols, u.Links)
				if err != nil {
					return err
				}
				r.Parts[name(u)], rows = part{Unit: id, Imports: u.Imports, Problem: u.Problem}, rows+len(u.Symbols)+len(u.Links)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// save returns the units that no snapshot needs any more.
func (r *revision) save(tx *store.Tx) (unused []int64, err error) {
	if err := tx.SaveSnapshot(&r.Snapshot, r.detail); err != nil {
		return nil, err
	}
	all, err := tx.Snapshots()
	used, orphans := map[int64]bool{}, 0
	for _, other := range all {
		if _, statErr := os.Stat(r.Repo.RootAt(other.Worktree)); errors.Is(statErr, fs.ErrNotExist) {
			if orphans++; orphans > maxOrphans {
				err = errors.Join(err, tx.DropSnapshot(other.Worktree))
				continue
			}
		}
		for _, unit := range other.Units {
			used[unit] = true
		}
	}
	units, unitsErr := tx.Units()
	return slices.DeleteFunc(units, func(unit int64) bool { return used[unit] }), errors.Join(err, unitsErr, tx.AddEvent("index.updated", "", "", r.result.Index))
}
