package change

import (
	"context"
	"errors"
	"slices"

	"github.com/sluice/sluice/host/sys/git"
)

// SameDiff reports whether two spans make exactly the same edits, as when one is a
// clean rebase of the other. Unlike git's patch ids it heeds whitespace, modes,
// binary content and where in a file the lines are. It is false if the repository
// lacks one of the commits, and it writes nothing.
func SameDiff(ctx context.Context, repo *git.Repo, a, b git.Span) (bool, error) {
	if a == b {
		return true, nil
	}
	ours, oursErr := repo.Edits(ctx, a)
	theirs, theirsErr := repo.Edits(ctx, b)
	if err := errors.Join(oursErr, theirsErr); err != nil {
		return false, unlessLacking(ctx, repo, err, a.From, a.To, b.From, b.To)
	}
	if !slices.EqualFunc(ours, theirs, func(x, y git.Edit) bool { return x.Path == y.Path }) {
		return false, nil
	}
	// Each edit, carried to the other's start, must give the other's end. One way alone
	// would take a part for the whole.
	for i := range ours {
		for _, way := range [][2]git.Edit{{ours[i], theirs[i]}, {theirs[i], ours[i]}} {
			edit, other := way[0], way[1]
			if same, err := repo.MergesTo(ctx, other.Old, edit.Old, edit.New, other.New); !same {
				return false, err
			}
		}
	}
	return true, nil
}

// unlessLacking returns err, or nil if the repository lacks one of the commits.
func unlessLacking(ctx context.Context, repo *git.Repo, err error, commits ...string) error {
	for _, commit := range commits {
		if id, resolveErr := repo.Resolve(ctx, commit); commit != "" && id == "" && resolveErr == nil {
			return nil
		}
	}
	return err
}

// Brought returns the span of what a commit would bring to a target, and whether
// the repository has the history to tell.
func Brought(ctx context.Context, repo *git.Repo, target, commit string) (span git.Span, known bool, err error) {
	if target == "" {
		return git.Span{To: commit}, true, nil
	}
	base, err := repo.MergeBase(ctx, target, commit)
	if err != nil {
		return span, false, unlessLacking(ctx, repo, err, commit)
	}
	return git.Span{From: base, To: commit}, base != "", nil
}
