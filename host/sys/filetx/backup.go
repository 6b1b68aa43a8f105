package filetx

import (
	"context"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sluice/sluice/host/sys/fault"
)

// Backup is a transaction that [Plan.Keep] kept, and that can be undone.
type Backup struct {
	ID      string    `json:"backup_id"`
	Label   string    `json:"label"`
	Time    time.Time `json:"created_at"`
	Changes []Change  `json:"changes"`
}

// Backups returns the kept backups, newest first.
func (j Journal) Backups() ([]Backup, error) {
	ids, err := j.BackupIDs()
	if err != nil {
		return nil, err
	}
	backups := []Backup{}
	for _, id := range ids {
		r, err := j.load(id + backupSuffix)
		if missing(err) {
			continue // undone meanwhile
		} else if err != nil {
			return nil, err
		}
		backups = append(backups, Backup{r.ID, r.Label, r.Time, describe(r.Changes)})
	}
	return backups, nil
}

// BackupIDs returns the ids of the kept backups, newest first, and reads none.
func (j Journal) BackupIDs() (ids []string, err error) {
	numbers, err := j.backupIDs()
	for _, number := range numbers {
		ids = append(ids, strconv.FormatInt(number, 10))
	}
	return ids, err
}

func (j Journal) backupIDs() (ids []int64, err error) {
	names, err := j.own().list(j.Dir)
	for _, name := range names {
		if id, err := strconv.ParseInt(strings.TrimSuffix(name, backupSuffix), 10, 64); err == nil {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	slices.Reverse(ids)
	return ids, err
}

// Undo plans to reverse a kept transaction; applying the plan uses the backup up,
// and keeps no new one. It leaves the files that have been edited since, and returns
// what each held before, for the caller to merge or refuse. A folder that has gained
// other entries stays.
func (p *Plan) Undo(id string) (edited map[string][]byte, err error) {
	if !p.journal.hasBackup(id) {
		return nil, noBackup(id)
	}
	r, err := p.journal.load(id + backupSuffix)
	if err != nil {
		return nil, err
	}
	p.undoes, edited = id, map[string][]byte{}
	for _, c := range slices.Backward(r.Changes) {
		path, now, err := p.resolve(string(c.Path), false)
		switch {
		case err != nil:
		case now.is(c.Old):
		case !now.is(c.New):
			edited[path] = c.Old.Content
		case now.Kind == folder:
			err = p.Prune(path)
		default:
			err = p.want(path, c.Old)
		}
		if err != nil {
			return nil, err
		}
	}
	return edited, nil
}

// Discard deletes a kept backup.
func (j Journal) Discard(ctx context.Context, id string) error {
	if !j.hasBackup(id) {
		return noBackup(id)
	}
	return j.locked(ctx, func() error { return j.do("remove", func() error { return os.Remove(j.file(id + backupSuffix)) }) })
}

func (j Journal) hasBackup(id string) bool {
	_, err := strconv.ParseUint(id, 10, 63)
	return err == nil && exists(j.file(id+backupSuffix))
}

func noBackup(id string) error {
	return fault.NotFound.New("there is no backup %q", id).WithHint("It may have been undone already.")
}
