package change

import (
	"context"
	"path"
	"slices"
	"sync"

	"github.com/sluice/sluice/sdk/abi"
)

// target is the tip of the branch that a change is bound for.
type target struct {
	commit  string
	touched map[string]bool

	mu sync.Mutex
	// newOwners are the touched CODEOWNERS files whose base side is the target's.
	newOwners map[string]bool
}

// Against makes the reader show the files that the change leaves alone as the
// commit with this full id has them. Else a branch could escape a newer rule by
// starting from an old commit. The base's side of a CODEOWNERS file comes from
// there too, unless it is the change's own new version, as it is when the author
// committed straight on the target. Call it before the first read; "" does nothing.
func (r *Reader) Against(commit string) {
	if commit == "" || commit == r.base {
		return
	}
	r.target = &target{commit: commit, touched: map[string]bool{}}
	for _, diff := range r.diff.Files {
		r.target.touched[diff.Path] = true
		if diff.OldPath != "" {
			r.target.touched[diff.OldPath] = true
		}
	}
}

// source returns the commit that one side of a file is read from.
func (r *Reader) source(ctx context.Context, side abi.Side, name string) (string, error) {
	switch {
	case r.target == nil:
	case !r.target.touched[name]:
		return r.target.commit, nil
	case side == abi.Base && isOwners(name):
		if newOwners, err := r.newOwners(ctx); err != nil || newOwners[name] {
			return r.target.commit, err
		}
	}
	return r.commit(side), nil
}

func isOwners(name string) bool { return path.Base(name) == "CODEOWNERS" }

func (r *Reader) newOwners(ctx context.Context) (map[string]bool, error) {
	t := r.target
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.newOwners != nil {
		return t.newOwners, nil
	}
	var names []string
	for name := range t.touched {
		if isOwners(name) {
			names = append(names, name)
		}
	}
	theirs, err := r.repo.Lookup(ctx, t.commit, names)
	if err != nil {
		return nil, err
	}
	ours, err := r.repo.Lookup(ctx, r.head, names)
	if err != nil {
		return nil, err
	}
	t.newOwners = map[string]bool{}
	for _, name := range names {
		t.newOwners[name] = theirs[name].ID != ours[name].ID
	}
	return t.newOwners, nil
}

// List returns the paths of one side, sorted. The caller may alter them.
func (r *Reader) List(ctx context.Context, side abi.Side) ([]string, error) {
	commits := []string{r.commit(side)}
	if r.target != nil && r.target.commit != commits[0] {
		commits = append(commits, r.target.commit)
	}
	var paths []string
	for _, commit := range commits {
		names, err := r.list(ctx, commit)
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			if source, err := r.source(ctx, side, name); err != nil {
				return nil, err
			} else if source == commit {
				paths = append(paths, name)
			}
		}
	}
	slices.Sort(paths)
	return paths, nil
}
