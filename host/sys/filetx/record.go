package filetx

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/sluice/sluice/host/sys/fault"
)

const (
	recordVersion = 1
	pendingFile   = "pending.json"
	draftFile     = "draft.tmp"
	backupSuffix  = ".backup.json"
)

// record is a transaction on disk, with all that reversing it takes. As
// pendingFile it is the journal; renamed, it is a kept backup.
type record struct {
	Version int       `json:"version"`
	ID      string    `json:"id"`
	Label   string    `json:"label,omitempty"`
	Time    time.Time `json:"time"`
	Undoes  string    `json:"undoes,omitempty"`
	Changes []change  `json:"changes"`
}

func (j Journal) newRecord(p *Plan) (*record, error) {
	if p.undoes != "" && !j.hasBackup(p.undoes) {
		return nil, noBackup(p.undoes)
	}
	ids, err := j.backupIDs()
	if err != nil {
		return nil, err
	}
	// IDs are times, but grow even if the clock does not.
	now := time.Now().UTC()
	id := now.UnixMilli()
	if len(ids) > 0 {
		id = max(id, ids[0]+1)
	}
	return &record{recordVersion, strconv.FormatInt(id, 10), p.Keep, now, p.undoes, p.changes()}, nil
}

// scratch names the one temporary file that r may have in each folder.
func (r *record) scratch() string { return fmt.Sprintf(".sluice-%s-%d.tmp", r.ID, r.Time.Nanosecond()) }

// begin makes r the pending transaction, and proves that it can be read back.
func (j Journal) begin(r *record) error {
	stored := *r
	stored.Changes = make([]change, len(r.Changes))
	for i, c := range r.Changes {
		c.New.Content = nil // its digest is enough to recognise it
		stored.Changes[i] = c
	}
	text, err := json.Marshal(stored)
	if err != nil {
		return err
	}
	if err := j.keep(pendingFile, text); err != nil {
		return err
	}
	if err := j.before("verify"); err != nil {
		return err
	}
	if back, err := os.ReadFile(j.file(pendingFile)); err != nil {
		return err
	} else if !bytes.Equal(back, text) {
		return errors.Join(errors.New("the backup reads back differently"), os.Remove(j.file(pendingFile)))
	}
	// The journal's folder may itself be new.
	above, err := os.OpenRoot(filepath.Dir(j.Dir))
	if err != nil {
		return err
	}
	defer above.Close()
	return j.do("sync folder", func() error { return syncFolder(above) })
}

// keep writes a private file into the journal's folder.
func (j Journal) keep(name string, content []byte) error {
	return j.own().put(j.file(name), node{Kind: file, Mode: 0o600, Fresh: true, Content: content}, draftFile, always)
}

// load reads a record and checks its backup against the digests.
func (j Journal) load(name string) (*record, error) {
	if err := j.before("load"); err != nil {
		return nil, err
	}
	text, err := os.ReadFile(j.file(name))
	if err != nil {
		return nil, err
	}
	var r record
	err = json.Unmarshal(text, &r)
	if r.Version > recordVersion {
		return nil, fault.NewerSchema.New("%s was written by a newer Sluice", j.file(name)).WithHint("Upgrade Sluice.")
	} else if _, bad := strconv.ParseUint(r.ID, 10, 63); err == nil && bad != nil {
		err = errors.New("it has no id")
	}
	for _, c := range r.Changes {
		if (c.Old.Kind == file || c.Old.Kind == link) && c.Old.with(c.Old.Content).Digest != c.Old.Digest {
			err = fmt.Errorf("its copy of %s does not match the digest", c.Path)
		}
	}
	if err != nil {
		return nil, fault.Storage.New("%s is damaged: %w", j.file(name), err).WithHint("Check the files that it names, then delete it.")
	}
	return &r, nil
}
