package check

import (
	"context"
	"errors"

	"github.com/hashicorp/go-hclog"

	"github.com/sluice/sluice/host/git"
)

// Options place a [Runner]'s files. The zero value is right outside tests.
type Options struct {
	Dir     string
	SlotDir string
	Log     hclog.Logger
}

// Runner runs jobs for one worktree.
type Runner struct{}

// NewRunner returns a runner for the task's worktree.
func NewRunner(repo *git.Repo, options Options) *Runner { return &Runner{} }

// Run returns a receipt for each of the job's commands, in order.
func (r *Runner) Run(ctx context.Context, job Job) ([]Receipt, error) {
	return nil, errors.ErrUnsupported
}
