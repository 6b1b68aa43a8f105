package overview

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice/sluice/host/work"
	"github.com/sluice/sluice/sdk/abi"
)

// maxLineRunes is how much of one line is shown.
const maxLineRunes = 2000

// File is a file of a change, with what the gates found in it.
type File struct {
	abi.File
	Lines []Line
	// Remarks are about the whole file, or about a line that is not shown.
	Remarks []Remark
	// Omitted counts the lines that there was no room for.
	Omitted int
}

// Fate says what happened to the file, with whatever its lines do not show.
func (f File) Fate() string {
	fate := string(f.Status)
	if f.Binary {
		fate += ", binary"
	}
	if f.Mode != "" && f.Mode != cmp.Or(f.OldMode, "100644") {
		fate += ", mode " + f.Mode
	}
	return fate
}

// LineKind says what a change did to a line.
type LineKind string

// The kinds of [Line].
const (
	Hunk    LineKind = "hunk"
	Kept    LineKind = "kept"
	Added   LineKind = "added"
	Deleted LineKind = "deleted"
)

// Line is one of a unified diff.
type Line struct {
	Kind LineKind
	// Old and New are its numbers, or zero on a side that lacks it.
	Old, New int
	Text     string
	Remarks  []Remark
}

// Remark is a finding with its gate's ruling.
type Remark struct {
	abi.Finding
	Ruling work.Ruling
}

// Diff returns the files of a task's change, or with a path only that one. Those
// with findings are the first to get some of the maxLines.
func (s *Service) Diff(ctx context.Context, t Task, path string, maxLines int) ([]File, error) {
	if t.Change == nil {
		return nil, nil
	}
	depot, err := s.Policies.Depot(ctx)
	if err != nil {
		return nil, err
	}
	content, err := depot.Open(ctx, t.Change.Base, t.Change.Head)
	if err != nil {
		return nil, err
	}
	defer content.Close()
	remarks := map[string][]Remark{}
	for _, ruling := range t.Gates {
		for _, finding := range ruling.Findings {
			remarks[finding.Path] = append(remarks[finding.Path], Remark{finding, ruling})
		}
	}
	var files []File
	for _, file := range content.Files() {
		if path == "" || file.Path == path {
			files = append(files, File{File: file, Remarks: remarks[file.Path]})
		}
	}
	for _, remarked := range []bool{true, false} {
		for i := range files {
			if file := &files[i]; (remarks[file.Path] != nil) == remarked {
				patch, err := content.Patch(ctx, file.Path)
				if err != nil {
					return nil, err
				}
				file.read(string(patch), maxLines)
				maxLines -= len(file.Lines)
			}
		}
	}
	return files, nil
}

// read numbers the lines of a patch, and moves each remark to its line.
func (f *File) read(patch string, maxLines int) {
	var old, next int
	for text := range strings.Lines(patch) {
		if len(f.Lines) == maxLines {
			f.Omitted++
			continue
		}
		line := Line{Kind: Hunk, Text: text}
		switch text[0] {
		case '@':
			old, next = hunkStart(text, " -"), hunkStart(text, " +")
		case '-':
			line, old = Line{Kind: Deleted, Old: old, Text: text[1:]}, old+1
		case '+':
			line, next = Line{Kind: Added, New: next, Text: text[1:]}, next+1
		case ' ':
			line, old, next = Line{Kind: Kept, Old: old, New: next, Text: text[1:]}, old+1, next+1
		}
		line.Text = strings.TrimSuffix(strings.TrimSuffix(line.Text, "\n"), "\r")
		if shown := fmt.Sprintf("%.*s", maxLineRunes, line.Text); shown != line.Text {
			line.Text = fmt.Sprintf("%s… (%d more bytes)", shown, len(line.Text)-len(shown))
		}
		f.Remarks = slices.DeleteFunc(f.Remarks, func(r Remark) bool {
			here := line.New != 0 && r.Line == line.New
			if here {
				line.Remarks = append(line.Remarks, r)
			}
			return here
		})
		f.Lines = append(f.Lines, line)
	}
}

// hunkStart reads the number after a sign in a header such as "@@ -3,2 +4 @@".
func hunkStart(header, sign string) (start int) {
	_, rest, _ := strings.Cut(header, sign)
	_, _ = fmt.Sscanf(rest, "%d", &start) // git wrote it
	return start
}
