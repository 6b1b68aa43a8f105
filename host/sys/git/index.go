package git

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"syscall"
)

// Index is what a worktree has staged.
type Index struct {
	Files Entries
	// Unwatched are the files that git takes as unchanged without looking:
	// those marked assume-unchanged or skip-worktree. The value is true for the
	// latter, which a sparse checkout leaves off the disk.
	Unwatched map[string]bool
	// Unmerged are the files with a conflict.
	Unmerged map[string]bool
}

// Index reads the worktree's index.
func (r *Repo) Index(ctx context.Context) (*Index, error) {
	out, err := r.output(ctx, "ls-files", "--stage", "-v", "-z")
	return parseIndex(out), err
}

func parseIndex(out string) *Index {
	index := &Index{Entries{}, map[string]bool{}, map[string]bool{}}
	for _, record := range records(out) {
		about, name, _ := strings.Cut(record, "\t")
		fields := strings.Fields(about) // tag mode id stage
		index.Files[name] = Entry{fields[1], fields[2]}
		if fields[3] != "0" {
			index.Unmerged[name] = true
		}
		if tag := fields[0]; tag == "h" || tag == "s" || tag == "S" {
			index.Unwatched[name] = tag != "h"
		}
	}
	return index
}

// Path returns the place on disk of a path in the worktree.
func (r *Repo) Path(name string) string { return filepath.Join(r.Root, filepath.FromSlash(name)) }

// Lstat describes what is on disk at a path in the worktree. As git does, it
// follows no link on the way: a path beneath a link or a file fails with
// [syscall.ENOTDIR].
func (r *Repo) Lstat(name string) (fs.FileInfo, error) {
	if parent := path.Dir(name); parent != "." {
		info, err := r.Lstat(parent)
		if err != nil {
			return nil, err
		}
		if !info.IsDir() {
			return nil, &fs.PathError{Op: "lstat", Path: name, Err: syscall.ENOTDIR}
		}
	}
	return os.Lstat(r.Path(name))
}

// Hash returns the entries that `git add` would give these paths, leaving out
// those with no file. Index is the worktree's. It stores nothing.
func (r *Repo) Hash(ctx context.Context, index *Index, paths []string) (Entries, error) {
	return r.capture(ctx, index, paths, "--info-only")
}

// Store is [Repo.Hash], but also stores the files as objects.
func (r *Repo) Store(ctx context.Context, index *Index, paths []string) (Entries, error) {
	return r.capture(ctx, index, paths)
}

func (r *Repo) capture(ctx context.Context, index *Index, paths []string, options ...string) (Entries, error) {
	// Git consults the old entry for line endings, and for modes that the file
	// system cannot hold.
	staged := Entries{}
	var onDisk []string
	for _, name := range paths {
		info, err := r.Lstat(name)
		absent := errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
		if err != nil && !absent {
			return nil, err
		}
		old := index.Files[name]
		present := !absent && (info.Mode().IsRegular() || info.Mode()&fs.ModeSymlink != 0 || info.IsDir() && old.Submodule())
		if present {
			onDisk = append(onDisk, name)
		}
		if old.Exists() && (present || absent && index.Unwatched[name]) {
			staged[name] = old
		}
	}
	if len(onDisk) == 0 {
		return staged, nil
	}
	scratch, err := r.scratchIndex(ctx, "", staged)
	if err != nil {
		return nil, err
	}
	defer scratch.remove()
	update := append([]string{"update-index", "--add", "--remove", "--replace"}, options...)
	if _, err := scratch.output(ctx, terminated(onDisk), append(update, "-z", "--stdin")...); err != nil {
		return nil, err
	}
	out, err := scratch.output(ctx, "", "ls-files", "--stage", "-v", "-z")
	return parseIndex(out).Files, err
}
