package git

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"time"

	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/sys/wait"
)

const (
	// draftPrefix starts the names of what is made beside a worktree's files and its index, and
	// then renamed into place. So a signal or a full disk leaves each of them whole.
	draftPrefix = ".sluice-draft-"
	// lockMark is in an index.lock of ours, so that it can be told from git's.
	lockMark = "held by sluice\n"
	// indexLockWait is how long another git command may keep the index locked.
	indexLockWait = 2 * time.Second
)

// ApplyToFiles makes edits on disk, and leaves the index alone. It passes over, and returns, the
// files that are neither as an edit found them nor as it leaves them.
func (r *Repo) ApplyToFiles(ctx context.Context, index *Index, edits []Edit) (others []string, _ error) {
	if len(edits) == 0 {
		return nil, nil
	}
	draft, err := r.draft(ctx, Outcome(edits))
	defer os.RemoveAll(draft)
	if err != nil {
		return nil, err
	}
	now, err := r.Hash(ctx, index, Paths(edits))
	if err != nil {
		return nil, err
	}
	var written []string
	for _, edit := range edits { // removals come first, so that a file can take the place of a folder
		switch file := now[edit.Path]; {
		case file == edit.New:
		case file != edit.Old:
			others = append(others, edit.Path)
		case edit.New.Exists():
			written = append(written, edit.Path)
		default:
			if err := r.remove(edit.Path); err != nil {
				return nil, err
			}
		}
	}
	for _, name := range written {
		if err := os.MkdirAll(filepath.Dir(r.Path(name)), 0o777); err != nil {
			return nil, err
		}
		if err := os.Rename(filepath.Join(draft, "files", filepath.FromSlash(name)), r.Path(name)); err != nil {
			return nil, err
		}
	}
	return others, nil
}

// draft writes files beneath files/ in a new folder of the worktree, which git ignores.
func (r *Repo) draft(ctx context.Context, files Entries) (dir string, _ error) {
	dir, err := os.MkdirTemp(r.Root, draftPrefix)
	if err != nil {
		return "", err
	}
	if err := os.WriteFile(filepath.Join(dir, ".gitignore"), []byte("*\n"), 0o600); err != nil {
		return dir, err
	}
	scratch, err := r.scratchIndex(ctx, "", files)
	if err != nil {
		return dir, err
	}
	defer scratch.remove()
	_, err = scratch.output(ctx, "", "checkout-index", "--all", "--prefix="+filepath.Base(dir)+"/files/")
	return dir, err
}

// remove deletes a file, and the folders that it leaves empty.
func (r *Repo) remove(name string) error {
	if err := os.Remove(r.Path(name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for folder := path.Dir(name); folder != "." && os.Remove(r.Path(folder)) == nil; {
		folder = path.Dir(folder)
	}
	return nil
}

// Stage sets entries of the worktree's index, and removes those that are zero, all at once. Any
// that are in unwatched are marked as in [Index.Unwatched].
func (r *Repo) Stage(ctx context.Context, files Entries, unwatched map[string]bool) error {
	if len(files) == 0 {
		return nil
	}
	index := filepath.Join(r.GitDir, "index")
	draft := filepath.Join(r.GitDir, draftPrefix+rand.Text())
	defer os.Remove(draft)
	update := func(ctx context.Context, input string, args ...string) (string, error) {
		// In a sparse index, git would add a file beside the entry that stands for its folder.
		cmd := r.command(ctx, append([]string{"-c", "index.sparse=false"}, args...)...)
		cmd.Env = append(cmd.Env, "GIT_INDEX_FILE="+draft)
		return feed(cmd, input)
	}
	marked := map[bool][]string{}
	for path, sparse := range unwatched {
		if files[path].Exists() {
			marked[sparse] = append(marked[sparse], path)
		}
	}
	for deadline := time.Now().Add(indexLockWait); ; {
		before, err := copyIndex(index, draft)
		if err == nil {
			err = setEntries(ctx, files, update)
		}
		for sparse, mark := range map[bool]string{true: "--skip-worktree", false: "--assume-unchanged"} {
			if err == nil && marked[sparse] != nil {
				_, err = update(ctx, terminated(marked[sparse]), "update-index", mark, "-z", "--stdin")
			}
		}
		if err != nil {
			return err
		}
		_, _ = update(ctx, "", "update-index", "-q", "--refresh") // it only saves later commands work

		if swapped, err := swapIndex(index, draft, before); swapped || err != nil {
			return err
		}
		if time.Now().After(deadline) {
			return fault.Conflict.New("another git command is using the index of %s", r.Root).
				WithHint("Try again when it has ended. If none is running, delete %s.lock.", index)
		}
		if err := wait.For(ctx, 50*time.Millisecond); err != nil {
			return err
		}
	}
}

// copyIndex returns what it copied, which is nothing if there is no index yet. The copy keeps the
// time, by which git tells which files may have changed in the instant that it was written.
func copyIndex(from, to string) ([]byte, error) {
	info, err := os.Stat(from)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, os.RemoveAll(to)
	} else if err != nil {
		return nil, err
	}
	content, err := os.ReadFile(from)
	if err == nil {
		err = os.WriteFile(to, content, 0o600)
	}
	if err != nil {
		return nil, err
	}
	return content, os.Chtimes(to, info.ModTime(), info.ModTime())
}

// swapIndex puts a draft in the place of an index, under git's lock, unless that is taken or the
// index is no longer as it was before.
func swapIndex(index, draft string, before []byte) (swapped bool, _ error) {
	lock, err := os.OpenFile(index+".lock", os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	defer os.Remove(lock.Name())
	_, err = lock.WriteString(lockMark)
	if err := errors.Join(err, lock.Close()); err != nil {
		return false, err
	}
	now, err := os.ReadFile(index)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return false, err
	}
	if !bytes.Equal(now, before) {
		return false, nil
	}
	return true, os.Rename(draft, index)
}

// ClearDrafts removes what a process that was killed in [Repo.ApplyToFiles] or [Repo.Stage] has
// left. The caller must hold [Repo.Lock].
func (r *Repo) ClearDrafts() (err error) {
	lock := filepath.Join(r.GitDir, "index.lock")
	if content, _ := os.ReadFile(lock); string(content) == lockMark { // there is seldom any
		err = os.Remove(lock)
	}
	for _, dir := range []string{r.Root, r.GitDir} {
		drafts, _ := fs.Glob(os.DirFS(dir), draftPrefix+"*") // the pattern is our own
		for _, draft := range drafts {
			err = errors.Join(err, os.RemoveAll(filepath.Join(dir, draft)))
		}
	}
	return err
}

// OutsideSparse returns those of some files that a sparse checkout leaves off the disk.
func (r *Repo) OutsideSparse(ctx context.Context, files Entries) (map[string]bool, error) {
	if !exists(filepath.Join(r.GitDir, "info", "sparse-checkout")) {
		return nil, nil
	}
	tree, err := r.WriteTree(ctx, "", files)
	if err != nil {
		return nil, err
	}
	scratch, err := r.scratchIndex(ctx, "", nil)
	if err != nil {
		return nil, err
	}
	defer scratch.remove()
	// A reset marks them as it adds them to an index. Git before 2.41 has no command that only asks.
	cmd := r.command(ctx, "-c", "index.sparse=false", "-c", "core.splitIndex=false", "reset", "--quiet", "--no-refresh", tree, "--", ".")
	cmd.Env = append(cmd.Env, "GIT_INDEX_FILE="+scratch.file())
	if _, err := run(cmd); err != nil {
		return nil, err
	}
	out, err := scratch.output(ctx, "", "ls-files", "--stage", "-v", "-z")
	return parseIndex(out).Unwatched, err
}
