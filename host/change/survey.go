package change

import (
	"context"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/sluice/sluice/host/fault"
	"github.com/sluice/sluice/host/git"
)

// survey is what git knows of a worktree at a submission.
type survey struct {
	repo   *git.Repo
	req    Request
	start  past
	own    patterns
	leases leases

	status *git.Status
	index  *git.Index
	// origin is the commit that the work is measured from, or "" if none is.
	origin string
	// fromTarget leads from the start to the origin, and committed on to HEAD.
	fromTarget, committed []git.Edit
	// commits lead from the origin to HEAD, and edits has what each did.
	commits []git.Commit
	edits   map[string][]git.Edit
	// landings has the edits of those commits that landed other tasks.
	landings map[string][]git.Edit
	steps    map[string]steps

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
	s := &survey{repo: repo, req: req, start: req.Start.past(), own: parsePatterns(req.Own...), leases: parseLeases(req)}
	var neighbours []string
	for _, other := range req.Accepted {
		if other.SameWorktree {
			neighbours = append(neighbours, other.Head)
		}
	}
	var submitted map[string][]git.Edit
	var group errgroup.Group
	group.Go(func() (err error) { s.index, err = repo.Index(ctx); return })
	group.Go(func() (err error) { submitted, err = repo.CommitEdits(ctx, neighbours); return })
	group.Go(func() (err error) {
		if s.status, err = repo.Status(ctx, true); err != nil {
			return err
		}
		return s.explainLostStart(ctx, s.readHistory(ctx))
	})
	if err := group.Wait(); err != nil {
		return nil, err
	}
	s.steps = gatherSteps(req.Accepted, s.start, submitted, s.landings)
	s.addOverlooked()
	return s, s.readFiles(ctx)
}

// readHistory finds the origin and what has been committed since.
func (s *survey) readHistory(ctx context.Context) (err error) {
	var taken string
	if s.origin, taken, err = findOrigin(ctx, s.repo, s.req, s.status); err != nil {
		return err
	}
	var group errgroup.Group
	group.Go(func() (err error) {
		s.fromTarget, err = s.repo.Edits(ctx, git.Span{From: s.start.Commit, To: s.origin})
		return
	})
	group.Go(func() (err error) {
		s.committed, err = s.repo.Edits(ctx, git.Span{From: s.origin, To: s.status.Head})
		return
	})
	group.Go(func() (err error) {
		if s.commits, err = s.repo.Log(ctx, s.status.Head, s.start.Commit, taken); err == nil {
			s.edits, err = s.repo.CommitEdits(ctx, commitIDs(s.commits))
		}
		return err
	})
	err = group.Wait()

	landed := map[string]bool{}
	for _, other := range s.req.Accepted {
		landed[other.Landed] = true
	}
	s.landings = map[string][]git.Edit{}
	for _, commit := range s.commits {
		// Land returns someone else's commit if the content was already there.
		if commit.Ours && landed[commit.ID] {
			s.landings[commit.ID] = s.edits[commit.ID]
		}
	}
	return err
}

// explainLostStart replaces an error that is due to a missing start commit.
func (s *survey) explainLostStart(ctx context.Context, cause error) error {
	if cause == nil || s.start.Commit == "" {
		return cause
	}
	if found, err := s.repo.Resolve(ctx, s.start.Commit); err != nil || found != "" {
		return cause
	}
	return fault.NotFound.New("task %s started at commit %s, which this repository lacks", s.req.Task, s.start.Commit).
		WithHint("Fetch that commit, or cancel the task and create it again.")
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
		case err != nil && !sparse && s.own.match(path):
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
	committed := git.Entries{}
	for _, edit := range s.committed {
		committed[edit.Path] = edit.New
	}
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
		f.untouched = f.state != 0 && f.state != git.NestedRepository && !s.own.match(path) && s.start.untouched(ctx, s.repo, path, f.state)
		if f.state == git.Present {
			if f.unread = f.untouched && s.steps[path] == nil; !f.unread {
				toStore = append(toStore, path)
			}
		}
	}
	if err := checkCount(len(toStore)); err != nil {
		return err
	}

	var origin, stored git.Entries
	var group errgroup.Group
	group.Go(func() (err error) { origin, err = s.repo.Lookup(ctx, s.origin, paths); return })
	group.Go(func() (err error) { stored, err = s.repo.Store(ctx, s.index, toStore); return })
	if err := group.Wait(); err != nil {
		return s.explainLostStart(ctx, err)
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
