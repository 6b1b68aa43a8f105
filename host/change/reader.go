package change

import (
	"bytes"
	"context"
	"io"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/sluice/sluice/host/fault"
	"github.com/sluice/sluice/host/git"
	"github.com/sluice/sluice/sdk/abi"
)

// MaxFiles is the most files that a change can have.
const MaxFiles = 100_000

func checkCount(files int) error {
	if files > MaxFiles {
		return fault.TooLarge.New("the change has %d files, and the limit is %d", files, MaxFiles).
			WithHint("Split the change, or add generated files to .gitignore.")
	}
	return nil
}

// checkName refuses a name that gates would be given in a garbled form.
func checkName(path string) error {
	if !utf8.ValidString(path) {
		return fault.Invalid.New("the file name %q is not UTF-8", path).WithHint("Rename the file, or leave it out of the change.")
	}
	return nil
}

// Reader reads the difference between two commits, and the files of both. What
// it says depends on their content alone. It is safe for concurrent use.
type Reader struct {
	repo       *git.Repo
	base, head string
	diffs      []git.FileDiff // sorted by path
	blobs      *git.Blobs
	target     *target  // nil without [Reader.Against]
	tips       []string // of the history

	mu    sync.Mutex
	lists map[string][]string // by commit
}

// Open compares any two commits. A base of "" has no files. It fails with
// [fault.TooLarge] past [MaxFiles] or [git.MaxDiffBytes].
func Open(ctx context.Context, repo *git.Repo, base, head string) (*Reader, error) {
	var err error
	if base != "" {
		if base, err = repo.Pin(ctx, base); err != nil {
			return nil, err
		}
	}
	if head, err = repo.Pin(ctx, head); err != nil {
		return nil, err
	}
	diffs, err := repo.Diff(ctx, git.Span{From: base, To: head})
	if err != nil {
		return nil, err
	}
	if err := checkCount(len(diffs)); err != nil {
		return nil, err
	}
	for _, diff := range diffs {
		for _, path := range []string{diff.Path, diff.OldPath} {
			if err := checkName(path); err != nil {
				return nil, err
			}
		}
	}
	slices.SortFunc(diffs, func(a, b git.FileDiff) int { return strings.Compare(a.Path, b.Path) })
	return &Reader{repo: repo, base: base, head: head, diffs: diffs, blobs: repo.Blobs(), lists: map[string][]string{}}, nil
}

// Files returns the changed files, sorted by path. The caller may alter them.
func (r *Reader) Files() []abi.File {
	files := make([]abi.File, len(r.diffs))
	for i, diff := range r.diffs {
		status := abi.Modified
		switch {
		case diff.OldPath != "":
			status = abi.Renamed
		case !diff.Old.Exists():
			status = abi.Added
		case !diff.New.Exists():
			status = abi.Deleted
		}
		files[i] = abi.File{
			Path: diff.Path, OldPath: diff.OldPath, Status: status,
			Mode: diff.New.Mode, OldMode: diff.Old.Mode, ID: diff.New.ID, OldID: diff.Old.ID,
			Additions: diff.Additions, Deletions: diff.Deletions, Binary: diff.Binary,
		}
	}
	return files
}

// Patch returns a file's hunks from the first "@@", with three lines of context.
// A binary or unchanged file has none. The caller must not alter them.
func (r *Reader) Patch(ctx context.Context, path string) ([]byte, error) {
	i, found := slices.BinarySearchFunc(r.diffs, path, func(diff git.FileDiff, path string) int { return strings.Compare(diff.Path, path) })
	if !found || r.diffs[i].Binary {
		return nil, ctx.Err()
	}
	var patch []byte
	for _, section := range r.diffs[i].Sections {
		if header := bytes.Index(section, []byte("\n@@ ")); header >= 0 && patch == nil {
			patch = section[header+1:]
		} else if header >= 0 {
			patch = slices.Concat(patch, section[header+1:])
		}
	}
	return patch, ctx.Err()
}

// Read returns a file's content and object id. It fails as [git.Blobs.Read] does.
func (r *Reader) Read(ctx context.Context, side abi.Side, path string) (content []byte, id string, err error) {
	commit, err := r.source(ctx, side, path)
	if err != nil {
		return nil, "", err
	}
	return r.blobs.Read(ctx, commit, path)
}

// list returns the sorted paths of a commit. The caller must not alter them.
func (r *Reader) list(ctx context.Context, commit string) ([]string, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if _, ok := r.lists[commit]; !ok {
		files, err := r.repo.List(ctx, commit)
		if err != nil {
			return nil, err
		}
		r.lists[commit] = files.Paths()
	}
	return r.lists[commit], nil
}

func (r *Reader) commit(side abi.Side) string {
	if side == abi.Base {
		return r.base
	}
	return r.head
}

// WriteDiff writes the whole change in git's format. It holds the files' bytes
// as they are, control characters included.
func (r *Reader) WriteDiff(ctx context.Context, w io.Writer) error {
	for _, diff := range r.diffs {
		if err := ctx.Err(); err != nil {
			return err
		}
		for _, section := range diff.Sections {
			if _, err := w.Write(section); err != nil {
				return err
			}
		}
	}
	return nil
}

// Close ends the reader's git process.
func (r *Reader) Close() error {
	r.blobs.Close()
	return nil
}

// Commits lists those that lead to head and to none of the bases, oldest first.
func Commits(ctx context.Context, repo *git.Repo, head string, bases ...string) ([]abi.Commit, error) {
	commits, err := repo.Log(ctx, head, bases...)
	return describe(commits), err
}

func describe(commits []git.Commit) []abi.Commit {
	described := make([]abi.Commit, len(commits))
	for i, commit := range commits {
		described[i] = abi.Commit{ID: commit.ID, Author: commit.Author, Message: commit.Message, Merge: len(commit.Parents) > 1}
	}
	return described
}

func commitIDs(commits []git.Commit) []string {
	ids := make([]string, len(commits))
	for i, commit := range commits {
		ids[i] = commit.ID
	}
	return ids
}
