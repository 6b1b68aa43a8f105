package git

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strconv"
)

// Merge stores the tree of a merge of two commits, and names the files that
// conflict. No file moves because the other side renamed its folder.
func (r *Repo) Merge(ctx context.Context, ours, theirs string) (tree string, conflicts []string, err error) {
	out, err := feed(r.durable(ctx, "-c", "merge.directoryRenames=false", "-c", "merge.renormalize=false",
		"merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", "--end-of-options", ours, theirs), "")
	fields := records(out)
	if failure, ok := errors.AsType[*exitError](err); len(fields) > 1 && ok && failure.status == 1 {
		err = nil
	}
	if err != nil {
		return "", nil, err
	}
	return fields[0], fields[1:], nil
}

// MergeText applies to ours the edits that lead from base to theirs. It is not
// clean if they conflict, or if any content is binary.
func (r *Repo) MergeText(ctx context.Context, ours, base, theirs []byte) (merged []byte, clean bool, err error) {
	dir, err := os.MkdirTemp("", "sluice-merge-")
	if err != nil {
		return nil, false, err
	}
	defer os.RemoveAll(dir)
	args := []string{"merge-file", "--stdout", "--quiet", "--"}
	for i, content := range [][]byte{ours, base, theirs} {
		file := filepath.Join(dir, strconv.Itoa(i))
		if err := os.WriteFile(file, content, 0o600); err != nil {
			return nil, false, err
		}
		args = append(args, file)
	}
	merged, err = run(r.command(ctx, args...))
	if _, ok := errors.AsType[*exitError](err); ok {
		return nil, false, ctx.Err()
	}
	return merged, err == nil, err
}
