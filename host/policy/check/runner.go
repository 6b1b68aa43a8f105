package check

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/sluice/sluice/host/policy/script"
	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/sys/git"
	"github.com/sluice/sluice/host/sys/process"
	"github.com/sluice/sluice/sdk/abi"
	"github.com/sluice/sluice/sdk/abi/endpoint"
)

// Options configure a [Runner]. The zero value is for the user's own code.
type Options struct {
	// Foreign is for jobs whose code is a stranger's. They leave nothing to the next job, get
	// nothing from the last, and inherit few variables.
	Foreign bool
	Log     hclog.Logger
}

// Runner runs jobs for one worktree. It is safe for concurrent use, also beside
// runners in other processes.
type Runner struct {
	repo    *git.Repo
	options Options
}

// NewRunner returns a runner that takes files to copy, and submodule commits,
// first from repo: the task's worktree. It touches nothing until a job runs.
func NewRunner(repo *git.Repo, options Options) *Runner {
	if options.Log == nil {
		options.Log = hclog.NewNullLogger()
	}
	return &Runner{repo, options}
}

// Run returns a receipt for each of the job's commands, in order. A failed
// setup fails them all. An error means that the change could not be judged, as
// when ctx is done or a file to copy is missing; there are then no receipts.
func (r *Runner) Run(ctx context.Context, job Job) ([]Receipt, error) {
	if len(job.Commands) == 0 {
		return nil, nil
	}
	commit, err := r.repo.Resolve(ctx, job.Head)
	if err != nil {
		return nil, err
	}
	if commit == "" {
		return nil, fault.NotFound.New("commit %q is not in this repository", job.Head).
			WithHint("Run the checks in the repository where the change was submitted.")
	}
	// A sandbox's own script runs outside it, and so is never the change's.
	if job.Head, err = script.Restore(ctx, r.repo, commit, job.Base, script.Argv(job.Workspace.Sandbox).Paths()); err != nil {
		return nil, err
	}
	job.foreign = r.options.Foreign

	release, err := awaitSlot(ctx, job)
	if err != nil {
		return nil, err
	}
	defer release()
	b, err := r.takeBench(job)
	if err != nil {
		return nil, err
	}
	defer b.release()

	var receipts []Receipt
	for _, command := range job.Commands {
		if job.OnStart != nil {
			job.OnStart(command)
		}
		receipt, err := b.check(ctx, command)
		if err != nil {
			return nil, cmp.Or(ctx.Err(), err)
		}
		receipts = append(receipts, receipt)
	}
	return receipts, nil
}

// execute runs one command of the job as child, which has its line, folder and environment.
func execute(ctx context.Context, repo *git.Repo, job Job, command Command, child process.Command) (Receipt, error) {
	limit := cmp.Or(max(command.Timeout, 0), DefaultTimeout)
	output := &process.Tail{Limit: MaxOutput}
	child.Stdout, child.Stderr, child.Timeout = output, output, limit
	if sandbox := job.Workspace.Sandbox; len(sandbox) > 0 {
		child.Argv = process.Wrap(sandbox, map[string]string{"dir": child.Dir, "git_dir": repo.CommonDir}, "/bin/sh", "-c", "--", child.Shell)
	}
	result, err := process.Run(ctx, child)
	if err != nil {
		return Receipt{}, fmt.Errorf("check %s: %w", command.Name, err)
	}
	return Receipt{Check: outcome(command.Name, result, limit), Command: command.Run, Output: output.String(), DurationMS: result.Duration.Milliseconds()}, nil
}

func outcome(name string, result process.Result, limit time.Duration) abi.Check {
	check := abi.Check{Name: name, Status: abi.CheckPassed, ExitCode: result.ExitCode}
	switch {
	case result.TimedOut:
		check.Status, check.Reason = abi.CheckTimedOut, fmt.Sprintf("timed out after %s", limit)
	case result.ExitCode != 0:
		check.Status, check.Reason = abi.CheckFailed, fmt.Sprintf("exit status %d", result.ExitCode)
	}
	return check
}

var withheld = []string{"SLUICE_CLAIM_TOKEN", "SLUICE_CREDENTIAL", "SLUICE_DB", "SLUICE_SERVER", "SLUICE_TOKEN", "SLUICE_OIDC_SECRET"}

var harmless = []string{"PATH", "HOME", "USER", "LANG", "TZ", "TMPDIR"}

// environment is ours, less what would let a check act on the task or the store,
// and less plugins' credentials, which a change's own tests could print.
func environment(job Job, dir string) []string {
	inherited := slices.DeleteFunc(git.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		name = strings.ToUpper(name)
		return slices.Contains(withheld, name) || strings.HasPrefix(name, endpoint.SecretPrefix) || job.foreign && !slices.Contains(harmless, name)
	})
	return append(inherited,
		"PWD="+dir, "SLUICE_TASK="+job.Task, "SLUICE_BASE="+job.Base, "SLUICE_HEAD="+job.Head, insideVariable+"=1")
}
