package openspec

import (
	"errors"
	"io/fs"
	"slices"
)

// Root is where a [Tree] stands in its project. Paths in results start with it.
const Root = "openspec/"

// maxWrapDepth is how far below a folder changes are looked for.
const maxWrapDepth = 3

// Project is a [Tree] whose files are read and parsed at most once. What it
// returns is shared and must not be changed. It is not safe for concurrent use.
type Project struct {
	Tree
	specs    map[string]parsed[Spec]
	deltas   map[string][]DeltaFile
	metadata map[string]*metadata
	schemas  map[string]*schema
	fallback *schema
	forecast *Forecast
}

type parsed[T any] struct {
	value *T
	err   error
}

// Open returns the project in a tree.
func Open(t Tree) *Project {
	p := &Project{Tree: t}
	p.forecast = NewForecast(p)
	return p
}

func remember[T any](cache *map[string]T, key string, compute func() T) T {
	value, known := (*cache)[key]
	if !known {
		if *cache == nil {
			*cache = map[string]T{}
		}
		value = compute()
		(*cache)[key] = value
	}
	return value
}

// ChangeDir returns the folder of a change; an archived one is "archive/<name>".
func ChangeDir(change string) string { return "changes/" + change }

// SpecFile returns the name of a main spec.
func SpecFile(id string) string { return "specs/" + id + "/spec.md" }

// Spec returns a main spec. The error is [fs.ErrNotExist] if there is none.
func (p *Project) Spec(id string) (*Spec, error) {
	s := remember(&p.specs, id, func() parsed[Spec] {
		text, err := p.Read(SpecFile(id))
		if err != nil {
			return parsed[Spec]{err: err}
		}
		return parsed[Spec]{value: ParseSpec(text)}
	})
	return s.value, s.err
}

// DeltaFile is a change's delta for one spec.
type DeltaFile struct {
	*Delta        // empty if the file cannot be read
	Spec   string // the spec's id
	Name   string // in the tree
	Err    error
}

// Deltas returns a change's delta files, in the order of their specs' ids.
func (p *Project) Deltas(change string) []DeltaFile {
	return remember(&p.deltas, change, func() (files []DeltaFile) {
		dir := ChangeDir(change)
		for _, id := range SpecIDs(p, dir+"/specs") {
			name := dir + "/" + SpecFile(id)
			if text, err := p.Read(name); !errors.Is(err, fs.ErrNotExist) {
				files = append(files, DeltaFile{ParseDelta(text), id, name, err})
			}
		}
		return files
	})
}

// TaskFile is a file that holds a change's tasks.
type TaskFile struct {
	Name  string // in the tree
	Text  string
	Tasks []Task
	Err   error
}

// TaskFiles returns the files that the change's schema tracks or, if there are
// none, its tasks.md if it has one.
func (p *Project) TaskFiles(change string) []TaskFile {
	files, _ := p.taskFiles(change)
	return files
}

func (p *Project) taskFiles(change string) (files []TaskFile, tracked bool) {
	dir := ChangeDir(change)
	names := p.matching(dir, p.metadataOf(dir).schema.tasks)
	if tracked = len(names) > 0; !tracked {
		names = []string{dir + "/tasks.md"}
	}
	for _, name := range names {
		if text, err := p.Read(name); !errors.Is(err, fs.ErrNotExist) {
			files = append(files, TaskFile{name, text, ParseTasks(text), err})
		}
	}
	return files, tracked
}

// Progress counts the finished tasks in files, and all of them.
func Progress(files []TaskFile) (done, total int) {
	for _, f := range files {
		total += len(f.Tasks)
		for i := range f.Tasks {
			if f.Tasks[i].Done {
				done++
			}
		}
	}
	return done, total
}

// Nested returns, as "<change>/<folder>", the changes inside a folder of
// changes/ that merely wraps them. A real change has none.
func (p *Project) Nested(change string) []string {
	isOwnFile := func(e Entry) bool { return !e.Dir && e.Name[0] != '.' }
	if dir := ChangeDir(change); slices.ContainsFunc(p.List(dir), isOwnFile) || p.looksLikeChange(dir) {
		return nil
	}
	nested := p.changesBelow(change, maxWrapDepth)
	slices.Sort(nested)
	return nested
}

func (p *Project) changesBelow(parent string, depth int) (ids []string) {
	for _, name := range folders(p, ChangeDir(parent)) {
		if id := parent + "/" + name; p.looksLikeChange(ChangeDir(id)) {
			ids = append(ids, id)
		} else if depth > 1 {
			ids = append(ids, p.changesBelow(id, depth-1)...)
		}
	}
	return ids
}

func (p *Project) looksLikeChange(dir string) bool {
	exists := func(pattern string) bool { return len(p.matching(dir, pattern)) > 0 }
	return slices.ContainsFunc([]string{metadataFile, "proposal.md", "tasks.md", "design.md"}, exists) ||
		len(filesUnder(p, dir+"/specs")) > 0 ||
		slices.ContainsFunc(p.metadataOf(dir).schema.outputs, exists)
}
