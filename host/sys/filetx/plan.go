package filetx

import (
	"bytes"
	"errors"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sluice/sluice/host/sys/fault"
)

// Plan is a set of changes, and every input as it was seen. Making one writes
// nothing, and each method sees the effect of those before it. Names are
// relative to the journal's Root, or absolute if it has none. After an error
// other than [fs.ErrNotExist], drop the plan. It is not safe for concurrent use.
type Plan struct {
	// Keep, unless empty, keeps the transaction's backup under this label.
	Keep string

	journal Journal
	seen    map[string]node     // by path, which has no link above its last element
	listed  map[string][]string // the entries of folders, as seen
	wanted  map[string]node
	added   map[string][]string // for each folder, the names that wanted has in it
	origin  map[string]string   // where a moved file was
	size    int
	undoes  string // the backup that applying the plan uses up
}

// Plan starts an empty plan.
func (j Journal) Plan() *Plan {
	return &Plan{
		journal: j, seen: map[string]node{}, listed: map[string][]string{},
		wanted: map[string]node{}, added: map[string][]string{}, origin: map[string]string{},
	}
}

// Read returns a file's content, or an error that matches [fs.ErrNotExist].
// Either way the plan applies only while that answer holds.
func (p *Plan) Read(name string) ([]byte, error) {
	path, n, err := p.resolve(name, true)
	switch {
	case err != nil:
		return nil, err
	case n.Kind == absent:
		return nil, &fs.PathError{Op: "read", Path: name, Err: fs.ErrNotExist}
	case n.Kind != file:
		return nil, wrongKind(path, n.Kind, file)
	}
	return bytes.Clone(n.Content), nil
}

// Write sets a file's content, through any link. A file that exists keeps its
// mode; a new one gets perm less the umask, and the folders that it needs.
func (p *Plan) Write(name string, content []byte, perm fs.FileMode) error {
	path, n, err := p.resolve(name, true)
	switch {
	case err != nil:
		return err
	case n.Kind == absent:
		n = node{Kind: file, Mode: perm.Perm(), Fresh: true}
	case n.Kind != file:
		return wrongKind(path, n.Kind, file)
	}
	return p.want(path, n.with(bytes.Clone(content)))
}

// Remove removes a file, if there is one. Of a link it removes only the link.
func (p *Plan) Remove(name string) error {
	path, n, err := p.resolve(name, false)
	switch {
	case err != nil || n.Kind == absent:
		return err
	case n.Kind == folder:
		return wrongKind(path, folder, file)
	}
	return p.want(path, node{})
}

// Prune removes a folder if the plan so far leaves it empty. A link stays.
func (p *Plan) Prune(name string) error {
	path, n, err := p.resolve(name, false)
	if err != nil || n.Kind != folder || path == "." {
		return err
	}
	if names, err := p.entries(path); err != nil || len(names) > 0 {
		return err
	}
	return p.want(path, node{})
}

// Move moves a file, a link, or a folder with all that it holds. It fails with
// [fault.Exists] if the new name is taken.
func (p *Plan) Move(from, to string) error {
	source, n, err := p.resolve(from, false)
	if err != nil {
		return err
	} else if n.Kind == absent {
		return &fs.PathError{Op: "move", Path: from, Err: fs.ErrNotExist}
	}
	target, taken, err := p.resolve(to, false)
	if err != nil {
		return err
	} else if taken.Kind != absent {
		return fault.Exists.New("cannot move %s: %s exists", from, to).WithHint("Rename or remove %s.", to)
	}
	if rest, err := filepath.Rel(source, target); err == nil && filepath.IsLocal(rest) {
		return fault.Invalid.New("cannot move %s into itself", from).WithHint("Choose a place outside it.")
	}
	return p.move(source, target)
}

func (p *Plan) move(source, target string) error {
	n, err := p.at(source)
	if err != nil {
		return err
	}
	if err := p.want(target, n); err != nil {
		return err
	}
	p.origin[target] = source
	if n.Kind == folder {
		names, err := p.entries(source)
		if err != nil {
			return err
		}
		for _, name := range names {
			if err := p.move(filepath.Join(source, name), filepath.Join(target, name)); err != nil {
				return err
			}
		}
	}
	return p.want(source, node{})
}

// List returns the sorted names in a folder, and none if it is missing. The plan
// applies only while the folder holds the same names.
func (p *Plan) List(name string) ([]string, error) {
	path, n, err := p.resolve(name, true)
	switch {
	case err != nil || n.Kind == absent:
		return nil, err
	case n.Kind != folder:
		return nil, wrongKind(path, n.Kind, folder)
	}
	return p.entries(path)
}

// Empty tells whether the plan leaves everything as it is.
func (p *Plan) Empty() bool { return len(p.changes()) == 0 }

// at returns what path holds once the plan so far is applied.
func (p *Plan) at(path string) (node, error) {
	if n, ok := p.wanted[path]; ok {
		return n, nil
	}
	return p.see(path)
}

// see returns what path held when the plan first looked.
func (p *Plan) see(path string) (n node, err error) {
	if n, ok := p.seen[path]; ok {
		return n, nil
	}
	if n, err = p.journal.look(path); errors.Is(err, fs.ErrPermission) {
		return n, fault.Storage.New("%w", err).WithHint("Check its owner and permissions.")
	} else if err != nil {
		return n, err
	}
	p.seen[path] = n
	if p.size += len(n.Content); p.size > maxBytes || len(p.seen) > maxPaths {
		return n, tooLarge(path)
	}
	return n, nil
}

func (p *Plan) entries(path string) (names []string, err error) {
	if _, ok := p.listed[path]; !ok {
		if p.listed[path], err = p.journal.list(path); err != nil {
			return nil, err
		}
	}
	names = slices.Concat(p.listed[path], p.added[path])
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool {
		n, planned := p.wanted[filepath.Join(path, name)]
		return planned && n.Kind == absent
	}), nil
}

// want plans that path holds n, in folders that exist.
func (p *Plan) want(path string, n node) error {
	old, err := p.see(path)
	if err != nil {
		return err
	}
	if old.Kind != absent && n.Kind != absent && (old.Kind == folder) != (n.Kind == folder) {
		return wrongKind(path, old.Kind, n.Kind) // no one rename does that
	}
	dir := filepath.Dir(path)
	if above, err := p.at(dir); err != nil {
		return err
	} else if above.Kind == absent && n.Kind != absent {
		if dir == path {
			return &fs.PathError{Op: "write in", Path: filepath.Join(p.journal.Root, dir), Err: fs.ErrNotExist}
		}
		if err := p.want(dir, node{Kind: folder, Mode: folderMode(n.Mode), Fresh: true}); err != nil {
			return err
		}
	}
	if n.Fresh && n.Kind == old.Kind {
		n.Mode, n.Owner, n.Fresh = old.Mode, old.Owner, false
	}
	p.wanted[path] = n
	p.added[dir] = append(p.added[dir], filepath.Base(path))
	return nil
}

// folderMode makes the folders of a private file private too.
func folderMode(entry fs.FileMode) fs.FileMode {
	if entry != 0 && entry&0o077 == 0 {
		return 0o700
	}
	return 0o777
}

// changes returns the plan in the order in which it is applied: what is written,
// from the top down, and only then what is removed, from the bottom up.
func (p *Plan) changes() []change {
	var writes, removals []change
	for _, path := range slices.Sorted(maps.Keys(p.wanted)) {
		switch c := (change{exactPath(path), p.seen[path], p.wanted[path]}); {
		case c.Old.is(c.New):
		case c.New.Kind == absent:
			removals = append(removals, c)
		default:
			writes = append(writes, c)
		}
	}
	slices.Reverse(removals)
	return append(writes, removals...)
}

// check fails with [fault.Conflict] unless every input is as it was seen.
func (p *Plan) check() error {
	for _, path := range slices.Sorted(maps.Keys(p.seen)) {
		now, err := p.journal.look(path)
		switch {
		case err != nil:
			return err
		case now.Kind == folder && p.seen[path].Kind == absent && p.wanted[path].Fresh && p.wanted[path].Kind == folder:
			p.seen[path] = now // needed, and made meanwhile, perhaps for the journal itself
		case now.Kind == folder && p.seen[path].Kind == absent && p.wanted[path].Kind == absent && p.holdsJournal(path):
		case !now.is(p.seen[path]):
			return drifted(path)
		}
	}
	for path, names := range p.listed {
		if now, err := p.journal.list(path); err != nil {
			return err
		} else if !slices.Equal(now, names) {
			return drifted(path)
		}
	}
	return nil
}

// holdsJournal tells whether taking the lock may have made the folder at path.
func (p *Plan) holdsJournal(path string) bool {
	dir, _ := filepath.EvalSymlinks(p.journal.Dir)
	path, err := filepath.EvalSymlinks(filepath.Join(p.journal.Root, path))
	return err == nil && strings.HasPrefix(dir+separator, path+separator)
}

func drifted(path string) error {
	return fault.Conflict.New("%s has changed since it was read", path).WithHint("Run the command again.")
}

func wrongKind(path string, is, wanted kind) error {
	return fault.Invalid.New("%s is a %s, not a %s", path, is, wanted).WithHint("Move it away, and run the command again.")
}
