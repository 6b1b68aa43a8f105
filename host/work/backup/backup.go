// Package backup writes a store and its frozen changes to one file, and brings
// them back. docs/guides/teams.md gives the format.
//
// It is not a public API; only sdk/... is.
package backup

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/sluice/sluice/host/policy/change"
	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/sys/git"
	"github.com/sluice/sluice/store"
)

// Confirm is asked before something is replaced, with a phrase that says what.
// An error from it stops the work, with nothing changed.
type Confirm func(action string) error

// Summary describes a backup.
type Summary struct {
	File      string    `json:"file"`
	CreatedAt time.Time `json:"created_at"`
	store.Census
}

// Write backs up a store and a repository's frozen changes to path, whole or
// not at all, while others go on working. It replaces only an earlier backup.
func Write(ctx context.Context, db *store.DB, repo *git.Repo, path string, confirm Confirm) (Summary, error) {
	replacing, err := mayReplace(path, confirm)
	if err != nil {
		return Summary{}, err
	}
	stage, err := os.MkdirTemp(filepath.Dir(path), ".sluice-backup-")
	if err != nil {
		return Summary{}, unwritable(path, err)
	}
	defer os.RemoveAll(stage)

	// A change is frozen before the store names it, so a bundle made after the
	// snapshot has all that the snapshot needs.
	summary := Summary{File: path, CreatedAt: time.Now().UTC().Truncate(time.Second)}
	if summary.Census, err = snapshot(ctx, db, filepath.Join(stage, storeName)); err != nil {
		return Summary{}, err
	}
	if err := change.Bundle(ctx, repo, filepath.Join(stage, bundleName)); err != nil {
		return Summary{}, unwritable(path, err)
	}
	file, err := os.CreateTemp(stage, "archive-")
	if err != nil {
		return Summary{}, unwritable(path, err)
	}
	if err := errors.Join(pack(ctx, file, stage, summary.CreatedAt), file.Sync(), file.Close()); err != nil {
		return Summary{}, unwritable(path, err)
	}
	return summary, publish(file.Name(), path, replacing)
}

func mayReplace(path string, confirm Confirm) (exists bool, err error) {
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err != nil {
		return false, unwritable(path, err)
	}
	earlier, err := openArchive(path)
	if err != nil {
		return true, taken(path)
	}
	defer earlier.Close()
	return true, confirm("replace the earlier backup " + path)
}

// snapshot checks a store, copies it and checks the copy, so that a bad backup
// never takes the place of a good one. Copying alone can pass over damage.
func snapshot(ctx context.Context, db *store.DB, path string) (store.Census, error) {
	if err := db.Check(ctx); err != nil {
		return store.Census{}, err
	}
	if err := db.Snapshot(ctx, path); err != nil {
		return store.Census{}, err
	}
	copied, census, err := openChecked(ctx, path)
	if err != nil {
		return store.Census{}, err
	}
	return census, copied.Close()
}

// openChecked opens a store if all of it is sound.
func openChecked(ctx context.Context, path string) (db *store.DB, census store.Census, err error) {
	if db, err = store.Open(ctx, path); err != nil {
		return nil, census, err
	}
	if err = db.Check(ctx); err == nil {
		census, err = store.Read(ctx, db, (*store.Tx).Census)
	}
	if err != nil {
		return nil, census, errors.Join(err, db.Close())
	}
	return db, census, nil
}

// publish gives a finished file its name.
func publish(finished, path string, replacing bool) error {
	// Unlike a rename, a link fails if the name has been taken meanwhile. Not
	// every file system has links.
	err := errors.ErrUnsupported
	if !replacing {
		if err = os.Link(finished, path); errors.Is(err, fs.ErrExist) {
			return taken(path)
		}
	}
	if err != nil {
		if err := os.Rename(finished, path); err != nil {
			return unwritable(path, err)
		}
	}
	syncFolder(path)
	return nil
}

// syncFolder makes a file's name durable, where folders can be synced.
func syncFolder(path string) {
	if folder, err := os.Open(filepath.Dir(path)); err == nil {
		_ = folder.Sync()
		_ = folder.Close()
	}
}

func taken(path string) error {
	return fault.Exists.New("%s already exists, and is not a backup that this one may replace", path).
		WithHint("Name a new file, or remove that one first.")
}

func unwritable(path string, cause error) error {
	return fault.Storage.New("cannot write the backup %s: %w", path, cause).
		WithHint("Check that its folder exists, that you may write there, and that the disk is not full.")
}
