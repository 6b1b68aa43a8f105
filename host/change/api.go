package change

import (
	"context"
	"errors"
	"io"

	"github.com/sluice/sluice/host/git"
	"github.com/sluice/sluice/sdk/abi"
)

// Begin records a task's start.
func Begin(ctx context.Context, repo *git.Repo) (Start, error) { return Start{}, errors.ErrUnsupported }

// Freeze commits a task's change under refs/sluice/changes/.
func Freeze(ctx context.Context, repo *git.Repo, req Request) (*Frozen, error) {
	return nil, errors.ErrUnsupported
}

// Reader reads the difference between two commits.
type Reader struct{}

// Open compares two commits.
func Open(ctx context.Context, repo *git.Repo, base, head string) (*Reader, error) {
	return nil, errors.ErrUnsupported
}

// Files returns a copy of the list of changed files, sorted by path.
func (r *Reader) Files() []abi.File { return nil }

// Patch returns a file's hunks: none for a binary or unchanged file.
func (r *Reader) Patch(ctx context.Context, path string) ([]byte, error) {
	return nil, errors.ErrUnsupported
}

// Read returns a file's content and object id.
func (r *Reader) Read(ctx context.Context, side abi.Side, path string) (content []byte, id string, err error) {
	return nil, "", errors.ErrUnsupported
}

// List returns all files of one side, sorted.
func (r *Reader) List(ctx context.Context, side abi.Side) ([]string, error) {
	return nil, errors.ErrUnsupported
}

// WriteDiff writes the whole change as git would.
func (r *Reader) WriteDiff(ctx context.Context, w io.Writer) error { return errors.ErrUnsupported }

// Close ends the reader's git process.
func (r *Reader) Close() error { return nil }

// Commits returns the commits in head and not in base, oldest first.
func Commits(ctx context.Context, repo *git.Repo, base, head string) ([]abi.Commit, error) {
	return nil, errors.ErrUnsupported
}

// Differing returns the submitted files that now differ in a worktree, except those that match ignore.
func Differing(ctx context.Context, worktree *git.Repo, base, head string, ignore []string) ([]string, error) {
	return nil, errors.ErrUnsupported
}

// Lacking returns the tasks whose work the worktree lacks.
func Lacking(ctx context.Context, repo *git.Repo, submissions []Submission) ([]string, error) {
	return nil, errors.ErrUnsupported
}

// Land commits a change on a branch.
func Land(ctx context.Context, repo *git.Repo, base, head, branch, message string) (commit string, err error) {
	return "", errors.ErrUnsupported
}

// Bundle writes every frozen change to a file.
func Bundle(ctx context.Context, repo *git.Repo, file string) error { return errors.ErrUnsupported }

// Unbundle restores the frozen changes that Bundle wrote.
func Unbundle(ctx context.Context, repo *git.Repo, file string) error { return errors.ErrUnsupported }
