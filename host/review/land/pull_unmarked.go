package land

import (
	"context"
	"fmt"
	"slices"

	"github.com/sluice/sluice/host/sys/git"
	"github.com/sluice/sluice/sdk/abi"
	"github.com/sluice/sluice/store"
)

// FinishMerge settles a pull request if the queue was cut short in merging it, and returns its landing if it has one.
// It asks the forge nothing about any other.
func (q PullQueue) FinishMerge(ctx context.Context, number int) (*PullLanding, error) {
	if m, err := q.askedMerge(ctx, number); err != nil || m.Head == "" {
		return nil, err
	}
	return q.settle(ctx, number)
}

func (q PullQueue) askedMerge(ctx context.Context, number int) (store.Merge, error) {
	return store.Read(ctx, q.DB, func(tx *store.Tx) (store.Merge, error) { return tx.Merge(number) })
}

// settleUnmarked lands a pull request that the forge does not call merged, if its base has the merge that
// the queue asked for. Gitea moves the branch first, and gives up the rest if its client has gone.
func (q PullQueue) settleUnmarked(ctx context.Context, pull abi.Pull) (*PullLanding, error) {
	if m, err := q.askedMerge(ctx, pull.Number); err != nil || m.Head == "" {
		return nil, err
	}
	turn, err := q.awaitTurn(ctx, pull.Base)
	if err != nil {
		return nil, err
	}
	defer turn.Release()
	m, err := q.askedMerge(ctx, pull.Number) // it may have been under way, and not cut short
	if err != nil || m.Head != pull.Head {
		return nil, err
	}
	commit, err := q.findMerge(ctx, pull.Base, m)
	if err != nil || commit == "" {
		return nil, err
	}
	if pull, err = q.Forge.Pull(ctx, pull.Number); err != nil || pull.Head != m.Head {
		return nil, err
	}
	if pull.State == abi.PullOpen { // it is closed before the record goes, so that a kill in between loses nothing
		why := groundsOf(Closed, "the merge was cut short before the forge had marked it as merged", "Its work is on "+pull.Base+", so Sluice closes it.")
		q.report(ctx, pull, fmt.Sprintf("This was merged as commit %.12s", commit), why)
		if err := q.Forge.Close(ctx, pull); err != nil {
			return nil, err
		}
	}
	pull.Merged = commit
	return q.conclude(ctx, pull)
}

// findMerge returns the commit with which a branch has gained a merge, or "" if it has not.
func (q PullQueue) findMerge(ctx context.Context, branch string, m store.Merge) (string, error) {
	tip, err := q.Forge.Tip(ctx, branch)
	if err != nil {
		return "", err
	}
	if onward, err := q.Repo.Has(ctx, tip, m.Base); err != nil || !onward || tip == m.Base {
		return "", err
	}
	since, err := q.Repo.Log(ctx, tip, m.Base)
	if err != nil {
		return "", err
	}
	line, err := q.Repo.Mainline(ctx, tip, len(since))
	if err != nil {
		return "", err
	}
	if old := slices.IndexFunc(line, func(c git.Commit) bool { return c.ID == m.Base }); old >= 0 {
		line = line[:old]
	}
	if slices.Reverse(line); len(line) < max(m.Commits, 1) {
		return "", nil
	}
	if line = line[max(m.Commits, 1)-1:]; line[0].Tree == m.Tree {
		return line[0].ID, nil
	}

	// The branch may have moved in the last instant. The merge is then the first commit that has all of the work.
	found := ""
	if known, err := q.Repo.Resolve(ctx, m.Head); err != nil || known == "" {
		return "", err
	}
	for _, commit := range slices.Backward(line) {
		tree, conflicts, err := q.Repo.Merge(ctx, commit.ID, m.Head)
		if err != nil || tree != commit.Tree || len(conflicts) > 0 {
			return found, err
		}
		found = commit.ID
	}
	return found, nil
}
