package change

import (
	"context"
	"io"
	"slices"
	"strings"

	"github.com/sluice/sluice/host/sys/git"
	"github.com/sluice/sluice/sdk/abi"
	"github.com/sluice/sluice/sdk/abi/text"
)

// revisionFiles is the most added files in one [abi.Revision], and again replaced ones.
const revisionFiles = 1000

// WithHistory says that these commits travel with the change. The reader then
// also serves the history that they reach and its base does not. Call it before
// the first read. It returns r.
func (r *Reader) WithHistory(commits []abi.Commit) *Reader {
	r.tips = nil
	for _, commit := range commits {
		r.tips = append(r.tips, commit.ID)
	}
	return r
}

// History returns what [Reader.WithHistory] made part of the change. The caller
// must not alter it.
func (r *Reader) History(ctx context.Context) ([]abi.Revision, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.history != nil {
		return r.history, nil
	}
	revisions, err := r.repo.Revisions(ctx, r.tips, r.base)
	if err != nil {
		return nil, err
	}
	r.history = []abi.Revision{}
	own := map[git.FileVersion]bool{} // what the history itself has added
	for _, revision := range revisions {
		replaced := versions(slices.DeleteFunc(revision.Replaced, func(v git.FileVersion) bool { return own[v] }))
		for _, version := range revision.Added {
			own[version] = true
		}
		commit := abi.Commit{ID: revision.ID, Author: revision.Author, Message: revision.Message, Merge: revision.Merge}
		for added, first := versions(revision.Added), true; first || len(added)+len(replaced) > 0; first = false {
			r.history = append(r.history, abi.Revision{Commit: commit, Added: take(&added), Replaced: take(&replaced)})
		}
	}
	return r.history, nil
}

// versions mends names that are not UTF-8: a later commit cannot rename them.
func versions(files []git.FileVersion) (described []abi.FileVersion) {
	for _, file := range files {
		described = append(described, abi.FileVersion{Path: strings.ToValidUTF8(file.Path, "\ufffd"), ID: file.ID})
	}
	return described
}

// take removes as many files from a list as fit in a revision.
func take(files *[]abi.FileVersion) (first []abi.FileVersion) {
	n := min(len(*files), revisionFiles)
	first, *files = (*files)[:n:n], (*files)[n:]
	return first
}

// Scan opens a blob of any size in a form. It tells seen of the bytes that it goes
// through, which may be many more than it gives.
func (r *Reader) Scan(ctx context.Context, id string, form abi.Form, seen io.Writer) (io.ReadCloser, error) {
	var blob io.ReadCloser
	var err error
	convert := text.Decode
	if form == abi.AsStrings {
		blob, err = r.diff.Blobs.OpenPushed(ctx, id)
		convert = text.Strings
	} else {
		blob, _, err = r.diff.Blobs.Open(ctx, id)
	}
	if err != nil {
		return nil, err
	}
	return readCloser{convert(io.TeeReader(blob, seen)), blob}, nil
}
