// Package runbranch keeps a run's branch and the worktrees around it. Any step can
// be killed and taken again, and none touches the user's checkout.
//
// It is not a public API; only sdk/... is.
package runbranch

import (
	"context"
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/sluice/sluice/host/fault"
	"github.com/sluice/sluice/host/git"
	"github.com/sluice/sluice/host/review"
	"github.com/sluice/sluice/store"
)

const (
	// Git cannot keep a task's branch beneath the name of the run's.
	taskBranches = "sluice-task/"
	// parked holds, by task, the unfinished work of worktrees that were removed.
	parked = "refs/sluice/parked/"
)

// Branch is one run's. It is safe for concurrent use, but merges one at a time.
type Branch struct {
	Run    store.Run
	Repo   *git.Repo
	Review *review.Service
}

// Name returns the name of a run's branch.
func Name(run string) string { return "sluice/" + run }

func (b *Branch) ref() string { return "refs/heads/" + b.Run.Branch }

// Create starts the branch at a commit.
func (b *Branch) Create(ctx context.Context, commit string) error {
	if err := b.Repo.SwapRef(ctx, b.ref(), "", commit, "sluice: start a run"); err != nil {
		return fault.Failed.New("make branch %s: %w", b.Run.Branch, err).WithHint("If a branch is named sluice, rename it.")
	}
	return nil
}

// Tip returns the branch's last commit.
func (b *Branch) Tip(ctx context.Context) (git.Commit, error) {
	tip, err := b.Repo.Describe(ctx, b.ref())
	if err != nil && ctx.Err() == nil {
		err = fault.Failed.New("read branch %s: %w", b.Run.Branch, err).WithHint("If it was deleted, make it again where it was.")
	}
	return tip, err
}

// Recover clears what a killed git has left in the way of the run's refs.
func (b *Branch) Recover() error {
	return b.Repo.BreakRefLocks(b.ref(), "refs/heads/"+taskBranches+b.Run.ID+"/*", "refs/sluice/*/*")
}

// worktree returns the place of one of the run's worktrees.
func (b *Branch) worktree(name string) string { return filepath.Join(b.worktrees(), b.Run.ID+"-"+name) }

func (b *Branch) worktrees() string { return filepath.Join(b.Run.Dir, "worktrees") }

// slug spells a task's id so that it suits any file system and git, and differs from
// every other's even where letter case does not count.
func slug(task string) string {
	plain := strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || '0' <= r && r <= '9' {
			return r
		}
		return '-'
	}, strings.ToLower(task))
	sum := sha256.Sum256([]byte(task))
	return strings.TrimLeft(fmt.Sprintf("%.30s-%x", plain, sum[:5]), "-")
}
