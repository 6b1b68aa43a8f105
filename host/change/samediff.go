package change

import (
	"bytes"
	"context"
	"errors"
	"slices"

	"github.com/sluice/sluice/host/fault"
	"github.com/sluice/sluice/host/git"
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
	if !slices.EqualFunc(ours, theirs, func(x, y git.Edit) bool {
		return x.Path == y.Path && sameStep(x.Old.Mode, x.New.Mode, y.Old.Mode, y.New.Mode)
	}) {
		return false, nil
	}
	blobs := repo.Blobs()
	defer blobs.Close()
	for i, x := range ours {
		y := theirs[i]
		if sameStep(x.Old.ID, x.New.ID, y.Old.ID, y.New.ID) {
			continue
		}
		if !x.Old.Regular() || !x.New.Regular() || !y.Old.Regular() || !y.New.Regular() {
			return false, nil
		}
		if same, err := sameLines(ctx, repo, blobs, x.Path, a, b); !same {
			return false, err
		}
	}
	return true, nil
}

// sameStep reports whether two edits both leave a value alone, or both change it alike.
func sameStep(oldA, newA, oldB, newB string) bool {
	return oldA == newA && oldB == newB || oldA == oldB && newA == newB
}

// sameLines reports whether each span's edit of a file, carried to the other's
// start, gives the other's end. One way alone would take a part for the whole.
func sameLines(ctx context.Context, repo *git.Repo, blobs *git.Blobs, path string, a, b git.Span) (bool, error) {
	text := map[string][]byte{}
	for _, commit := range []string{a.From, a.To, b.From, b.To} {
		var err error
		if text[commit], _, err = blobs.Read(ctx, commit, path); errors.Is(err, fault.TooLarge) {
			return false, nil
		} else if err != nil {
			return false, err
		}
	}
	for _, way := range [][2]git.Span{{a, b}, {b, a}} {
		edit, other := way[0], way[1]
		carried, clean, err := repo.MergeText(ctx, text[other.From], text[edit.From], text[edit.To])
		if !clean || !bytes.Equal(carried, text[other.To]) {
			return false, err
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
