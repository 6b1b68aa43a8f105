package change

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/sluice/sluice/host/sys/git"
)

// history is what has been committed in a worktree since a task's origin.
type history struct {
	// origin is the commit that the work is measured from, or "" if none is.
	origin string
	// fromTarget leads from the start to the origin, and committed on to HEAD.
	fromTarget, committed []git.Edit
	// commits lead from the origin to HEAD, and edits has what each did.
	commits []git.Commit
	edits   map[string][]git.Edit
	// landings has, by task, the edits of the landings among them, and landed their commits.
	landings map[string][]git.Edit
	landed   map[string]bool
	// stacked has, by task, the edits of done work that the commits hold whole, as a branch
	// does that goes on from another task's.
	stacked map[string][]git.Edit
}

func readHistory(ctx context.Context, repo *git.Repo, req Request, status *git.Status) (h history, err error) {
	if h.origin, err = findOrigin(ctx, repo, req, status); err != nil {
		return h, err
	}
	var group errgroup.Group
	group.Go(func() (err error) { h.fromTarget, err = takenFromTarget(ctx, repo, req.Start.Commit, h.origin); return })
	group.Go(func() (err error) {
		h.committed, err = repo.Edits(ctx, git.Span{From: h.origin, To: status.Head})
		return
	})
	group.Go(func() (err error) {
		if h.commits, err = repo.Log(ctx, status.Head, h.origin); err == nil {
			h.edits, err = repo.CommitEdits(ctx, commitIDs(h.commits))
		}
		return err
	})
	if err := group.Wait(); err != nil || len(h.commits) == 0 {
		return h, err
	}
	if err := h.findLandings(ctx, repo, req.Accepted); err != nil {
		return h, err
	}
	return h, h.findStacked(ctx, repo, req)
}

func (h *history) findLandings(ctx context.Context, repo *git.Repo, accepted []Submission) (err error) {
	byID := map[string]git.Commit{}
	for _, commit := range h.commits {
		byID[commit.ID] = commit
	}
	h.landings, h.landed = map[string][]git.Edit{}, map[string]bool{}
	for _, other := range accepted {
		last, found := byID[other.Landed]
		if !found || other.LandedCommits == 0 {
			continue
		}
		before := last.ID
		for n := 0; n < other.LandedCommits && byID[before].ID != ""; n++ {
			h.landed[before], before = true, byID[before].Parent()
		}
		if other.LandedCommits == 1 && len(last.Parents) < 2 {
			h.landings[other.Task] = h.edits[last.ID]
		} else if h.landings[other.Task], err = repo.Edits(ctx, git.Span{From: before, To: last.ID}); err != nil {
			return err
		}
	}
	return nil
}

func (h *history) findStacked(ctx context.Context, repo *git.Repo, req Request) error {
	done := slices.DeleteFunc(slices.Clone(req.Accepted), func(other Submission) bool { return !other.Done || h.landings[other.Task] != nil })
	if req.Remote != "" && len(done) > 0 { // a partial clone would go looking for each that it lacks
		here, err := repo.RefTips(ctx, changeRefs)
		if err != nil {
			return err
		}
		done = slices.DeleteFunc(done, func(other Submission) bool { return here[changeRefs+other.Head] == "" })
	}
	submitted, err := repo.CommitEdits(ctx, headsOf(done))
	if err != nil {
		return err
	}
	held := versionsIn(h.edits)
	for _, edit := range h.committed {
		held[version{edit.Path, edit.New}] = true
	}
	h.stacked = map[string][]git.Edit{}
	for _, other := range done {
		edits := submitted[other.Head]
		if len(edits) == 0 || slices.ContainsFunc(edits, func(edit git.Edit) bool { return !held[version{edit.Path, edit.New}] }) {
			continue
		}
		// To bring back work that the target once had is a change.
		if reverted, err := repo.Has(ctx, h.origin, other.Landed); err != nil {
			return err
		} else if !reverted {
			h.stacked[other.Task] = edits
		}
	}
	return nil
}

// version is one content of one file.
type version struct {
	path string
	git.Entry
}

// versionsIn returns those that some commits made.
func versionsIn(commits map[string][]git.Edit) map[version]bool {
	made := map[version]bool{}
	for _, edits := range commits {
		for _, edit := range edits {
			made[version{edit.Path, edit.New}] = true
		}
	}
	return made
}
