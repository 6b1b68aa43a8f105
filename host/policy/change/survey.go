package change

import (
	"context"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/sys/git"
	"github.com/sluice/sluice/sdk/abi"
)

// survey is what git knows of a worktree at a submission.
type survey struct {
	repo   *git.Repo
	req    Request
	start  past
	own    *abi.PatternSet
	leases leases

	status *git.Status
	index  *git.Index
	author string
	history
	steps map[string]steps

	// files may differ from the origin. They are sorted by path.
	files []*file
}

// file is one path in the origin, in HEAD and now.
type file struct {
	path              string
	origin, head, now git.Entry
	state             git.FileState
	lease             Lease
	// untouched is true if it is uncommitted, not the task's own, and as it was
	// at the start.
	untouched bool
	// unread is true if now is unknown, since nothing depends on it.
	unread bool
}

func newSurvey(ctx context.Context, repo *git.Repo, req Request) (*survey, error) {
	s := &survey{repo: repo, req: req, start: req.Start.past(), own: abi.NewPatternSet(req.Own...), leases: parseLeases(req.Leases, req.Shared)}
	var submitted map[string][]git.Edit
	var group errgroup.Group
	group.Go(func() (err error) { s.index, err = repo.Index(ctx); return })
	group.Go(func() error { s.author = repo.User(ctx); return nil })
	group.Go(func() (err error) { submitted, err = repo.CommitEdits(ctx, neighbours(req.Accepted)); return })
	group.Go(func() (err error) {
		if s.status, err = repo.Status(ctx, true); err != nil {
			return err
		}
		s.history, err = readHistory(ctx, repo, req, s.status)
		return err
	})
	if err := group.Wait(); err != nil {
		return nil, err
	}
	s.steps = gatherSteps(req.Accepted, s.start, submitted, s.history)
	s.addOverlooked()
	return s, s.readFiles(ctx)
}

// addOverlooked adds to the status the files that git does not look at.
func (s *survey) addOverlooked() {
	for path, sparse := range s.index.Unwatched {
		if s.status.Files[path] != 0 {
			continue
		}
		switch _, err := s.repo.Lstat(path); {
		case err == nil && !s.start.predates(s.repo.Path(path)):
			s.status.Files[path] = git.Present
		case err != nil && !sparse && s.own.Match(path):
			s.status.Files[path] = git.Deleted
		}
	}
	// Work that is done may have left the status because the task undid it, or
	// because it is now ignored.
	for path, steps := range s.steps {
		if s.status.Files[path] != 0 || !slices.ContainsFunc(steps, func(s step) bool { return s.done && s.seen }) {
			continue
		}
		s.status.Files[path] = 0
		if _, err := s.repo.Lstat(path); err == nil && !s.index.Files[path].Exists() && steps[len(steps)-1].new.Exists() {
			s.status.Files[path] = git.Present
		}
	}
}

// readFiles finds the versions of each file, and stores those on disk that the
// frozen commits may need.
func (s *survey) readFiles(ctx context.Context) error {
	committed := git.Outcome(s.committed)
	paths := slices.AppendSeq(committed.Paths(), maps.Keys(s.status.Files))
	slices.Sort(paths)
	paths = slices.Compact(paths)

	var toStore []string
	for _, path := range paths {
		f := &file{path: path, state: s.status.Files[path], lease: s.leases.covering(path)}
		s.files = append(s.files, f)
		if f.lease.accounts() {
			f.unread = f.state == git.Present || f.state == git.DirtySubmodule
			continue
		}
		if f.state == git.DirtySubmodule {
			return fault.DirtySubmodule.New("submodule %q has work that is not committed", path).
				WithHint("Commit or discard the changes and untracked files inside it, then submit again.")
		}
		f.untouched = f.state != 0 && f.state != git.NestedRepository && !s.own.Match(path) && s.start.untouched(ctx, s.repo, path, f.state)
		if f.state == git.Present {
			if f.unread = f.untouched && s.steps[path] == nil; !f.unread {
				toStore = append(toStore, path)
			}
		}
	}
	if err := git.CheckFileCount(len(toStore)); err != nil {
		return err
	}

	var origin, stored git.Entries
	var group errgroup.Group
	group.Go(func() (err error) { origin, err = s.repo.Lookup(ctx, s.origin, paths); return })
	group.Go(func() (err error) { stored, err = s.repo.Store(ctx, s.index, toStore); return })
	if err := group.Wait(); err != nil {
		return err
	}
	for _, f := range s.files {
		f.origin, f.head, f.now = origin[f.path], origin[f.path], stored[f.path]
		if entry, ok := committed[f.path]; ok {
			f.head = entry
		}
		if f.state == 0 {
			f.now = f.head
		}
	}
	return nil
}
