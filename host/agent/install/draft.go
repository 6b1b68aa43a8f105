package install

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sluice/sluice/host/sys/confedit"
	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/sys/filetx"
	"github.com/sluice/sluice/sdk/abi"
)

// draft is a command's change while it is being planned. Installations claim and
// release edits; write then makes each file hold what is claimed of it, so that
// agents can share one, by name or through a link.
type draft struct {
	service *Service
	site    site
	plan    *filetx.Plan
	record  *record

	// dirty holds the files whose claims may have changed since write.
	dirty       map[string]bool
	writes      int
	lastWritten string
	tracked     map[string]bool // by git, once asked

	agents   []AgentReport
	warnings []string
}

func (s *Service) newDraft(p *filetx.Plan, at site) (*draft, error) {
	r, err := readRecord(p, s.recordPath())
	if err != nil {
		return nil, err
	}
	d := &draft{service: s, site: at, plan: p, record: r, dirty: map[string]bool{}}
	d.followLinks()
	return d, nil
}

// release drops an installation's claims.
func (d *draft) release(target installation) error {
	id := target.id()
	if err := d.follow(id); err != nil {
		return err
	}
	for path, owned := range d.record.Files {
		if len(owned.Claims[id]) > 0 {
			delete(owned.Claims, id)
			d.dirty[path] = true
		}
	}
	return nil
}

// claim replaces an installation's claims with its installer's latest edits.
func (d *draft) claim(ctx context.Context, j *job) error {
	if err := d.release(j.target); err != nil {
		return err
	}
	for _, e := range j.answer.Edits {
		path, err := d.resolve(e.Path)
		if err != nil {
			return err
		}
		name, shared := d.inProject(path)
		if e.Local = !shared || e.Local || namesMachine(e, j.input); e.Local && shared {
			if err := d.keepLocal(ctx, j, name); err != nil {
				return err
			}
		}
		d.add(j.target, path, e)
	}
	return nil
}

func (d *draft) add(target installation, path string, e abi.Edit) {
	if d.record.Files[path] == nil {
		d.record.Files[path] = &ownedFile{Claims: map[string][]abi.Edit{}}
	}
	claims, id := d.record.Files[path].Claims, target.id()
	claims[id], d.dirty[path] = append(claims[id], e), true
}

// write plans that each dirty file holds what is claimed of it, and no more.
func (d *draft) write() error {
	for _, path := range slices.Sorted(maps.Keys(d.dirty)) {
		owned := d.record.Files[path]
		before, err := d.read(path)
		if err != nil {
			return err
		}
		edits, err := owned.merge(path)
		if err != nil {
			return err
		}
		after, warnings, err := owned.apply(before, edits)
		if err != nil {
			return err
		}
		d.warnings = append(d.warnings, warnings...)
		if len(edits) == 0 {
			delete(d.record.Files, path)
		}
		switch {
		case after.Exists == before.Exists && bytes.Equal(after.Data, before.Data):
			continue
		case !after.Exists:
			err = d.plan.Remove(path)
		case slices.ContainsFunc(edits, func(e abi.Edit) bool { return e.Local }):
			err = d.plan.Write(path, after.Data, 0o600) // a server's entry can hold a key
		default:
			err = d.plan.Write(path, after.Data, 0o666)
		}
		if err != nil {
			return err
		}
		d.writes, d.lastWritten = d.writes+1, path
	}
	clear(d.dirty)
	return nil
}

func (d *draft) read(path string) (confedit.File, error) {
	data, err := d.plan.Read(path)
	if errors.Is(err, fs.ErrNotExist) {
		return confedit.File{Name: path}, nil
	}
	return confedit.File{Name: path, Exists: true, Data: data}, err
}

// merge returns the claimed edits, each once. Blocks that differ under one name
// stand side by side.
func (f *ownedFile) merge(path string) (edits []abi.Edit, err error) {
	type taken struct{ owner, content string }
	slots := map[string]taken{}
	for _, id := range slices.Sorted(maps.Keys(f.Claims)) {
		for _, e := range f.Claims[id] {
			content := e.Text + string(e.Value)
			slot := string(encode(abi.Edit{Op: e.Op, Keys: e.Keys, Block: e.Block}))
			if e.Op == abi.EditAppend || e.Op == opHide {
				slot += content
			}
			switch first, ok := slots[slot]; {
			case !ok:
				slots[slot] = taken{id, content}
			case first.content == content:
				continue
			case e.Block != "":
				e.Block += "-" + id
			default:
				return nil, fault.Conflict.New("%s and %s want different things in %s", agentOf(first.owner), agentOf(id), strings.Join(append([]string{path}, e.Keys...), " > ")).
					WithHint("Nothing was changed. Run `sluice sync` for all agents. If a link makes them share the file, give each its own.")
			}
			edits = append(edits, e)
		}
	}
	return edits, nil
}

// apply returns the file with the edits and without earlier ones, and notes that.
func (f *ownedFile) apply(file confedit.File, edits []abi.Edit) (_ confedit.File, warnings []string, err error) {
	if f.Hidden.Text != "" || len(edits) > 0 && edits[0].Op == opHide {
		return f.Hidden.apply(file, edits), nil, nil
	}
	want := make([]confedit.Edit, len(edits))
	for i, e := range edits {
		if want[i], err = translate(e); err != nil {
			return file, nil, err
		}
		if e.Block != "" {
			f.KnownAs = e.Path
		}
	}
	if f.KnownAs != "" && isTOML(f.KnownAs) != isTOML(file.Name) {
		file.Name = f.KnownAs
	}
	result, err := confedit.Apply(file, f.Written, want)
	f.Written = result.Record
	return result.File, result.Warnings, err
}

// finish plans what is left of the change: the files that are still dirty, the folders and the record.
func (d *draft) finish() error {
	if err := d.write(); err != nil {
		return err
	}
	if err := d.tidy(); err != nil {
		return err
	}
	return d.record.save(d.plan, d.service.recordPath())
}

// tidy notes the folders that the plan makes, and removes those of Sluice's making
// that it leaves empty.
func (d *draft) tidy() error {
	folders := d.record.Folders
	for _, c := range d.plan.Changes() {
		if c.Folder && c.Action == filetx.Create {
			folders = append(folders, c.Path)
		}
	}
	slices.Sort(folders)
	files := slices.Collect(maps.Keys(d.record.Files))
	d.record.Folders = nil
	for _, folder := range slices.Backward(slices.Compact(folders)) {
		if slices.ContainsFunc(files, func(file string) bool { return strings.HasPrefix(file, folder+string(filepath.Separator)) }) {
			d.record.Folders = append(d.record.Folders, folder)
		} else if err := d.plan.Prune(folder); err != nil {
			return err
		}
	}
	return nil
}
