package backup

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/sluice/sluice/host/policy/change"
	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/sys/git"
	"github.com/sluice/sluice/store"
)

// EventRestored is the kind of the first event after a restoration.
const EventRestored store.EventKind = "store.restored"

// Restoration is a request to bring a backup back.
type Restoration struct {
	// File is the backup, and Store the store to make or replace.
	File, Store string
	Repo        *git.Repo
	Actor       string
	// Confirm is asked if the store has tasks, or is damaged.
	Confirm Confirm
}

// Restored is the result of [Restore].
type Restored struct {
	Summary
	Store string `json:"store"`
	// Replaced is where the earlier store now is, if there was one.
	Replaced string `json:"replaced,omitempty"`
}

// Restore checks the whole of a backup, adds its frozen changes to the
// repository, and then replaces the store. Others may have the store open.
func Restore(ctx context.Context, r Restoration) (Restored, error) {
	archive, err := openArchive(r.File)
	if err != nil {
		return Restored{}, err
	}
	defer archive.Close()
	// The system's temporary folder may be in memory, and too small.
	stage, err := os.MkdirTemp(r.Repo.CommonDir, "sluice-restore-")
	if err != nil {
		return Restored{}, err
	}
	defer os.RemoveAll(stage)
	if err := archive.unpack(ctx, stage); err != nil {
		return Restored{}, err
	}
	restored := Restored{Summary: Summary{File: r.File, CreatedAt: archive.CreatedAt}, Store: store.NameOf(r.Store)}
	if restored.Census, err = r.prepare(ctx, filepath.Join(stage, storeName), archive.CreatedAt); err != nil {
		return Restored{}, err
	}
	restored.Replaced, err = r.install(ctx, stage)
	return restored, err
}

// prepare checks the backup's store, migrates it and logs the restoration in it.
func (r Restoration) prepare(ctx context.Context, path string, createdAt time.Time) (store.Census, error) {
	db, census, err := openChecked(ctx, path)
	if schema, ok := errors.AsType[*store.NewerSchemaError](err); ok {
		return census, newer(r.File, "schema", schema.Found, schema.Known)
	}
	if isDamage(err) {
		return census, damaged(r.File, errors.New(storeName+" is not a sound store"))
	}
	if err != nil {
		return census, err
	}
	defer db.Close()
	strangers, err := r.frozenElsewhere(ctx, db)
	if err != nil {
		return census, err
	}
	return census, db.Update(ctx, func(tx *store.Tx) error {
		for _, id := range strangers {
			if err := tx.ForgetWorktree(id); err != nil {
				return err
			}
		}
		return tx.AddEvent(EventRestored, "", r.Actor, struct {
			CreatedAt time.Time `json:"backup_created_at"`
		}{createdAt})
	})
}

// frozenElsewhere returns the unfinished submissions that this repository has
// never held. A new clone at the old path is not the worktree that they came
// from, and must not make their reviews stale.
func (r Restoration) frozenElsewhere(ctx context.Context, db *store.DB) (ids []int64, err error) {
	open, err := store.Read(ctx, db, func(tx *store.Tx) ([]store.Submission, error) { return tx.LatestSubmissions(0) })
	if err != nil {
		return nil, err
	}
	for _, submission := range open {
		known, err := r.Repo.Resolve(ctx, submission.Head)
		if err != nil {
			return nil, err
		}
		if known == "" {
			ids = append(ids, submission.ID)
		}
	}
	return ids, nil
}

// install puts what is staged in force, and returns where it kept the old store.
func (r Restoration) install(ctx context.Context, stage string) (kept string, err error) {
	unlock, err := r.lock(ctx)
	if err != nil {
		return "", err
	}
	defer unlock()

	db, census, found := openChecked(ctx, r.Store)
	switch {
	case found == nil:
		defer db.Close()
		if census.Tasks > 0 {
			err = r.Confirm(fmt.Sprintf("replace the store %s, whose task count is %d", db.Name(), census.Tasks))
		}
	case isDamage(found):
		err = r.Confirm("replace " + r.Store + ", which is damaged or is not a Sluice store")
	case !errors.Is(found, store.ErrNoStore):
		err = found
	}
	if err != nil {
		return "", err
	}
	// Commits go first: a store must never name one that is missing.
	if err := change.Unbundle(ctx, r.Repo, filepath.Join(stage, bundleName)); err != nil {
		return "", err
	}

	source := filepath.Join(stage, storeName)
	kept = r.beside() + ".replaced-" + time.Now().UTC().Format("20060102T150405.000Z")
	defer syncFolder(kept)
	if found == nil {
		// With writers shut out, each acknowledged write is in one store or the other.
		return kept, db.Replace(ctx, source, func() error {
			if err := followOn(ctx, db, source); err != nil {
				return err
			}
			return db.Snapshot(ctx, kept)
		})
	}
	if store.IsURL(r.Store) {
		return "", create(ctx, r.Store, source)
	}
	if err := store.Move(r.Store, kept); err != nil {
		return "", err
	}
	if !isDamage(found) {
		return "", create(ctx, r.Store, source)
	}
	if err := create(ctx, r.Store, source); err != nil {
		return "", fault.Storage.New("the damaged store was moved to %s, but no new one could be made: %v", kept, err).
			WithHint("Mend the cause, and restore again.")
	}
	return kept, nil
}

// beside returns the file beside which a restoration keeps its own.
func (r Restoration) beside() string {
	if store.IsURL(r.Store) {
		return filepath.Join(r.Repo.StateDir(), "postgres")
	}
	return r.Store
}

// followOn numbers the event of the restoration after all those of the store that it
// replaces. No id is then used twice, and whoever follows the log is told. A token that
// has been revoked since the backup stays so.
func followOn(ctx context.Context, replaced *store.DB, source string) error {
	db, err := store.Open(ctx, source)
	if err != nil {
		return err
	}
	err = replaced.View(ctx, func(old *store.Tx) error {
		last, err := old.LastEventID()
		if err != nil {
			return err
		}
		return db.Update(ctx, func(tx *store.Tx) error {
			if err := tx.MoveLastEvent(last); err != nil {
				return err
			}
			return tx.KeepRevocations(old)
		})
	})
	return errors.Join(err, db.Close())
}

// lock keeps a second restoration from moving aside what the first has made.
func (r Restoration) lock(ctx context.Context) (unlock func(), err error) {
	lock := flock.New(r.beside() + ".restore.lock")
	if err = os.MkdirAll(filepath.Dir(lock.Path()), 0o750); err == nil {
		_, err = lock.TryLockContext(ctx, 10*time.Millisecond)
	}
	if err != nil && ctx.Err() == nil {
		err = &store.StorageError{Path: r.beside(), Trouble: store.Unwritable, Err: err}
	}
	return func() { _ = lock.Close() }, err
}

func create(ctx context.Context, path, source string) error {
	db, err := store.Create(ctx, path)
	if err != nil {
		return err
	}
	return errors.Join(db.Replace(ctx, source, func() error { return nil }), db.Close())
}

func isDamage(err error) bool { return store.Has(err, store.Damaged) }
