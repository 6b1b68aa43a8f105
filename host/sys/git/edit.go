package git

import (
	"context"
	"fmt"
	"strings"
)

// Edit is a file that differs between two commits.
type Edit struct {
	Path     string
	Old, New Entry
}

// Paths returns the path of each edit.
func Paths(edits []Edit) []string {
	paths := make([]string, len(edits))
	for i, edit := range edits {
		paths[i] = edit.Path
	}
	return paths
}

// Outcome returns the files as some edits leave them.
func Outcome(edits []Edit) Entries {
	files := make(Entries, len(edits))
	for _, edit := range edits {
		files[edit.Path] = edit.New
	}
	return files
}

// Reverse returns the edits that undo others.
func Reverse(edits []Edit) []Edit {
	reversed := make([]Edit, len(edits))
	for i, edit := range edits {
		reversed[i] = Edit{edit.Path, edit.New, edit.Old}
	}
	return reversed
}

// Span is the way from one commit to another. The commit "" has no files.
type Span struct{ From, To string }

// Edits lists the files that differ across a span, without seeking renames.
func (r *Repo) Edits(ctx context.Context, span Span) ([]Edit, error) {
	if span.From == span.To {
		return nil, nil
	}
	if span.From == "" || span.To == "" {
		return r.editsOfWhole(ctx, span)
	}
	out, err := r.output(ctx, "diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none", "--end-of-options", span.From, span.To, "--")
	edits, _ := parseEdits(records(out))
	return edits, err
}

// editsOfWhole is Edits where one end is no commit, and so has no files.
func (r *Repo) editsOfWhole(ctx context.Context, span Span) ([]Edit, error) {
	files, err := r.List(ctx, span.From+span.To)
	var edits []Edit
	for _, path := range files.Paths() {
		if span.From == "" {
			edits = append(edits, Edit{Path: path, New: files[path]})
		} else {
			edits = append(edits, Edit{Path: path, Old: files[path]})
		}
	}
	return edits, err
}

// CommitEdits lists what each commit, given by its full id, did to its only
// parent, with one run of git. A merge has no edits, and a commit that the
// repository lacks is not in the map.
func (r *Repo) CommitEdits(ctx context.Context, commits []string) (map[string][]Edit, error) {
	edits := map[string][]Edit{}
	if len(commits) == 0 {
		return edits, nil
	}
	var input strings.Builder
	for _, id := range commits {
		if IsID(id) { // git would repeat any other line
			fmt.Fprintln(&input, id)
		}
	}
	out, err := feed(r.command(ctx, "diff-tree", "--stdin", "--always", "--root", "-r", "-z", "--no-renames", "--ignore-submodules=none"), input.String())
	for rest := records(out); len(rest) > 0; {
		id := rest[0]
		edits[id], rest = parseEdits(rest[1:])
	}
	return edits, err
}

// parseEdits reads git's raw diff format, and returns the records after it.
func parseEdits(fields []string) (edits []Edit, rest []string) {
	for ; len(fields) > 1 && strings.HasPrefix(fields[0], ":"); fields = fields[2:] {
		edit, _ := parseRaw(fields[0])
		edit.Path = fields[1]
		edits = append(edits, edit)
	}
	return edits, fields
}

// parseRaw reads ":oldmode mode oldid id status".
func parseRaw(record string) (edit Edit, status byte) {
	fields := strings.Fields(record[1:])
	return Edit{Old: entry(fields[0], fields[2]), New: entry(fields[1], fields[3])}, fields[4][0]
}

// The lengths of object ids, in hex.
const sha1Length, sha256Length = 40, 64

// IsID reports whether a text is the full id of an object.
func IsID(rev string) bool {
	return (len(rev) == sha1Length || len(rev) == sha256Length) && strings.Trim(rev, "0123456789abcdef") == ""
}
