package filetx

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sluice/sluice/host/sys/fault"
)

// recover rolls back the pending transaction, if there is one. It needs the
// lock, and can itself be cut short and run again.
func (j Journal) recover() error {
	if err := j.own().erase(j.file(draftFile)); err != nil {
		return err
	}
	r, err := j.load(pendingFile)
	if missing(err) {
		return nil
	} else if err != nil {
		return err
	}
	var edited []string
	if committed := r.Undoes != "" && !j.hasBackup(r.Undoes); !committed {
		if edited, err = j.rollBack(r); err != nil {
			return fault.Storage.New("roll back the change recorded in %s: %w", j.file(pendingFile), err).
				WithHint("Mend the cause and run the command again. To leave the files as they are, delete that record.")
		}
	}
	if err := j.own().erase(j.file(pendingFile)); err != nil || len(edited) == 0 {
		return err
	}
	return fault.Conflict.New("an unfinished change was rolled back, except for what has been edited since: %s", strings.Join(edited, ", ")).
		WithHint("Check what was edited, and run the command again.")
}

// rollBack restores each path that holds what r put there, and describes those
// that hold neither that nor what they held before.
func (j Journal) rollBack(r *record) (edited []string, err error) {
	for _, c := range r.Changes {
		if err := j.erase(filepath.Join(filepath.Dir(string(c.Path)), r.scratch())); err != nil {
			return nil, err
		}
	}
	for i, c := range slices.Backward(r.Changes) {
		restored, err := j.restore(c, r.scratch())
		if err != nil {
			return nil, fmt.Errorf("%s: %w", c.Path, err)
		} else if restored {
			continue
		}
		note := string(c.Path)
		if c.Old.Kind == file {
			saved := fmt.Sprintf("%s-%d.orig", r.ID, i)
			if err := j.keep(saved, c.Old.Content); err != nil {
				return nil, err
			}
			note += " (its earlier content is in " + j.file(saved) + ")"
		}
		edited = append(edited, note)
	}
	return edited, nil
}

// restore reverses one change, unless that would undo someone else's.
func (j Journal) restore(c change, scratch string) (restored bool, err error) {
	path := string(c.Path)
	now, err := j.look(path)
	if err != nil || now.is(c.Old) || !now.is(c.New) {
		return now.is(c.Old), err
	}
	if now.Kind == folder {
		if names, err := j.list(path); err != nil || len(names) > 0 {
			return false, err
		}
	}
	if err = j.swap(change{c.Path, now, c.Old}, scratch); missing(err) {
		return false, nil // its folder has been removed
	}
	return true, err
}
