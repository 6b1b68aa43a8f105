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
	"time"
)

// Index is what a worktree has staged.
type Index struct {
	Files Entries
	// Unwatched are the files that git takes as unchanged without looking:
	// those marked assume-unchanged or skip-worktree. The value is true for the
	// latter, which a sparse checkout leaves off the disk.
	Unwatched map[string]bool
}

// Index reads the worktree's index.
func (r *Repo) Index(ctx context.Context) (*Index, error) {
	out, err := r.output(ctx, "ls-files", "--stage", "-v", "-z")
	return parseIndex(out), err
}

func parseIndex(out string) *Index {
	index := &Index{Entries{}, map[string]bool{}}
	for _, record := range records(out) {
		about, name, _ := strings.Cut(record, "\t")
		fields := strings.Fields(about) // tag mode id stage
		index.Files[name] = Entry{fields[1], fields[2]}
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

// WriteFiles puts files on disk in place of whatever is there, and removes those
// whose entry is zero. It leaves the index alone.
func (r *Repo) WriteFiles(ctx context.Context, files Entries) error {
	written := Entries{}
	for name, file := range files {
		if file.Exists() {
			written[name] = file
			continue
		}
		if err := os.Remove(r.Path(name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		for folder := path.Dir(name); folder != "." && os.Remove(r.Path(folder)) == nil; {
			folder = path.Dir(folder)
		}
	}
	if len(written) == 0 {
		return nil
	}
	scratch, err := r.scratchIndex(ctx, "", written)
	if err != nil {
		return err
	}
	defer scratch.remove()
	_, err = scratch.output(ctx, "", "checkout-index", "--all", "--force")
	return err
}

// indexLockWait is how long another git command may keep the index locked.
const indexLockWait = 2 * time.Second

// Stage sets entries of the worktree's index, and removes those that are zero.
func (r *Repo) Stage(ctx context.Context, files Entries) error {
	if len(files) == 0 {
		return nil
	}
	if err := setEntries(ctx, files, r.updateIndex); err != nil {
		return err
	}
	// A refresh only saves later commands work, and fails on any unmerged file.
	_, _ = r.output(ctx, "update-index", "-q", "--refresh")
	return nil
}

func (r *Repo) updateIndex(ctx context.Context, input string, args ...string) (string, error) {
	for deadline := time.Now().Add(indexLockWait); ; time.Sleep(20 * time.Millisecond) {
		out, err := feed(r.command(ctx, args...), input)
		if failure, ok := errors.AsType[*exitError](err); !ok || !strings.Contains(failure.stderr, "index.lock") || time.Now().After(deadline) {
			return out, err
		}
	}
}
