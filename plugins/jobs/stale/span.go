package stale

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/sluice/sluice/sdk"
	"github.com/sluice/sluice/sdk/abi"
)

// The kinds of file, as patterns.
const (
	markup = "**/*.{md,mdx,markdown,mdc,rst,adoc,asciidoc}"
	// foreign files are not the project's to describe, or are its tests' data.
	foreign = "**/{vendor,node_modules,third_party,third-party,testdata,fixtures,__snapshots__}"
)

var (
	// history is what rightly names things that are gone.
	history = []string{
		"**/{changelog,changes,history,news,releases,release-notes,release_notes,releasenotes,upgrading,upgrade,migrating,migration}{,.*}",
		"**/{changelog,changelogs,changelog.d,.changeset,release-notes,releasenotes,blog,_posts,archive,versioned_docs}",
	}
	// notCode is what neither defines a name, nor keeps one alive.
	notCode = []string{
		markup, foreign, "**/{test,tests,__tests__}", "**/{*_test.*,test_*,*.test.*,*.spec.*,*_spec.rb}",
		"**/{*.lock,*-lock.json,*-lock.yaml,go.sum,go.mod,*.min.js,*.map,*.[1-9]}",
		"**/*.{png,jpg,jpeg,gif,webp,ico,svg,pdf,zip,gz,tgz,bz2,xz,zst,jar,wasm,exe,dll,so,a,bin,woff,woff2,ttf,otf,mp3,mp4,mov,csv,parquet}",
	}
)

// span is the two sides of what has landed.
type span struct {
	Options
	in         *sdk.JobInput
	base, head tree
	docs       []string
	notCode    *abi.PatternSet
	// changed has both names of each file that differs. It is nil if the range is too large to be compared, and any may.
	changed map[string]bool
	renamed map[string]string
}

func openRange(in *sdk.JobInput, o Options) (*span, error) {
	before, beforeErr := in.ListFiles(sdk.Base)
	after, err := in.ListFiles(sdk.Head)
	if err := cmp.Or(beforeErr, err); err != nil {
		return nil, err
	}
	r := &span{
		Options: o, in: in, base: newTree(before), head: newTree(after), notCode: abi.NewPatternSet(slices.Concat(notCode, history)...),
		renamed: map[string]string{},
	}
	isDoc, leftAlone := abi.NewPatternSet(markup).Match, abi.NewPatternSet(append(slices.Clone(history), foreign)...)
	if len(o.Docs) > 0 {
		isDoc = o.Docs.Set().Match
	}
	r.docs = slices.DeleteFunc(slices.Clone(after), func(file string) bool { return !isDoc(file) || leftAlone.Match(file) || o.Ignore.Match(file) })

	files, err := in.ChangedFiles()
	if tooLarge(err) {
		return r, nil
	}
	r.changed = map[string]bool{}
	for _, file := range files {
		if r.changed[file.Path] = true; file.OldPath != "" {
			r.changed[file.OldPath], r.renamed[file.OldPath] = true, file.Path
		}
	}
	return r, err
}

func tooLarge(err error) bool {
	refusal, ok := errors.AsType[*abi.Error](err)
	return ok && refusal.Code == abi.CodeTooLarge
}

// read returns "" for a file that is missing, binary or too large to be read.
func (r *span) read(side sdk.Side, file string) (string, error) {
	text, err := r.in.ReadFile(side, file)
	if errors.Is(err, fs.ErrNotExist) || tooLarge(err) || strings.Contains(text[:min(len(text), 8000)], "\x00") {
		return "", nil
	}
	return text, err
}

func (r *span) isCode(file string) bool {
	_, isDoc := slices.BinarySearch(r.docs, file)
	return !isDoc && !r.notCode.Match(file)
}

// oldCode returns the files of the base that may have lost a name.
func (r *span) oldCode() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(r.base.files)), func(file string) bool {
		return r.changed != nil && !r.changed[file] || !r.isCode(file)
	})
}

// newCode returns that of the head. The changed files come first, since they still have most of what they had.
func (r *span) newCode() []string {
	var changed, others []string
	for _, file := range slices.Sorted(maps.Keys(r.head.files)) {
		switch {
		case !r.isCode(file):
		case r.changed[file]:
			changed = append(changed, file)
		default:
			others = append(others, file)
		}
	}
	return append(changed, others...)
}

// tree is the paths of one side.
type tree struct {
	files, folders map[string]bool
	// named has the files and folders, by their last names.
	named map[string][]string
}

func newTree(paths []string) tree {
	t := tree{map[string]bool{}, map[string]bool{".": true}, map[string][]string{}}
	for _, file := range paths {
		t.files[file], t.named[path.Base(file)] = true, append(t.named[path.Base(file)], file)
		for dir := path.Dir(file); !t.folders[dir]; dir = path.Dir(dir) {
			t.folders[dir], t.named[path.Base(dir)] = true, append(t.named[path.Base(dir)], dir)
		}
	}
	return t
}

// resolve returns what a doc means by a path, or "". That starts at the doc or at the root, or else is
// the end of a longer one, which a link cannot be.
func (t tree) resolve(doc string, m mention) string {
	for _, from := range []string{path.Dir(doc), "."} {
		if name := path.Join(from, m.name); t.files[name] || t.folders[name] {
			return name
		}
	}
	end := "/" + path.Clean(m.name)
	for _, name := range t.named[path.Base(end)] {
		if m.kind != ofLink && strings.HasSuffix(name, end) {
			return name
		}
	}
	return ""
}
