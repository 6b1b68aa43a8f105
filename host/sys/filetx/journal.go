// Package filetx changes files and folders all or nothing, through errors, kill -9
// and other processes. A [Plan] says what to change and a [Journal] applies it;
// docs/design/architecture.md gives the steps.
//
// It is not a public API; only sdk/... is.
package filetx

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"

	"github.com/sluice/sluice/host/sys/fault"
)

// Journal applies plans, one at a time among all processes that share its Dir.
type Journal struct {
	// Dir is an absolute path for the lock, the transaction under way and kept
	// backups. It is made private when needed and removed when empty. Recovery
	// trusts it, so choose a place that no checkout can supply, and one for each Root.
	Dir string
	// Root, if set, confines plans and recovery to one folder: links are followed
	// only while they stay in it. If it is empty they are followed anywhere.
	Root string
	// Intercept, if set, is called before each file operation and can fail it. It
	// is for tests.
	Intercept func(operation string) error
}

// Apply carries out a plan, which is then used up. It fails with
// [fault.Conflict] if an input has changed since the plan. On any error the files
// are as they were, or the error says that the next transaction will see to it.
// An empty plan writes nothing.
func (j Journal) Apply(ctx context.Context, p *Plan) error {
	if p.idle() {
		return nil
	}
	return j.locked(ctx, func() error {
		if err := p.check(); err != nil {
			return err
		}
		return j.apply(ctx, p)
	})
}

// Update recovers, has fill make a plan, applies that plan and returns it. If
// another process gets in between, it calls fill again under the lock, so
// concurrent updates all succeed. fill must read its inputs through the plan.
func (j Journal) Update(ctx context.Context, fill func(*Plan) error) (*Plan, error) {
	if err := j.Recover(ctx); err != nil {
		return nil, err
	}
	p := j.Plan()
	failure := fill(p)
	// With nothing to write no lock is needed, unless fill saw another's work half done.
	if (failure != nil || p.idle()) && !j.Pending() && p.check() == nil {
		return p, failure
	}
	err := j.locked(ctx, func() error {
		if failure != nil || p.check() != nil {
			p = j.Plan()
			if err := fill(p); err != nil {
				return err
			}
			if err := p.check(); err != nil {
				return err
			}
		}
		return j.apply(ctx, p)
	})
	return p, err
}

// Pending tells whether a transaction is under way or was cut short.
func (j Journal) Pending() bool {
	names, err := j.own().list(j.Dir)
	for _, name := range names {
		if name == pendingFile || name == lockFile && lockFileIsRemoved {
			return true
		}
	}
	return err != nil
}

// Recover waits for a transaction that is under way, and rolls back one that was
// cut short. Otherwise it writes nothing. Call it before reading files that a
// transaction may have touched. Files that were edited since stay as they are,
// and a [fault.Conflict] names them, once.
func (j Journal) Recover(ctx context.Context) error {
	if !j.Pending() {
		_ = syscall.Rmdir(j.Dir) // left empty by a process that died as it came or went
		return nil
	}
	return j.locked(ctx, always)
}

func (p *Plan) idle() bool { return p.Empty() && p.undoes == "" }

func (j Journal) apply(ctx context.Context, p *Plan) error {
	if p.idle() {
		return nil
	}
	r, err := j.newRecord(p)
	if err != nil {
		return err
	}
	if err = j.run(ctx, r); err == nil {
		return nil
	}
	if stuck := j.recover(); errors.Is(stuck, fault.Conflict) {
		return fmt.Errorf("%w; %w", stuck, err)
	} else if stuck != nil {
		return fault.Storage.New("%w; then %w", err, stuck).WithHint("Mend the cause and run the command again: it first finishes the rollback.")
	}
	return err
}

func (j Journal) run(ctx context.Context, r *record) error {
	if err := j.begin(r); err != nil {
		return fault.Storage.New("back up to %s: %w", j.Dir, err).WithHint("Check that folder's permissions and free space.")
	}
	for _, c := range r.Changes {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := j.swap(c, r.scratch()); errors.Is(err, fault.Conflict) {
			return err
		} else if err != nil {
			return fault.Storage.New("change %s: %w", c.Path, err).WithHint("Check its folder's permissions and free space, and run the command again.")
		}
	}
	return j.commit(r)
}

// commit ends a transaction with one atomic operation.
func (j Journal) commit(r *record) error {
	dir, err := os.OpenRoot(j.Dir)
	if err != nil {
		return err
	}
	defer dir.Close()
	if err := j.do("commit", func() error {
		switch {
		case r.Undoes != "":
			return dir.Remove(r.Undoes + backupSuffix)
		case r.Label != "":
			return dir.Rename(pendingFile, r.ID+backupSuffix)
		}
		return dir.Remove(pendingFile)
	}); err != nil {
		return err
	}
	// The change stands. If these fail, the worst that a power cut does is undo all of it.
	_ = j.do("sync folder", func() error { return syncFolder(dir) })
	_ = j.own().erase(j.file(pendingFile))
	return nil
}

// own returns j as it must be to reach its own files, which are outside Root.
func (j Journal) own() Journal {
	j.Root = ""
	return j
}

func (j Journal) file(name string) string { return filepath.Join(j.Dir, name) }
