package change

import (
	"context"
	"slices"
	"time"

	"github.com/sluice/sluice/host/sys/git"
)

// doneMessage marks a commit that adds done work to a change's origin.
const doneMessage = "Work that was done before the change"

// Origin returns a frozen change's base without the work of other tasks, or "" if that leaves no commit.
func Origin(ctx context.Context, repo *git.Repo, base string) (string, error) {
	commit, err := repo.Describe(ctx, base)
	if commit.Ours && commit.Message == doneMessage {
		return commit.Parent(), err
	}
	return commit.ID, err
}

// doneWork returns what other tasks have put in a frozen change's base.
func doneWork(ctx context.Context, repo *git.Repo, base string) ([]git.Edit, error) {
	origin, err := Origin(ctx, repo, base)
	if err != nil {
		return nil, err
	}
	return repo.Edits(ctx, git.Span{From: origin, To: base})
}

// absentFrom keeps the edits whose files a commit still has as they were before them.
func absentFrom(ctx context.Context, repo *git.Repo, commit string, edits []git.Edit) ([]git.Edit, error) {
	there, err := repo.Lookup(ctx, commit, git.Paths(edits))
	return slices.DeleteFunc(edits, func(edit git.Edit) bool { return there[edit.Path] != edit.Old }), err
}

// Unready returns the files in which a frozen change builds on other tasks' work that a commit
// has not seen. A merge could succeed there, but with content that nobody approved.
func Unready(ctx context.Context, repo *git.Repo, commit, base, head string) ([]string, error) {
	done, err := doneWork(ctx, repo, base)
	if err != nil || len(done) == 0 {
		return nil, err
	}
	edits, err := repo.Edits(ctx, git.Span{From: base, To: head})
	if err != nil {
		return nil, err
	}
	changed := set(git.Paths(edits))
	absent, err := absentFrom(ctx, repo, commit, slices.DeleteFunc(done, func(edit git.Edit) bool { return !changed[edit.Path] }))
	return git.Paths(absent), err
}

// backdrop returns the tree against which gates read a frozen change: the target's, with the done
// work that the change builds on. Who owns what is for the target alone to say.
func backdrop(ctx context.Context, repo *git.Repo, target, base string) (string, error) {
	if target == "" || target == base {
		return target, nil
	}
	done, err := doneWork(ctx, repo, base)
	if err == nil {
		done, err = absentFrom(ctx, repo, target, slices.DeleteFunc(done, func(edit git.Edit) bool { return isOwners(edit.Path) }))
	}
	if err != nil || len(done) == 0 {
		return target, err
	}
	return repo.WriteTree(ctx, target, git.Outcome(done))
}

// Apply returns the tree of a commit with the change from base to head merged in.
func Apply(ctx context.Context, repo *git.Repo, onto git.Commit, base, head string) (tree string, conflicts []string, err error) {
	ours := onto.ID
	if ours != base { // git before 2.40 cannot be told which base to merge from, so this is made a sibling of the change
		if ours, err = repo.WriteCommit(ctx, onto.Tree, "The branch at a merge", time.Time{}, base); err != nil {
			return "", nil, err
		}
	}
	return repo.Merge(ctx, ours, head)
}
