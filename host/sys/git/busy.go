package git

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sluice/sluice/host/sys/fault"
)

// RequireIdle refuses a branch, given its full name, on which a git command has stopped half way.
// To finish or abort that would take off the branch whatever had been put on it meanwhile.
func (r *Repo) RequireIdle(ctx context.Context, ref string) error {
	busy := func(command, where string) error {
		return fault.Conflict.New("a %s of branch %s is in progress %s", command, strings.TrimPrefix(ref, "refs/heads/"), where).
			WithHint("Finish or abort it, and then land again.")
	}
	// A rebase detaches its worktree, which then does not count as being on the branch.
	for _, gitDir := range r.checkoutSource().gitDirs {
		for _, record := range []string{"rebase-merge/head-name", "rebase-apply/head-name", "rebase-merge/update-refs"} {
			names, _ := os.ReadFile(filepath.Join(gitDir, filepath.FromSlash(record))) // there is seldom any
			if slices.Contains(strings.Fields(string(names)), ref) {
				return busy("rebase", "(see "+gitDir+")")
			}
		}
	}
	worktrees, err := r.WorktreesOn(ctx, ref)
	for _, worktree := range worktrees {
		for _, sign := range []struct{ file, command string }{
			{"MERGE_HEAD", "merge"}, {"CHERRY_PICK_HEAD", "cherry-pick"}, {"REVERT_HEAD", "revert"},
			{"sequencer", "cherry-pick or revert"}, {"rebase-apply", "git am"},
		} {
			if exists(filepath.Join(worktree.GitDir, sign.file)) {
				return busy(sign.command, "in "+worktree.Root)
			}
		}
	}
	return err
}
