package check

import (
	"context"
	"errors"
	"io/fs"

	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/sys/git"
	"github.com/sluice/sluice/host/sys/process"
	"github.com/sluice/sluice/sdk/abi"
)

// SetUp prepares a new linked worktree as a job's workspace says.
func SetUp(ctx context.Context, worktree *git.Repo, job Job) error {
	taken := func(name string) bool {
		_, err := worktree.Lstat(name)
		return !errors.Is(err, fs.ErrNotExist)
	}
	if _, err := copyFiles(ctx, worktree, job.Workspace.Copy, worktree.Root, taken); err != nil || job.Workspace.Setup == "" {
		return err
	}
	child := process.Command{Shell: job.Workspace.Setup, Dir: worktree.Root, Env: environment(job, worktree.Root)}
	setup, err := execute(ctx, worktree, job, job.Workspace.setup(), child)
	if err != nil || setup.Status == abi.CheckPassed {
		return err
	}
	output := process.Tail{Limit: 2 << 10}
	_, _ = output.Write([]byte(setup.Output)) // it never fails
	return fault.Failed.New("`%s` failed: %s\n%s", setup.Command, setup.Reason, output.String()).WithHint("Mend the command in the policy.")
}

func (w Workspace) setup() Command { return Command{Name: "setup", Run: w.Setup, Timeout: w.Timeout} }
