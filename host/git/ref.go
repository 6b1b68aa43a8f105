package git

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/sluice/sluice/host/fault"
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
	if err == nil && (valid != ref || branch == "HEAD" || strings.HasPrefix(branch, "-")) {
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
	if _, err := run(r.durable(ctx, append([]string{"update-ref"}, args...)...)); err != nil {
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

// Bundle writes the refs whose names start with prefix, and all the history
// that they need, to a file. With no such ref the file is empty.
func (r *Repo) Bundle(ctx context.Context, file, prefix string) error {
	refs, err := r.output(ctx, "for-each-ref", "--format=%(refname)", prefix)
	if err != nil {
		return err
	}
	out, err := os.CreateTemp(filepath.Dir(file), ".bundle-")
	if err != nil {
		return err
	}
	defer os.Remove(out.Name())
	if refs != "" {
		cmd := r.command(ctx, "bundle", "create", "--quiet", "-", "--glob="+prefix+"*")
		cmd.Stdout = out
		_, err = run(cmd)
	}
	if err := errors.Join(err, out.Sync(), out.Close()); err != nil {
		return err
	}
	return os.Rename(out.Name(), file)
}

// Unbundle restores, from a file that [Repo.Bundle] wrote, the refs whose names
// start with prefix: all of them or none.
func (r *Repo) Unbundle(ctx context.Context, file, prefix string) error {
	file, err := filepath.Abs(file)
	if err != nil {
		return err
	}
	if info, err := os.Stat(file); err != nil || info.Size() == 0 {
		return err
	}
	err = r.restoreRefs(ctx, file, prefix)
	if failure, ok := errors.AsType[*exitError](err); ok {
		return fault.Invalid.New("cannot restore the git bundle %s: %s", file, failure.stderr).
			WithHint("Use a complete, unaltered backup. If it was made in a shallow clone, restore it in a clone of the same repository.")
	}
	return err
}

func (r *Repo) restoreRefs(ctx context.Context, file, prefix string) error {
	refs, err := feed(r.durable(ctx, "bundle", "unbundle", file), "")
	if err != nil {
		return err
	}
	var tips, updates strings.Builder
	for line := range strings.SplitSeq(refs, "\n") {
		if id, ref, _ := strings.Cut(line, " "); strings.HasPrefix(ref, prefix) {
			fmt.Fprintln(&tips, id)
			fmt.Fprintf(&updates, "update %s\x00%s\x00\x00", ref, id)
		}
	}
	// A ref whose history is incomplete would break git gc.
	if _, err := feed(r.command(ctx, "rev-list", "--objects", "--quiet", "--stdin", "--not", "--all"), tips.String()); err != nil {
		return err
	}
	_, err = feed(r.durable(ctx, "update-ref", "--no-deref", "-z", "--stdin"), updates.String())
	return err
}
