package git

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

// Revision is what one commit did to files.
type Revision struct {
	ID, Message string
	// Merge is true if it has more than one parent.
	Merge  bool
	Author string
	// Added are the versions of files that none of its parents has at that path.
	// Replaced are what its parents have there, or at paths that it removed.
	Added, Replaced []FileVersion
}

// FileVersion is one content of one file.
type FileVersion struct{ Path, ID string }

// Revisions returns the commits that the tips reach and base does not, parents
// first. All are full ids; the base "" reaches nothing. It reads no file.
func (r *Repo) Revisions(ctx context.Context, tips []string, base string) ([]Revision, error) {
	if len(tips) == 0 {
		return nil, nil
	}
	if base != "" {
		tips = append(slices.Clip(tips), "^"+base)
	}
	const format, fieldCount = "--format=%H%x00%P%x00%an <%ae>%x00%B%x00", 4
	list := r.reading(ctx, "rev-list", "--reverse", "--topo-order", "--no-commit-header", "--encoding=UTF-8", format, "--stdin")
	out, err := feed(list, strings.Join(tips, "\n")+"\n")
	if err != nil || out == "" {
		return nil, err
	}
	var revisions []Revision
	var ids strings.Builder
	for fields := range slices.Chunk(records(out), fieldCount) {
		id := strings.TrimSpace(fields[0])
		revisions = append(revisions, Revision{ID: id, Merge: strings.Contains(fields[1], " "), Author: fields[2], Message: strings.TrimRight(fields[3], "\n")})
		ids.WriteString(id + "\n")
	}
	// With -c a merge lists the files that differ from every parent: its own edits.
	out, err = feed(r.reading(ctx, "diff-tree", "--stdin", "--always", "--root", "-r", "-c", "-z", "--raw", "--no-renames"), ids.String())
	if err != nil {
		return nil, err
	}
	var current *Revision
	for next, rest := 0, records(out); len(rest) > 0; rest = rest[1:] {
		switch {
		case strings.HasPrefix(rest[0], ":"):
			current.add(rest[0], rest[1])
			rest = rest[1:]
		case next < len(revisions) && rest[0] == revisions[next].ID:
			current, next = &revisions[next], next+1
		default:
			return nil, fmt.Errorf("git listed the files of %.80q out of turn", rest[0])
		}
	}
	return revisions, nil
}

// add reads a raw record: a colon for each parent, the modes and then the ids of
// the parents and the result, and a status.
func (r *Revision) add(record, path string) {
	fields := strings.Fields(strings.TrimLeft(record, ":"))
	sides := len(fields) / 2
	for i := range sides {
		list := &r.Replaced
		if i == sides-1 {
			list = &r.Added
		}
		if file := entry(fields[i], fields[sides+i]); file.isBlob() {
			*list = append(*list, FileVersion{path, file.ID})
		}
	}
}
