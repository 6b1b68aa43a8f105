package policy

import (
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/sluice/sluice/host/plugin"
	"github.com/sluice/sluice/host/sys/git"
	"github.com/sluice/sluice/host/sys/jsonc"
	"github.com/sluice/sluice/store"
)

// ProjectOf knows a store for a repository's own by its commits or, before any work has begun,
// by its policy, in a clone that has used such a store. A project that is new to Sluice has neither.
func ProjectOf(repo *git.Repo) store.Project {
	return func(ctx context.Context, traces store.Traces) (store.Kinship, error) {
		source, err := plugin.Worktree(repo).Read(ctx, Path)
		hasPolicy := err == nil
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return store.Doubtful, err
		}
		samePolicy := hasPolicy && slices.ContainsFunc(traces.Policies, func(kept []byte) bool { return jsonc.Text(kept) == jsonc.Text(source) })
		var known string
		for i := 0; known == "" && i < len(traces.Commits); i++ {
			if known, err = repo.Resolve(ctx, traces.Commits[i]); err != nil {
				return store.Doubtful, err
			}
		}
		switch unworked := len(traces.Commits) == 0; {
		case known != "" && hasPolicy, unworked && samePolicy && repo.Identified():
			return store.Own, nil
		case known != "", samePolicy, unworked && hasPolicy:
			return store.Doubtful, nil
		}
		return store.Foreign, nil
	}
}
