package git

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"sync"
	"time"
)

// worktreeRecords keeps one `git worktree add` from reading the half-made or
// half-removed record of another, on which it would fail.
var worktreeRecords sync.Mutex

// AddWorktree makes a linked worktree at dir, in place of whatever is there, and
// runs none of the user's hooks. The branch, unless it is "", is set to the commit.
// The last element of dir must be unique in the repository, as it names the record.
func (r *Repo) AddWorktree(ctx context.Context, dir, branch, commit string) (*Repo, error) {
	if err := r.RemoveWorktree(dir); err != nil {
		return nil, err
	}
	head := []string{"--detach"}
	if branch != "" {
		head = []string{"--no-track", "-B", branch}
	}
	args := append([]string{"-c", "core.hooksPath=" + os.DevNull, "worktree", "add", "--quiet", "--no-checkout"}, head...)
	worktreeRecords.Lock()
	_, err := r.output(ctx, append(args, "--", dir, commit)...)
	worktreeRecords.Unlock()
	if err != nil {
		return nil, err
	}
	worktree, err := r.openLinked(ctx, dir)
	if err != nil {
		return nil, err
	}
	if err := lendKeys(r.CommonDir, worktree.GitDir); err != nil {
		return nil, err
	}
	return worktree, worktree.Fill(ctx, commit)
}

// ReopenWorktree opens what [Repo.AddWorktree] made, and first gives it back its .git
// file if whoever worked there has removed that or put a repository in its place.
func (r *Repo) ReopenWorktree(ctx context.Context, dir string) (*Repo, error) {
	link := filepath.Join(dir, ".git")
	if info, err := os.Lstat(link); err != nil || info.IsDir() {
		record := filepath.Join(r.CommonDir, "worktrees", filepath.Base(dir))
		if err := RemoveAll(link); err != nil {
			return nil, err
		}
		if err := os.WriteFile(link, []byte("gitdir: "+record+"\n"), 0o600); err != nil {
			return nil, err
		}
	}
	return r.openLinked(ctx, dir)
}

// Fill makes the index and the tracked files those of a tree, and leaves HEAD alone.
func (r *Repo) Fill(ctx context.Context, tree string) error {
	_, err := r.output(ctx, "read-tree", "--reset", "-u", "--no-recurse-submodules", "--end-of-options", tree)
	return err
}

// RemoveWorktree deletes all that [Repo.AddWorktree] made of a worktree, however
// far it came, but for the branch.
func (r *Repo) RemoveWorktree(dir string) error {
	if err := RemoveAll(dir); err != nil {
		return err
	}
	worktreeRecords.Lock()
	defer worktreeRecords.Unlock()
	return os.RemoveAll(filepath.Join(r.CommonDir, "worktrees", filepath.Base(dir)))
}

// dropHalfMadeWorktrees removes what a killed `git worktree add` has left. Git gives a new record
// a HEAD of zeros before the real one, and until then fails every fetch. Such a worktree has no files yet.
func (r *Repo) dropHalfMadeWorktrees() error {
	time.Sleep(time.Second) // for one that is alive to finish
	worktreeRecords.Lock()
	defer worktreeRecords.Unlock()
	folder := filepath.Join(r.CommonDir, "worktrees")
	entries, err := os.ReadDir(folder)
	for _, entry := range entries {
		record := filepath.Join(folder, entry.Name())
		head, _ := os.ReadFile(filepath.Join(record, "HEAD"))
		if len(head) > 0 && len(bytes.Trim(head, "0\n")) == 0 {
			err = errors.Join(err, os.RemoveAll(record))
		}
	}
	return err
}

// RemoveAll is [os.RemoveAll] for a checkout, in which tools leave read-only folders.
func RemoveAll(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	_ = filepath.WalkDir(dir, func(path string, entry os.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700) // The removal below reports what this could not mend.
		}
		return nil
	})
	return os.RemoveAll(dir)
}

// Unresolved lists the files on disk that hold the conflict markers of [Repo.Merge].
func (r *Repo) Unresolved(ctx context.Context) ([]string, error) {
	out, err := r.optional(ctx, "grep", "--untracked", "--no-recurse-submodules", "--text", "--no-textconv", "--no-color", "-l", "-z", "-E", "^(<{7,}|>{7,}) [0-9a-f]{40}")
	return records(out), err
}
