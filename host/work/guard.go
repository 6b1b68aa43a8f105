package work

import (
	"context"
	"slices"

	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/store"
)

// Editor is who wants to write. A token proves more than a name, so when there
// is one the name is ignored. The zero value holds no lease.
type Editor struct {
	Owner string `json:"owner,omitzero"`
	Token Token  `json:"claim_token,omitzero"`
	// Verified is true if Owner was not typed but comes from an agent's session.
	// It then counts beside the token.
	Verified bool `json:"verified,omitzero"`
}

// Permit says that a path may be written.
type Permit struct {
	Allowed bool     `json:"allowed"`
	Paths   []string `json:"paths"`
}

// Guard refuses, with [fault.Guarded], paths that someone else has leased or
// that a task in review has reserved.
func (s *Service) Guard(ctx context.Context, editor Editor, paths []string) (Permit, error) {
	regions, err := s.locateAll(paths)
	if err != nil {
		return Permit{}, err
	}
	return store.Read(ctx, s.db, func(tx *store.Tx) (Permit, error) {
		ledger, err := readLedger(tx, regions)
		if err != nil {
			return Permit{}, err
		}
		permit := Permit{Allowed: true}
		for _, r := range regions {
			// What is about to be written is a file, unless it is a folder already.
			r.isFile = r.isFile || !exists(s.repo.Root+"/"+r.path)
			if err := editor.requireHolder(tx, r, ledger.holders(r), r.isFile && r.isPlain()); err != nil {
				return Permit{}, err
			}
			permit.Paths = append(permit.Paths, r.path)
		}
		return permit, nil
	})
}

// GuardFiles is [Service.Guard] for an agent's hook. Its files are names from
// the root of any worktree, with links resolved, and never patterns. If strict,
// it also refuses those that nobody has leased, unless they are shared.
//
// An editor that is let through to a file of its sub-agent becomes an author of
// that task, or its other sub-agents could review what it wrote.
func (s *Service) GuardFiles(ctx context.Context, editor Editor, files []string, strict bool) error {
	var joined []string
	regions := fileRegions(files)
	err := s.db.View(ctx, func(tx *store.Tx) error {
		ledger, err := readLedger(tx, regions)
		if err != nil {
			return err
		}
		for _, r := range regions {
			leases := ledger.covering(r)
			if strict && len(leases) == 0 && !ledger.isShared(r) {
				return fault.Guarded.New("%s is not leased, and the guard is strict", r.path).
					WithHint("Claim a task, or add this file to your claim's leases, and then edit it.")
			}
			if err := editor.requireHolder(tx, r, leases, true); err != nil {
				return err
			}
			for _, lease := range leases {
				if !lease.Reserved && isAncestor(editor.Owner, lease.Owner) {
					joined = append(joined, lease.Task)
				}
			}
		}
		return nil
	})
	if err != nil || len(joined) == 0 {
		return err
	}
	return s.db.Update(ctx, func(tx *store.Tx) error {
		for _, id := range joined {
			task, err := tx.Task(id)
			if err == nil {
				err = addAuthor(tx, task, editor.Owner)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// AnyHeld reports whether any lease or reservation is live.
func (s *Service) AnyHeld(ctx context.Context) (bool, error) {
	return store.Read(ctx, s.db, (*store.Tx).AnyLease)
}

// requireHolder refuses a region that lies under the leases, unless the editor
// holds them all or, for one file, any. Two can cover a file when a name that
// was taken for a file's turns out to be a folder's.
func (e Editor) requireHolder(tx *store.Tx, r region, leases []Lease, oneFile bool) (refusal error) {
	for _, lease := range leases {
		switch holds, err := e.holds(tx, lease); {
		case err != nil, holds && oneFile:
			return err
		case !holds && refusal == nil:
			refusal = heldError(fault.Guarded, r.path, lease)
		}
	}
	return refusal
}

func (e Editor) holds(tx *store.Tx, lease Lease) (bool, error) {
	named := e.Owner != "" && (e.Token == "" || e.Verified) && Related(e.Owner, lease.Owner)
	if named || e.Token == "" || lease.Reserved {
		return named && !lease.Reserved, nil
	}
	task, err := tx.Task(lease.Task)
	return err == nil && task.Issued(e.Token), err
}

// RequireUnleased refuses while a task holds a live lease on any part of the
// paths. A reservation does not count: what it keeps is frozen.
func (s *Service) RequireUnleased(ctx context.Context, paths ...string) error {
	return s.db.View(ctx, func(tx *store.Tx) error {
		ledger, err := readLedger(tx, fileRegions(paths))
		if err != nil {
			return err
		}
		for _, path := range paths {
			holders := ledger.holders(newRegion(path, looksLikeFile(path)))
			if i := slices.IndexFunc(holders, func(l Lease) bool { return !l.Reserved }); i >= 0 {
				return fault.OperatorOnly.New("task %s leases %s, so the policy's files may hold %s's unreviewed edits", holders[i].Task, holders[i].Path, holders[i].Owner).
					WithHint("Wait until the task is submitted, or end its claim with `sluice work recover %s --reason TEXT`.", holders[i].Task)
			}
		}
		return nil
	})
}
