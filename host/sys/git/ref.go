package git

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/sluice/sluice/host/sys/fault"
)

// Pin returns the full id of a commit. It takes a full id on trust, and fails
// with [fault.NotFound] if any other rev names no commit.
func (r *Repo) Pin(ctx context.Context, rev string) (string, error) {
	if IsID(rev) {
		return rev, nil
	}
	id, err := r.Resolve(ctx, rev)
	if err == nil && id == "" {
		err = fault.NotFound.New("there is no commit %q", rev).WithHint("Check the name, and fetch the commit if this is a shallow clone.")
	}
	return id, err
}

// BranchRef returns the full name of a branch, which need not exist. It fails
// with [fault.Invalid] if no branch can be called so.
func (r *Repo) BranchRef(ctx context.Context, branch string) (string, error) {
	ref := "refs/heads/" + branch
	valid, err := r.optional(ctx, "check-ref-format", "--normalize", ref)
	if err == nil && (valid != ref || branch == "HEAD" || strings.HasPrefix(branch, "refs/") || strings.HasPrefix(branch, "-")) {
		err = fault.Invalid.New("%q is not a valid branch name", branch).WithHint("Name a branch, such as main.")
	}
	return ref, err
}

// SetRef points a ref at a commit, durably.
func (r *Repo) SetRef(ctx context.Context, ref, commit string) error {
	return r.updateRef(ctx, ref, "--", ref, commit)
}

// SwapRef is [Repo.SetRef], but fails unless the ref is at old or, if that is
// "", does not exist. The reason goes into the reflog.
func (r *Repo) SwapRef(ctx context.Context, ref, old, commit, reason string) error {
	return r.updateRef(ctx, ref, "-m", reason, "--", ref, commit, old)
}

func (r *Repo) updateRef(ctx context.Context, ref string, args ...string) error {
	if _, err := run(r.unstoppable(ctx, append([]string{"update-ref"}, args...)...)); err != nil {
		return err
	}
	// Git syncs the ref's file, but not the folder that names it. There is no
	// such folder with reftable, and Windows cannot sync one.
	if folder, err := os.Open(filepath.Dir(filepath.Join(r.CommonDir, ref))); err == nil {
		_ = folder.Sync()
		_ = folder.Close()
	}
	return nil
}

// WorktreesOn returns the worktrees on this machine that have a branch checked
// out, given its full name.
func (r *Repo) WorktreesOn(ctx context.Context, ref string) ([]*Repo, error) {
	out, err := r.output(ctx, "worktree", "list", "--porcelain", "-z")
	if err != nil {
		return nil, err
	}
	var worktrees []*Repo
	var dir string
	for _, record := range records(out) {
		switch key, value, _ := strings.Cut(record, " "); {
		case key == "worktree":
			dir = filepath.Clean(value)
		case key == "branch" && value == ref:
			if worktree, err := Open(ctx, dir); err == nil && worktree.CommonDir == r.CommonDir {
				worktrees = append(worktrees, worktree)
			}
		}
	}
	// Git misnames the main worktree if its git folder is kept elsewhere.
	if len(worktrees) == 0 {
		if own, _ := r.optional(ctx, "symbolic-ref", "--quiet", "HEAD"); own == ref {
			worktrees = append(worktrees, r)
		}
	}
	return worktrees, ctx.Err()
}

// DeleteRefs deletes refs, all or none.
func (r *Repo) DeleteRefs(ctx context.Context, refs []string) error {
	var commands strings.Builder
	for _, ref := range refs {
		fmt.Fprintf(&commands, "delete %s\x00\x00", ref)
	}
	_, err := feed(r.unstoppable(ctx, "update-ref", "-z", "--stdin"), commands.String())
	return err
}

// Refs returns the names of the refs beneath any of some prefixes.
func (r *Repo) Refs(ctx context.Context, prefixes ...string) ([]string, error) {
	out, err := r.output(ctx, append([]string{"for-each-ref", "--format=%(refname)", "--end-of-options"}, prefixes...)...)
	return strings.Fields(out), err
}

// Subjects returns the first line of the commit of each ref beneath a prefix.
func (r *Repo) Subjects(ctx context.Context, prefix string) (map[string]string, error) {
	return r.refFields(ctx, "subject", prefix)
}

// RefTips returns the object of each ref that is, or is beneath, one of some names.
func (r *Repo) RefTips(ctx context.Context, names ...string) (map[string]string, error) {
	return r.refFields(ctx, "objectname", names...)
}

func (r *Repo) refFields(ctx context.Context, field string, prefixes ...string) (map[string]string, error) {
	out, err := r.output(ctx, append([]string{"for-each-ref", "--format=%(refname) %(" + field + ")", "--end-of-options"}, prefixes...)...)
	values := map[string]string{}
	for line := range strings.Lines(out) {
		ref, value, _ := strings.Cut(strings.TrimSpace(line), " ")
		values[ref] = value
	}
	return values, err
}

// BreakRefLocks removes the locks that a killed git has left on refs that match
// the globs. A lock that goes by itself within a second was a living git's.
func (r *Repo) BreakRefLocks(globs ...string) (err error) {
	common := os.DirFS(r.CommonDir)
	var locks []string
	for _, glob := range globs {
		matches, _ := fs.Glob(common, glob+".lock") // the patterns are our own
		locks = append(locks, matches...)
	}
	if len(locks) > 0 {
		time.Sleep(time.Second)
	}
	for _, lock := range locks {
		if info, statErr := fs.Stat(common, lock); statErr == nil && time.Since(info.ModTime()) >= time.Second {
			err = errors.Join(err, os.Remove(filepath.Join(r.CommonDir, lock)))
		}
	}
	return err
}
