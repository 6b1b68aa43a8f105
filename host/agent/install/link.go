package install

import (
	"maps"
	"path/filepath"
	"slices"

	"github.com/sluice/sluice/sdk/abi"
)

// followLinks brings the record up to date with the links that have been made, moved
// or replaced at the draft's site. It does so for every agent, since one that a
// command does not name may have come to share a file with one that it does.
func (d *draft) followLinks() {
	for _, target := range d.record.of(d.site, d.record.agents(d.site)...) {
		_ = d.follow(target.id()) // a broken link stops only a command for its own agent
	}
	for i, folder := range d.record.Folders {
		if above, err := d.plan.Resolve(filepath.Dir(folder)); err == nil {
			d.record.Folders[i] = filepath.Join(above, filepath.Base(folder))
		}
	}
}

// follow moves an installation's claims to the files that its agent now reads.
func (d *draft) follow(id string) error {
	for _, path := range slices.Sorted(maps.Keys(d.record.Files)) {
		owned := d.record.Files[path]
		claims := owned.Claims[id]
		if len(claims) == 0 {
			continue
		}
		resolve, name := d.resolve, claims[0].Path
		if claims[0].Op == opHide {
			resolve, name = d.plan.Resolve, path
		}
		read, err := resolve(name)
		if err != nil {
			return err
		}
		// The file may have moved among the user's dotfiles, and left a link.
		moved, err := resolve(path)
		if err != nil {
			return err
		}
		if moved != path {
			delete(d.record.Files, path)
			delete(d.dirty, path)
			owned = d.record.join(moved, owned)
		}
		// A program that saves by renaming leaves a copy in place of a link. Sluice's
		// part is then in both files, and leaves the one that is no longer read.
		if read != moved {
			copied := *owned
			copied.Claims = map[string][]abi.Edit{id: owned.Claims[id]}
			delete(owned.Claims, id)
			d.record.join(read, &copied)
			d.dirty[moved] = true
		}
	}
	return nil
}

// join adds to what is owned of a file, and returns the whole.
func (r *record) join(path string, more *ownedFile) *ownedFile {
	owned := r.Files[path]
	if owned == nil {
		r.Files[path] = more
		return more
	}
	for id, claims := range more.Claims {
		owned.Claims[id] = append(owned.Claims[id], claims...)
	}
	owned.Written.Join(more.Written)
	return owned
}
