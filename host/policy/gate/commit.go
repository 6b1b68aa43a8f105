package gate

import (
	"context"
	"slices"

	"github.com/sluice/sluice/host/policy/change"
	"github.com/sluice/sluice/runtime"
	"github.com/sluice/sluice/sdk/abi"
)

// openCommit returns the difference that one of the change's commits made. Only the latest
// is kept open, since a gate reads them in turn.
func (h *host) openCommit(ctx context.Context, id string) (*change.Reader, error) {
	if h.commit != nil && h.commitID == id {
		return h.commit, nil
	}
	if !slices.ContainsFunc(h.subject.Input.Change.Commits, func(c abi.Commit) bool { return c.ID == id }) {
		return nil, runtime.Refuse(abi.CodeNotFound, "the change has no commit %.64q", id)
	}
	h.close()
	var err error
	h.commit, err = h.subject.Content.OpenCommit(ctx, id)
	h.commitID = id
	return h.commit, err
}

func (h *host) readCommit(ctx context.Context, params abi.CommitParams, scope runtime.Scope) (abi.FileList, error) {
	commit, err := h.openCommit(ctx, params.Commit)
	if err != nil {
		return abi.FileList{}, err
	}
	return served(ctx, "commit "+params.Commit, commit.Files(), scope), nil
}

// served returns those of some files that are granted, and counts them as read under a name. It alters the list.
func served(ctx context.Context, name string, files []abi.File, scope runtime.Scope) abi.FileList {
	files = slices.DeleteFunc(files, func(file abi.File) bool { return !scope.Allows(file.Path) })
	size := len(name)
	for _, file := range files {
		size += len(file.Path) + len(file.OldPath) + len(file.ID) + len(file.OldID)
	}
	runtime.Served(ctx, name, int64(size))
	return abi.FileList{Files: orEmpty(files)}
}

// close ends whatever the gate's requests have left open.
func (h *host) close() {
	h.cursor.Close()
	if h.commit != nil {
		_ = h.commit.Close() // it only reads
		h.commit = nil
	}
}
