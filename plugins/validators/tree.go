package main

import (
	"errors"
	"io/fs"
	"path"
	"strings"

	"github.com/sluice/sluice/plugins/openspec"
	"github.com/sluice/sluice/sdk"
	"github.com/sluice/sluice/sdk/abi"
)

const (
	root    = "openspec"
	archive = "changes/archive"
)

// tree is an [openspec.Tree] that asks the host for what it has not yet seen. Names
// are relative to the root.
type tree struct {
	project *sdk.Project
	entries map[string]sdk.Entry
	// folders has the entries of each folder that has been entered.
	folders map[string][]openspec.Entry
	files   map[string]abi.Content
	// err is the first failure that a Tree's methods have no way to return.
	err error
}

func newTree(project *sdk.Project) *tree {
	return &tree{project: project, entries: map[string]sdk.Entry{}, folders: map[string][]openspec.Entry{}, files: map[string]abi.Content{}}
}

func (t *tree) fail(err error) {
	if t.err == nil {
		t.err = err
	}
}

// walk lists a folder and all beneath it, but leaves the archive, which only grows,
// until it is asked for.
func (t *tree) walk(dir string) {
	var skip []string
	if dir != archive {
		skip = []string{root + "/" + archive}
	}
	entries, err := t.project.Walk(path.Join(root, dir), skip...)
	t.fail(err)
	t.folders[dir] = nil
	for i, entry := range entries {
		name := strings.TrimPrefix(entry.Path, root+"/")
		if i == 0 {
			t.entries[dir] = entry
			continue
		}
		t.entries[name] = entry
		parent, base := split(name)
		t.folders[parent] = append(t.folders[parent], openspec.Entry{Name: base, Dir: entry.Folder && !entry.Symlink})
		if entry.Folder && !entry.Symlink && name != archive {
			t.folders[name] = nil
		}
	}
}

func split(name string) (parent, base string) {
	if i := strings.LastIndexByte(name, '/'); i >= 0 {
		return name[:i], name[i+1:]
	}
	return ".", name
}

// absent reports whether a walk has shown that there is no such name.
func (t *tree) absent(name string) bool {
	if _, seen := t.entries[name]; seen || name == "." {
		return false
	}
	parent, _ := split(name)
	_, entered := t.folders[parent]
	return entered && t.entries[parent].Error == "" || t.absent(parent)
}

// nearest returns the entry of a name or, if none was seen, of the first folder
// above it that has one.
func (t *tree) nearest(name string) sdk.Entry {
	if entry, seen := t.entries[name]; seen || name == "." {
		return entry
	}
	parent, _ := split(name)
	return t.nearest(parent)
}

// preload fetches, in one request, the files beneath dir that the format reads.
func (t *tree) preload(dir string) {
	t.List(dir)
	var names []string
	for name := range t.entries {
		_, base := split(name)
		if (base == "spec.md" || base == "tasks.md" || base == ".openspec.yaml") && (dir == "." || strings.HasPrefix(name, dir+"/")) {
			names = append(names, name)
		}
	}
	t.fetch(names...)
}

func (t *tree) fetch(names ...string) {
	paths := make([]string, len(names))
	for i, name := range names {
		paths[i] = root + "/" + name
	}
	files, err := t.project.Read(paths...)
	t.fail(err)
	for i, file := range files {
		t.files[names[i]] = file
	}
}

// List implements [openspec.Tree].
func (t *tree) List(dir string) []openspec.Entry {
	dir = path.Clean(dir)
	if _, entered := t.folders[dir]; !entered && fs.ValidPath(dir) && !t.absent(dir) {
		t.walk(dir)
	}
	// Taking it for empty would pass, or archive, what nobody has read.
	if entry := t.nearest(dir); entry.Error != "" {
		t.fail(&sdk.Refusal{
			Code: "unreadable_folder", Message: entry.Path + " cannot be listed: " + entry.Error,
			Fix: "Make it a folder within " + root + " that you may read.",
		})
	}
	return t.folders[dir]
}

// Read implements [openspec.Tree].
func (t *tree) Read(name string) (string, error) {
	if _, fetched := t.files[name]; !fetched && fs.ValidPath(name) && !t.absent(name) {
		t.fetch(name)
	}
	switch file, fetched := t.files[name]; {
	case !fetched || file.Missing:
		return "", fs.ErrNotExist
	case file.Error != "":
		return "", errors.New(file.Error)
	default:
		return file.Text, nil
	}
}

// modified returns the time of the newest file beneath a folder, or 0 if it has none.
func (t *tree) modified(dir string) (newest int64) {
	for _, entry := range t.List(dir) {
		if name := dir + "/" + entry.Name; entry.Dir {
			newest = max(newest, t.modified(name))
		} else {
			newest = max(newest, t.entries[name].Modified)
		}
	}
	return newest
}
