package git

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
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

// MergeFile returns ours with the edit from base to theirs, and stores it. It is not clean if they
// conflict, or if it would take a merge of content that is binary or past [MaxBlobBytes].
func (r *Repo) MergeFile(ctx context.Context, ours, base, theirs Entry) (merged Entry, clean bool, _ error) {
	return r.mergeFile(ctx, ours, base, theirs, "-w")
}

// MergesTo reports whether [Repo.MergeFile] would cleanly give an entry. It stores nothing.
func (r *Repo) MergesTo(ctx context.Context, ours, base, theirs, want Entry) (bool, error) {
	merged, clean, err := r.mergeFile(ctx, ours, base, theirs)
	return clean && merged == want, err
}

func (r *Repo) mergeFile(ctx context.Context, ours, base, theirs Entry, hashOptions ...string) (merged Entry, clean bool, _ error) {
	switch {
	case ours == base || ours == theirs:
		return theirs, true, nil
	case theirs == base:
		return ours, true, nil
	case !ours.Regular() || !base.Regular() || !theirs.Regular():
		return ours, false, nil
	}
	if merged = ours; ours.Mode == base.Mode {
		merged.Mode = theirs.Mode
	}
	dir, err := os.MkdirTemp("", "sluice-merge-")
	if err != nil {
		return ours, false, err
	}
	defer os.RemoveAll(dir)
	var files []string
	for i, version := range []Entry{ours, base, theirs} {
		files = append(files, filepath.Join(dir, strconv.Itoa(i)))
		if size, err := r.export(ctx, version.ID, files[i]); err != nil || size > MaxBlobBytes {
			return ours, false, err
		}
	}
	_, err = r.output(ctx, append([]string{"merge-file", "--quiet", "--"}, files...)...)
	if _, conflict := errors.AsType[*exitError](err); conflict {
		return ours, false, nil
	} else if err != nil {
		return ours, false, err
	}
	merged.ID, err = feed(r.durable(ctx, slices.Concat([]string{"hash-object"}, hashOptions, []string{"--no-filters", "--", files[0]})...), "")
	return merged, err == nil, err
}

// export writes a blob to a new file, and returns its size.
func (r *Repo) export(ctx context.Context, id, name string) (int64, error) {
	file, err := os.Create(name)
	if err != nil {
		return 0, err
	}
	cmd := r.command(ctx, "cat-file", "blob", id)
	cmd.Stdout = file
	_, err = run(cmd)
	size, seekErr := file.Seek(0, io.SeekEnd)
	return size, errors.Join(err, seekErr, file.Close())
}
