package install

import (
	"bytes"
	"context"
	"maps"
	"slices"

	"github.com/sluice/sluice/host/sys/confedit"
	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/sys/filetx"
)

// Rollback undoes one command: the one with that backup or, with "", the latest. It
// restores every byte of a file that nobody has edited since. In any other it takes
// back only Sluice's part, and it fails rather than lose an edit.
func (s *Service) Rollback(ctx context.Context, id string, options Options) (Report, error) {
	return s.transact(ctx, options, func(p *filetx.Plan) (Report, error) {
		backups, err := s.backups()
		if err != nil {
			return Report{}, err
		}
		at := slices.IndexFunc(backups, func(b filetx.Backup) bool { return id == "" || b.ID == id })
		if at < 0 && id == "" {
			return Report{}, fault.NotFound.New("there is nothing to roll back").WithHint("To take Sluice out of an agent, run `sluice uninstall`.")
		} else if at < 0 {
			return Report{}, fault.NotFound.New("there is no backup %q", id).WithHint("See `sluice rollback --list`.")
		}
		hint := "Take the edit back, or run `sluice uninstall`, which keeps it."
		if at > 0 {
			hint = "Roll back the later commands first: see `sluice rollback --list`."
		}
		warnings, err := s.undo(p, backups[at].ID, hint)
		return Report{Backup: &backups[at], Warnings: warnings}, err
	})
}

// undo plans to reverse a backup. Each file that was edited since is made to hold what
// the restored record claims of it. The hint is for one that cannot be.
func (s *Service) undo(p *filetx.Plan, id, hint string) (warnings []string, err error) {
	later, _ := readRecord(p, s.recordPath()) // a damaged one is among the edited files
	edited, err := p.Undo(id)
	if err != nil || len(edited) == 0 {
		return nil, err
	}
	refuse := func(path string) error {
		return fault.Conflict.New("%s has changed since backup %s, and undoing that would lose the edit", path, id).WithHint("%s", hint)
	}
	d, err := s.newDraft(p, site{})
	if later == nil || err != nil {
		return nil, refuse(s.recordPath())
	}
	for _, path := range slices.Sorted(maps.Keys(edited)) {
		was, is := d.record.Files[path], later.Files[path]
		if was == nil {
			was = new(ownedFile)
		}
		if is == nil {
			is = &ownedFile{KnownAs: was.KnownAs}
		}
		// With the same claims, the record does not tell what the command did. And a
		// file that has become a link is not the one that it changed.
		if now, err := p.Resolve(path); err != nil || now != path || bytes.Equal(encode(was.Claims), encode(is.Claims)) {
			return nil, refuse(path)
		}
		if was.losesMore(confedit.File{Name: path, Exists: true, Data: edited[path]}, is) {
			return nil, refuse(path)
		}
		is.Claims = was.Claims
		d.record.Files[path], d.dirty[path] = is, true
	}
	d.record.Folders = append(d.record.Folders, later.Folders...)
	err = d.finish()
	return d.warnings, err
}

// losesMore reports whether going on to the next claims takes more from a file than
// Sluice put in it, such as keys added to an entry. Claims cannot bring that back.
func (f *ownedFile) losesMore(file confedit.File, next *ownedFile) bool {
	trial := *f
	edits, _ := next.merge(file.Name) // they were merged when they were recorded
	_, warnings, _ := trial.apply(file, edits)
	return len(warnings) > 0
}
