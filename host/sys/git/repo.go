// Package git is the only code that runs git. It knows commits, trees and
// worktrees, and nothing of tasks.
//
// It is not a public API; only sdk/... is.
package git

import (
	"context"
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/sluice/sluice/host/sys/fault"
)

// Repo is one worktree of a repository. It is safe for concurrent use.
type Repo struct {
	// Root is the top of the worktree, with symlinks resolved.
	Root string
	// GitDir is this worktree's own git folder, and CommonDir the one that all
	// worktrees share. Both are absolute.
	GitDir, CommonDir string
	// Clone tells this clone from those of other machines. It is "" where there are none.
	Clone string
	// Served is true of a server's clone. It holds no task's work, whatever address a client gives.
	Served bool
	// RetryFor is how long to wait for a remote that cannot be reached.
	RetryFor time.Duration
	// Withheld are more paths that [Repo.Box] hides, such as a store outside the git folder.
	Withheld []string

	sealed  bool     // see [Repo.seal]
	session *session // see [Repo.Session]
}

// Open finds the worktree that holds dir. Outside one it fails with
// [fault.NoRepository]. In what [Repo.AddWorktree] made, it disregards every .git.
func Open(ctx context.Context, dir string) (*Repo, error) {
	if repo := sealedAround(dir); repo != nil {
		return repo, nil
	}
	if repo := discover(dir); repo != nil {
		return repo, nil
	}
	return ask(ctx, dir)
}

func ask(ctx context.Context, dir string) (*Repo, error) {
	out, err := (&Repo{Root: dir}).output(ctx, "rev-parse", "--path-format=absolute", "--show-toplevel", "--git-dir", "--git-common-dir")
	if failure, ok := errors.AsType[*exitError](err); ok {
		return nil, fault.NoRepository.New("%s is not in a git worktree: %s", dir, failure.stderr).
			WithHint("Run this inside your repository, or make one with `git init`.")
	}
	if err != nil {
		return nil, err
	}
	paths := strings.Split(out, "\n")
	if len(paths) != 3 {
		return nil, fault.NoRepository.New("git did not name the worktree of %s", dir).
			WithHint("Sluice needs git 2.38 or later, and a repository path with no line break in it.")
	}
	return &Repo{Root: filepath.Clean(paths[0]), GitDir: filepath.Clean(paths[1]), CommonDir: filepath.Clean(paths[2])}, nil
}

// Linked reports whether this worktree was made by `git worktree add`.
func (r *Repo) Linked() bool { return r.GitDir != r.CommonDir }

// Resolve returns the id of the commit that rev names, or "" if there is none,
// as for HEAD before the first commit.
func (r *Repo) Resolve(ctx context.Context, rev string) (string, error) {
	if id := r.session.commit(ctx, rev); id != "" {
		return id, nil
	}
	return r.optional(ctx, "rev-parse", "--quiet", "--verify", "--end-of-options", rev+"^{commit}")
}

// Branch returns the name of the branch checked out, or "" if HEAD is detached.
func (r *Repo) Branch(ctx context.Context) (string, error) {
	ref, err := r.optional(ctx, "symbolic-ref", "--quiet", "HEAD")
	return strings.TrimPrefix(ref, "refs/heads/"), err
}

// Prefix returns the path in the worktree of one of its folders, or "" for the root or any other.
func (r *Repo) Prefix(dir string) string {
	dir, _ = filepath.EvalSymlinks(dir) // if that fails, it is in no worktree
	prefix, err := filepath.Rel(r.Root, dir)
	if err != nil || prefix == "." || !filepath.IsLocal(prefix) {
		return ""
	}
	return filepath.ToSlash(prefix)
}

// RemoteURL returns the URL of a remote as it is set, or "" if there is none.
func (r *Repo) RemoteURL(ctx context.Context, name string) (string, error) {
	return r.optional(ctx, "config", "--get", "remote."+name+".url")
}

// DefaultBranches returns what origin, the other remotes and then the user's settings call the
// default branch. The branches need not exist.
func (r *Repo) DefaultBranches(ctx context.Context) (names []string, _ error) {
	heads, err := r.refFields(ctx, "symref", "refs/remotes/*/HEAD")
	if err != nil {
		return nil, err
	}
	for _, head := range append([]string{"refs/remotes/origin/HEAD"}, slices.Sorted(maps.Keys(heads))...) {
		if name, ok := strings.CutPrefix(heads[head], strings.TrimSuffix(head, "HEAD")); ok {
			names = append(names, name)
		}
	}
	name, err := r.optional(ctx, "config", "init.defaultBranch")
	return append(names, name), err
}
