package change

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/sluice/sluice/host/fault"
	"github.com/sluice/sluice/host/git"
)

// Landed is a change that is on a branch.
type Landed struct {
	Commit string
	// New is false if the content was already there.
	New bool
	// Behind maps the root of a worktree on that branch to the files that were
	// left without the change, since someone's own edits were in the way.
	Behind map[string][]string
}

// Land commits a frozen change on a branch, and nothing else. If the branch has
// moved it merges, and fails with a [ConflictError] where that cannot be done. If
// the content is already there it returns the branch's tip. A new branch starts
// from the commit that the task did. If the branch is the repository's own, worktrees
// on it are brought along.
func Land(ctx context.Context, repo *git.Repo, refs git.RefStore, base, head, branch, message string) (Landed, error) {
	ref, err := repo.BranchRef(ctx, branch)
	if err != nil {
		return Landed{}, err
	}
	l := landing{repo: repo, head: head, branch: branch, message: message}
	if l.base, err = repo.Describe(ctx, base); err != nil {
		return Landed{}, err
	}
	l.origin = l.base.ID
	if l.base.Ours && l.base.Message == doneMessage {
		l.origin = l.base.Parent()
	}
	unlock, err := lockLanding(ctx, repo)
	if err != nil {
		return Landed{}, err
	}
	defer unlock()

	tip, err := refs.Resolve(ctx, ref)
	if err != nil {
		return Landed{}, err
	}
	for {
		step, err := l.onto(ctx, tip)
		if err != nil {
			return Landed{}, err
		}
		if step.To != tip {
			if err := refs.SwapRef(ctx, ref, tip, step.To, "sluice: land"); err != nil {
				moved, _ := refs.Resolve(ctx, ref)
				if moved == tip || moved == "" {
					return Landed{}, err
				}
				tip = moved // someone has just committed
				continue
			}
		}
		if refs != git.RefStore(repo) {
			return Landed{Commit: step.To, New: step.To != tip}, nil
		}
		behind, err := catchUp(ctx, repo, ref, step)
		if err != nil {
			return Landed{}, fault.Failed.New("commit %s is on %s, but a worktree on that branch was not updated: %w", step.To, branch, err).
				WithHint("Land the task again before you commit there.")
		}
		return Landed{step.To, step.To != tip, behind}, nil
	}
}

// lockLanding waits for other landings, which would otherwise update a
// worktree out of order.
func lockLanding(ctx context.Context, repo *git.Repo) (unlock func(), err error) {
	dir := repo.StateDir()
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(dir, "land.lock"))
	if _, err := lock.TryLockContext(ctx, 10*time.Millisecond); err != nil {
		return nil, fmt.Errorf("wait for another landing: %w", err)
	}
	return func() { _ = lock.Unlock() }, nil
}

// landing is a change on its way to a branch.
type landing struct {
	repo *git.Repo
	base git.Commit
	// origin is the base without the work of other tasks, or "" if that leaves
	// no commit.
	origin                string
	head, branch, message string
}

// onto returns the step that puts the change on a branch whose tip is given, or
// is "" if it has none. The step ends at the tip if the change is there already.
func (l landing) onto(ctx context.Context, tip string) (git.Span, error) {
	parent := git.Commit{ID: tip}
	if tip == "" {
		parent.ID = l.origin
	}
	var err error
	if parent.ID == "" {
		parent.Tree, err = l.repo.WriteTree(ctx, "", nil)
	} else {
		parent, err = l.repo.Describe(ctx, parent.ID)
	}
	if err != nil {
		return git.Span{}, err
	}
	tree, err := l.merge(ctx, parent)
	switch {
	case err != nil:
		return git.Span{}, err
	case tree != parent.Tree || parent.ID == "":
		commit, err := l.repo.WriteUserCommit(ctx, tree, l.message, parent.ID)
		return git.Span{From: tip, To: commit}, err
	case tip != "" && parent.Ours && parent.Message == strings.TrimSpace(l.message):
		// An earlier landing may have stopped short of the worktrees.
		return git.Span{From: parent.Parent(), To: tip}, nil
	}
	return git.Span{From: tip, To: parent.ID}, nil
}

// merge returns the tree of a commit with the change applied.
func (l landing) merge(ctx context.Context, onto git.Commit) (string, error) {
	if err := l.checkPrerequisites(ctx, onto.ID); err != nil {
		return "", err
	}
	tree, conflicts, err := Apply(ctx, l.repo, onto, l.base.ID, l.head)
	if len(conflicts) > 0 {
		return "", fault.Conflict.New("%w", &ConflictError{l.branch, conflicts})
	}
	return tree, err
}

// checkPrerequisites refuses a change that edits a file whose earlier work the
// branch has not seen. A merge could succeed, but with content nobody approved.
func (l landing) checkPrerequisites(ctx context.Context, tip string) error {
	done, err := l.repo.Edits(ctx, git.Span{From: l.origin, To: l.base.ID})
	if err != nil || len(done) == 0 {
		return err
	}
	edits, err := l.repo.Edits(ctx, git.Span{From: l.base.ID, To: l.head})
	if err != nil {
		return err
	}
	changed := set(git.Paths(edits))
	done = slices.DeleteFunc(done, func(edit git.Edit) bool { return !changed[edit.Path] })
	onBranch, err := l.repo.Lookup(ctx, tip, git.Paths(done))
	if err != nil {
		return err
	}
	if absent := slices.DeleteFunc(done, func(edit git.Edit) bool { return onBranch[edit.Path] != edit.Old }); len(absent) > 0 {
		return fault.Conflict.New("the change builds on other tasks' work in %s, which is not on %s", ListPaths(git.Paths(absent)), l.branch).
			WithHint("Land the tasks that changed those files first, in the order in which they were done.")
	}
	return nil
}
