// Package stale finds the docs that a range of commits may have outdated. It knows no language: a name
// is gone if the code had it as a word, and has it nowhere now.
//
// It is not a public API; only sdk/... is.
package stale

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/sluice/sluice/sdk"
)

// Options say what to look for.
type Options struct {
	// Docs, unless it is empty, replaces the usual kinds of file. Ignore adds to what is left alone.
	Docs, Ignore sdk.Patterns
	// MinLines is how many lines of a file must change for the docs that name it to be in doubt. A third of its lines must, too.
	MinLines int
	// DeadLinks also asks for the links to files that were gone before the range.
	DeadLinks bool
}

// Doc is one that may be outdated.
type Doc struct {
	Path string
	// Clues are in the order of their lines, with one for each name.
	Clues []Clue
}

// Clue is the first place at which a doc has a name that is in doubt.
type Clue struct {
	Name string
	Line int
	Text string
	// Why completes "It names NAME, ...". Any text of the repository's in it is quoted.
	Why string
	// Version tells the contents of a changed file apart.
	Version string
}

// Find returns the docs in doubt, by path. It reads each file at most a few times, and no code while no doc's name is at stake.
func Find(in *sdk.JobInput, o Options) ([]Doc, error) {
	if in.Since == in.Tip && !o.DeadLinks {
		return nil, nil
	}
	r, err := openRange(in, o)
	if err != nil {
		return nil, err
	}
	mentions, names := map[string][]mention{}, map[string]bool{}
	for _, doc := range r.docs {
		text, err := r.read(sdk.Head, doc)
		if err != nil {
			return nil, err
		}
		mentions[doc] = mentionsIn(doc, text)
		for _, m := range mentions[doc] {
			if m.kind == ofName {
				names[wordKey(m.name)] = true
			}
		}
	}
	gone, err := r.goneNames(names)
	if err != nil {
		return nil, err
	}
	var docs []Doc
	for _, name := range r.docs {
		doc := Doc{Path: name}
		for _, m := range mentions[name] {
			clue := Clue{Name: m.name, Line: m.line, Text: m.text}
			if m.kind != ofName {
				if err := r.judgePath(name, m, &clue); err != nil {
					return nil, err
				}
			} else if file := gone[wordKey(m.name)]; file != "" {
				clue.Why = fmt.Sprintf("which %q had, and which no code has now", file)
			}
			if clue.Why != "" && !slices.ContainsFunc(doc.Clues, func(c Clue) bool { return c.Name == clue.Name }) {
				doc.Clues = append(doc.Clues, clue)
			}
		}
		if doc.Clues != nil {
			docs = append(docs, doc)
		}
	}
	return docs, nil
}

// goneNames returns those of some words that the code has lost, each with a file that had it.
func (r *span) goneNames(names map[string]bool) (map[string]string, error) {
	gone := map[string]string{}
	for _, file := range r.oldCode() {
		text, err := r.read(sdk.Base, file)
		if err != nil {
			return nil, err
		}
		for line := range strings.Lines(text) {
			if isComment(line) {
				continue
			}
			for word := range words(line, true) {
				if names[word] && gone[word] == "" {
					gone[strings.Clone(word)] = file
				}
			}
		}
	}
	for _, file := range r.newCode() {
		if len(gone) == 0 {
			break
		}
		text, err := r.read(sdk.Head, file)
		if err != nil {
			return nil, err
		}
		for word := range words(file+"\n"+text, false) {
			delete(gone, word)
		}
	}
	return gone, nil
}

// judgePath gives a clue its reason, if a doc names a file or a folder that is gone, or a file that has changed without it.
func (r *span) judgePath(doc string, m mention, clue *Clue) error {
	if now := r.head.resolve(doc, m); now != "" {
		return r.judgeChange(doc, now, m, clue)
	}
	was := r.base.resolve(doc, m)
	switch {
	case was != "" && r.renamed[was] != "":
		clue.Why = fmt.Sprintf("which has been renamed to %q", r.renamed[was])
	case was != "":
		clue.Why = "which has been removed or moved"
	case r.DeadLinks && m.kind == ofLink && isFileLink(doc, m.name):
		clue.Why = "which is not there"
	}
	return nil
}

// isFileLink reports whether a link must be to a file of the repository, and not to a page that a site makes.
func isFileLink(doc, link string) bool {
	ext := strings.ToLower(path.Ext(link))
	return ext != "" && !slices.Contains([]string{".html", ".htm", ".com", ".org", ".io", ".net"}, ext) &&
		!strings.HasPrefix(link, "/") && !strings.HasPrefix(path.Join(path.Dir(doc), link), "..")
}

func (r *span) judgeChange(doc, file string, m mention, clue *Clue) error {
	// A bare name, such as config.json, is as often that of a reader's own file.
	if m.kind != ofLink && !strings.Contains(m.name, "/") || !r.isCode(file) || !r.head.files[file] || !r.base.files[file] {
		return nil
	}
	edit, err := r.edit(file)
	if err != nil || edit.lines < r.MinLines || 3*edit.lines < edit.length {
		return err
	}
	if own, err := r.edit(doc); err != nil || own.lines > 0 {
		return err
	}
	clue.Why, clue.Version = fmt.Sprintf("in which %d lines have changed while the doc has not", edit.lines), edit.version
	return nil
}

// edit is how a file differs between the two sides.
type edit struct {
	// lines counts those that only one side has, and length those of the longer side.
	lines, length int
	version       string
}

func (r *span) edit(file string) (edit, error) {
	if e, known := r.edits[file]; known || r.changed != nil && !r.changed[file] {
		return e, nil
	}
	before, beforeErr := r.read(sdk.Base, file)
	after, err := r.read(sdk.Head, file)
	surplus := map[string]int{}
	for line := range strings.Lines(before) {
		surplus[strings.TrimSpace(line)]--
	}
	for line := range strings.Lines(after) {
		surplus[strings.TrimSpace(line)]++
	}
	e := edit{version: fmt.Sprintf("%.8x", sha256.Sum256([]byte(after))), length: max(strings.Count(before, "\n"), strings.Count(after, "\n"))}
	for n := range maps.Values(surplus) {
		e.lines += max(n, -n)
	}
	r.edits[file] = e
	return e, cmp.Or(beforeErr, err)
}
