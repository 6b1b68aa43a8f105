package check

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"
	"github.com/hashicorp/go-hclog"

	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/sys/git"
	"github.com/sluice/sluice/host/sys/process"
	"github.com/sluice/sluice/sdk/abi"
)

// reusableMark is a file that a bench has only between jobs, and only if the
// last one left it in order. Without it the next job starts from nothing.
const reusableMark = "reusable"

// bench is one checkout of the repository's pool, locked for one job.
type bench struct {
	repo *git.Repo
	log  hclog.Logger
	job  Job
	lock *flock.Flock
	dir  string

	checkout *git.Checkout
	// copied names the files to take away again, as they may hold secrets.
	copied []string
	// furnished is true if the copies and the setup left only ignored files,
	// which need not be made again after a reset.
	furnished bool
	// failedSetup stands for every command once the setup has failed.
	failedSetup *Receipt
	// spoiled is true while ignored files may be half made.
	spoiled bool
}

// takeBench locks the first idle bench, so the pool grows only to the most jobs
// that ever ran at once.
func (r *Runner) takeBench(job Job) (*bench, error) {
	key := sha256.Sum256([]byte(r.repo.CommonDir))
	pool, err := folder(filepath.Join("checkouts", fmt.Sprintf("%x", key[:8])))
	if err != nil {
		return nil, err
	}
	lock, err := lockFirstFree(pool, math.MaxInt)
	if err != nil {
		return nil, err
	}
	b := &bench{repo: r.repo, log: r.options.Log, job: job, lock: lock, dir: strings.TrimSuffix(lock.Path(), ".lock")}
	if os.Remove(filepath.Join(b.dir, reusableMark)) != nil || job.foreign {
		if err := b.wipe(); err != nil {
			lock.Close()
			return nil, err
		}
	}
	return b, nil
}

func (b *bench) release() {
	defer b.lock.Close()
	if err := b.removeCopies(); err != nil || b.spoiled || b.job.foreign {
		return
	}
	if err := os.WriteFile(filepath.Join(b.dir, reusableMark), nil, 0o600); err != nil {
		b.log.Debug("checkout will not be reused", "error", err)
	}
}

func (b *bench) check(ctx context.Context, command Command) (Receipt, error) {
	if command.FailToPass || command.BaseTests || len(command.Scripts) > 0 {
		return b.compare(ctx, command)
	}
	return b.run(ctx, command)
}

// run runs a command on the commit as the setup leaves it.
func (b *bench) run(ctx context.Context, command Command) (Receipt, error) {
	if b.failedSetup == nil {
		if err := b.prepare(ctx); err != nil {
			return Receipt{}, err
		}
	}
	if b.failedSetup != nil {
		receipt := *b.failedSetup
		receipt.Name, receipt.Command = command.Name, command.Run
		receipt.Status, receipt.Reason = abi.CheckFailed, "workspace setup failed: "+receipt.Reason
		return receipt, nil
	}
	return b.execute(ctx, command, true)
}

// execute runs a command in the checkout, and keeps it from other copies of the code. One that
// judges fails if it cannot be kept from them; the setup may be what ends that.
func (b *bench) execute(ctx context.Context, command Command, judges bool) (Receipt, error) {
	r, err := b.redirect(ctx)
	if err != nil {
		return Receipt{}, err
	}
	line, env, err := r.apply(command.Run, environment(b.job, b.checkout.Dir))
	if err != nil {
		return Receipt{}, fmt.Errorf("check %s: %w", command.Name, err)
	}
	child := process.Command{Shell: line, Dir: b.checkout.Dir, Env: env}
	if judges {
		if refusal, err := b.refuseEscape(ctx, r, command, child); err != nil {
			return Receipt{}, err
		} else if refusal != nil {
			return *refusal, nil
		}
	}
	return execute(ctx, b.repo, b.job, command, child)
}

func (b *bench) prepare(ctx context.Context) error {
	if err := b.reset(ctx); err != nil || b.furnished {
		return err
	}
	copied, err := copyFiles(ctx, b.repo, b.job.Workspace.Copy, b.checkout.Dir, b.checkout.Occupies)
	if b.copied = append(b.copied, copied...); err != nil {
		b.spoiled = b.spoiled || len(copied) > 0
		return err
	}
	if workspace := b.job.Workspace; workspace.Setup != "" {
		b.spoiled = true
		setup, err := b.execute(ctx, workspace.setup(), false)
		if err != nil {
			return err
		}
		if setup.Status != abi.CheckPassed {
			b.failedSetup = &setup
			return nil
		}
		b.spoiled = false
	}
	if len(b.job.Commands) > 1 {
		altered, err := b.checkout.Altered(ctx)
		b.furnished = err == nil && !altered
	}
	return nil
}

// reset brings the checkout to the commit, from nothing if the last command
// left it beyond repair.
func (b *bench) reset(ctx context.Context) error {
	checkout, err := b.repo.Checkout(ctx, b.dir, b.job.Head)
	if err != nil && ctx.Err() == nil && !errors.Is(err, fault.NotFound) {
		b.log.Debug("making the checkout again", "dir", b.dir, "error", err)
		if err = b.wipe(); err == nil {
			checkout, err = b.repo.Checkout(ctx, b.dir, b.job.Head)
		}
	}
	if err != nil {
		b.spoiled = true
		return fmt.Errorf("make a clean checkout: %w", err)
	}
	if b.checkout == nil {
		for _, path := range checkout.Unpopulated {
			b.log.Warn("submodule is not initialised in any worktree, so checks see it empty", "path", path)
		}
	}
	b.checkout = checkout
	return nil
}

// wipe deletes the bench, read-only folders included.
func (b *bench) wipe() error {
	b.copied, b.furnished = nil, false
	if err := git.RemoveAll(b.dir); err != nil {
		return fault.Failed.New("clear an old checkout: %w", err).WithHint("Delete %s; it is only a cache.", b.dir)
	}
	return nil
}
