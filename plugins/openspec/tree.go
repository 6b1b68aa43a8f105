// Package openspec reads, validates and merges the files of an OpenSpec
// folder as version 1.13.2 of the openspec tool does. It touches no disk: it
// is given a [Tree].
//
// It is not a public API; only sdk/... is.
package openspec

import (
	"io/fs"
	"path"
	"slices"
	"strings"
)

// Tree is the content of an openspec folder. Names are slash-separated and
// relative to that folder, as in "changes/add-login/tasks.md".
type Tree interface {
	// Read returns a file's text. The error is [fs.ErrNotExist] if there is
	// no such file.
	Read(name string) (string, error)
	// List returns a folder's entries, sorted by name; none if it is absent.
	List(dir string) []Entry
}

// Entry is a name in a folder. A symbolic link is never a folder.
type Entry struct {
	Name string
	Dir  bool
}

// MemTree is a [Tree] in memory. The zero value is empty.
type MemTree struct {
	files map[string]memFile
	dirs  map[string][]Entry
}

type memFile struct {
	text string
	err  error
}

// NewTree returns a tree of files by name. A name that ends in a slash is a
// folder.
func NewTree(files map[string]string) *MemTree {
	t := new(MemTree)
	for name, text := range files {
		if dir, ok := strings.CutSuffix(name, "/"); ok {
			t.AddDir(dir)
		} else {
			t.AddFile(name, text, nil)
		}
	}
	return t
}

// AddFile adds a file and the folders above it. Reading it gives text and err.
func (t *MemTree) AddFile(name, text string, err error) {
	if _, known := t.files[name]; !known {
		t.link(name, false)
	}
	t.files[name] = memFile{text, err}
}

// AddDir adds a folder and those above it.
func (t *MemTree) AddDir(name string) {
	if _, known := t.dirs[name]; !known && name != "" && name != "." {
		t.link(name, true)
		t.dirs[name] = nil
	}
}

func (t *MemTree) link(name string, isDir bool) {
	if t.dirs == nil {
		t.files, t.dirs = map[string]memFile{}, map[string][]Entry{}
	}
	dir, base := path.Split(name)
	dir = strings.TrimSuffix(dir, "/")
	t.AddDir(dir)
	t.dirs[dir] = append(t.dirs[dir], Entry{base, isDir})
}

// Read implements [Tree].
func (t *MemTree) Read(name string) (string, error) {
	if file, ok := t.files[name]; ok {
		return file.text, file.err
	}
	if _, ok := t.dirs[name]; ok {
		return "", errFolder
	}
	return "", fs.ErrNotExist
}

// List implements [Tree].
func (t *MemTree) List(dir string) []Entry {
	entries := t.dirs[dir]
	slices.SortFunc(entries, func(a, b Entry) int { return strings.Compare(a.Name, b.Name) })
	return entries
}

type constantError string

func (e constantError) Error() string { return string(e) }

const errFolder = constantError("it is a folder")

// folders returns the names of the folders in dir that are not dot-named.
func folders(t Tree, dir string) (names []string) {
	for _, e := range t.List(dir) {
		if e.Dir && e.Name[0] != '.' {
			names = append(names, e.Name)
		}
	}
	return names
}

// filesUnder returns the files at any depth below dir, relative to it. It
// passes over dot-named files and folders.
func filesUnder(t Tree, dir string) (names []string) {
	var walk func(prefix string)
	walk = func(prefix string) {
		for _, e := range t.List(strings.TrimSuffix(dir+"/"+prefix, "/")) {
			switch {
			case e.Name[0] == '.':
			case e.Dir:
				walk(prefix + e.Name + "/")
			default:
				names = append(names, prefix+e.Name)
			}
		}
	}
	walk("")
	return names
}

// SpecIDs returns, sorted, every id for which dir/<id>/spec.md exists. The
// folder is "specs" for main specs and "changes/<change>/specs" for deltas.
func SpecIDs(t Tree, dir string) (ids []string) {
	for _, name := range filesUnder(t, dir) {
		if id, ok := strings.CutSuffix(name, "/spec.md"); ok {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	return ids
}

// ChangeIDs returns the open changes, sorted.
func ChangeIDs(t Tree) []string {
	return slices.DeleteFunc(folders(t, "changes"), func(id string) bool { return id == "archive" })
}

func hasFile(t Tree, name string) bool {
	dir, base := path.Split(name)
	return slices.Contains(t.List(strings.TrimSuffix(dir, "/")), Entry{Name: base})
}
