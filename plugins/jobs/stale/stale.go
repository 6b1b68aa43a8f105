// Package stale finds the docs that a range of commits may have outdated. It knows no language: a name
// is gone if the code had it as a word, and has it nowhere now.
//
// It is not a public API; only sdk/... is.
package stale

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/sluice/sluice/sdk"
)

// Options say what to look for.
type Options struct {
	// Docs, unless it is empty, replaces the usual kinds of file. Ignore adds to what is left alone.
	Docs, Ignore sdk.Patterns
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
				clue.Why = r.judgePath(name, m)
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

// judgePath says what has become of a file or a folder that a doc names, or "" if there is no doubt of it.
func (r *span) judgePath(doc string, m mention) string {
	switch was := r.base.resolve(doc, m); {
	case r.head.resolve(doc, m) != "":
	case r.renamed[was] != "":
		return fmt.Sprintf("which has been renamed to %q", r.renamed[was])
	case was != "":
		return "which has been removed or moved"
	case r.DeadLinks && m.kind == ofLink && isFileLink(doc, m.name):
		return "which is not there"
	}
	return ""
}

// isFileLink reports whether a link must be to a file of the repository, and not to a page that a site makes.
func isFileLink(doc, link string) bool {
	ext := strings.ToLower(path.Ext(link))
	return ext != "" && !slices.Contains([]string{".html", ".htm", ".com", ".org", ".io", ".net"}, ext) &&
		!strings.HasPrefix(link, "/") && !strings.HasPrefix(path.Join(path.Dir(doc), link), "..")
}
