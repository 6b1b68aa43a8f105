package change

import (
	"bytes"
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/sys/git"
	"github.com/sluice/sluice/sdk/abi"
)

// checkName refuses a name that gates would be given in a garbled form.
func checkName(path string) error {
	if !utf8.ValidString(path) {
		return fault.Invalid.New("the file name %q is not UTF-8", path).WithHint("Rename the file, or leave it out of the change.")
	}
	return nil
}

// Reader reads the difference between two commits, and the files of both. What
// it says depends on their files alone. It is safe for concurrent use, and must be closed.
type Reader struct {
	repo       *git.Repo
	base, head string
	diff       *git.Diff // with its files sorted by path
	target     *target   // nil without [Reader.Against]
	tips       []string  // of the history

	mu      sync.Mutex
	lists   map[string][]string // by commit
	history []abi.Revision      // nil until it is read
}

// Open compares any two commits. A base of "" has no files. It fails with
// [fault.TooLarge] past [git.MaxDiffFiles] or [git.MaxDiffBytes].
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
	diff, err := repo.Diff(ctx, git.Span{From: base, To: head})
	if err != nil {
		return nil, err
	}
	if err := checkFiles(diff.Files); err != nil {
		diff.Close()
		return nil, err
	}
	slices.SortFunc(diff.Files, func(a, b git.FileDiff) int { return strings.Compare(a.Path, b.Path) })
	return &Reader{repo: repo, base: base, head: head, diff: diff, lists: map[string][]string{}}, nil
}

func checkFiles(files []git.FileDiff) error {
	for _, file := range files {
		if err := errors.Join(checkName(file.Path), checkName(file.OldPath)); err != nil {
			return err
		}
	}
	return git.CheckFileCount(len(files))
}

// Files returns the changed files, sorted by path. The caller may alter them.
func (r *Reader) Files() []abi.File {
	files := make([]abi.File, len(r.diff.Files))
	for i, diff := range r.diff.Files {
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

// file returns the difference in a file, which is empty if the change leaves it alone.
func (r *Reader) file(path string) *git.FileDiff {
	i, found := slices.BinarySearchFunc(r.diff.Files, path, func(diff git.FileDiff, path string) int { return strings.Compare(diff.Path, path) })
	if !found {
		return &git.FileDiff{}
	}
	return &r.diff.Files[i]
}

// OpenPatch opens a file's hunks from the first "@@", with three lines of context,
// and copies what is read to seen. A binary or unchanged file has none.
func (r *Reader) OpenPatch(ctx context.Context, path string, seen io.Writer) io.ReadCloser {
	hunks := r.diff.Hunks(ctx, r.file(path))
	return readCloser{io.TeeReader(hunks, seen), hunks}
}

type readCloser struct {
	io.Reader
	io.Closer
}

// Decoded reports whether a file's patch shows UTF-16 as UTF-8.
func (r *Reader) Decoded(path string) bool { return r.file(path).Decoded }

// The most bytes of hunks that are held in memory to be shown. Gates read them all.
const (
	maxShownPatch = 32 << 20
	maxShownDiff  = 128 << 20
)

// Patch returns a file's hunks to be shown, or the lines of them that fit in 32 MiB.
func (r *Reader) Patch(ctx context.Context, path string) ([]byte, error) {
	hunks := r.diff.Hunks(ctx, r.file(path))
	defer hunks.Close()
	patch, err := io.ReadAll(io.LimitReader(hunks, maxShownPatch))
	return patch[:bytes.LastIndexByte(patch, '\n')+1], errors.Join(err, ctx.Err())
}

// Read returns a file's content and object id. It fails as [git.Blobs.Read] does.
func (r *Reader) Read(ctx context.Context, side abi.Side, path string) (content []byte, id string, err error) {
	commit, err := r.source(ctx, side, path)
	if err != nil {
		return nil, "", err
	}
	return r.diff.Blobs.Read(ctx, commit, path)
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
// as they are, control characters included. Hunks past 32 MiB in a file, or 128 MiB
// in all, give way to a line that counts them.
func (r *Reader) WriteDiff(ctx context.Context, w io.Writer) error {
	room := maxShownDiff
	for i := range r.diff.Files {
		written, err := r.diff.Format(ctx, w, &r.diff.Files[i], min(room, maxShownPatch))
		if err != nil {
			return err
		}
		room -= written
	}
	return nil
}

// Close ends the reader's git process, and frees its patches.
func (r *Reader) Close() error {
	r.diff.Close()
	return nil
}

// Commits lists those that lead to head and to none of the bases, oldest first.
func Commits(ctx context.Context, repo *git.Repo, head string, bases ...string) ([]abi.Commit, error) {
	commits, err := repo.Log(ctx, head, bases...)
	return Describe(commits), err
}

// Describe returns commits as gates see them.
func Describe(commits []git.Commit) []abi.Commit {
	described := make([]abi.Commit, len(commits))
	for i, commit := range commits {
		described[i] = abi.Commit{ID: commit.ID, Author: commit.Author, Committer: commit.Committer, Message: commit.Message, Merge: len(commit.Parents) > 1}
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
