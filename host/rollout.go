package host

import (
	"cmp"
	"context"
	"errors"
	"math"

	"github.com/sluice/sluice/host/plugin"
	"github.com/sluice/sluice/host/policy"
	"github.com/sluice/sluice/host/review/backtest"
	"github.com/sluice/sluice/host/review/ci"
	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/sys/git"
)

// Replay makes a past ruling again from its record.
func (h *Host) Replay(ctx context.Context, ruling int64) (*backtest.Replayed, error) {
	depot, err := h.Policies.Depot(ctx)
	if err != nil {
		return nil, err
	}
	return backtest.Replay(ctx, h.DB, depot, h.loader, ruling)
}

// BacktestRequest says what to try a policy on.
type BacktestRequest struct {
	// Policy is a file to try in place of the worktree's policy.
	Policy string
	// Commits is how many commits to try. With zero, past rulings are tried:
	// those of the last Limit steps or, if that is zero too, all.
	Commits, Limit int
	// Live and Progress are as in [backtest.Backtest].
	Live     bool
	Progress func(done, total int)
}

// Backtested is the result of [Env.Backtest].
type Backtested struct {
	// Policy names what was tried, and Baseline what it was compared with.
	Policy   string `json:"policy"`
	Baseline string `json:"baseline"`
	*backtest.Report
}

// Backtest tries the edited policy on the past. For commits it needs no store.
func (e Env) Backtest(ctx context.Context, request BacktestRequest) (*Backtested, error) {
	if request.Live { // nobody has yet consented to the edited policy's grants
		if err := e.Caller.RequireOperator("let a backtest use the network"); err != nil {
			return nil, err
		}
	}
	h, err := e.Open(ctx)
	switch {
	case err == nil:
		defer h.Close()
		return h.backtest(ctx, request)
	case errors.Is(err, fault.NeedsStore) && request.Commits > 0:
	case !errors.Is(err, fault.NotInitialized):
		return nil, err
	case request.Commits == 0:
		return nil, fault.From(err).WithHint("With no store there are no past decisions. Try commits instead, with --last N.")
	}
	repo, err := git.Open(ctx, e.Dir)
	if err != nil {
		return nil, err
	}
	loader := plugin.NewLoader(e.CacheDir, nil)
	defer loader.Close()
	return request.onCommits(ctx, repo, loader, func(head string) (*policy.Resolved, string, error) {
		committed, source, err := ci.Rules(ctx, loader, plugin.Commit(repo, head))
		if source == ci.DefaultSource {
			return nil, "no policy", nil
		}
		return committed, source, err
	})
}

func (h *Host) backtest(ctx context.Context, request BacktestRequest) (*Backtested, error) {
	if request.Commits > 0 {
		return request.onCommits(ctx, h.Repo, h.loader, func(string) (*policy.Resolved, string, error) {
			active, err := h.Policies.Active(ctx)
			if err != nil {
				return nil, "", err
			}
			rules, err := h.Policies.Resolve(ctx, active)
			return rules, "the policy in force", err
		})
	}
	test, source, err := request.prepare(ctx, h.Repo, h.loader)
	if err != nil {
		return nil, err
	}
	report, err := test.Rulings(ctx, h.DB, h.Review.Present(), cmp.Or(request.Limit, math.MaxInt32))
	return &Backtested{source, "past decisions", report}, err
}

// baseline returns the policy that judges at a commit, and what to call it.
type baseline func(head string) (*policy.Resolved, string, error)

func (r BacktestRequest) onCommits(ctx context.Context, repo *git.Repo, loader *plugin.Loader, current baseline) (*Backtested, error) {
	test, source, err := r.prepare(ctx, repo, loader)
	if err != nil {
		return nil, err
	}
	head, err := ci.Commit(ctx, repo, "HEAD")
	if err != nil {
		return nil, err
	}
	before, name, err := current(head)
	if err != nil {
		return nil, err
	}
	report, err := test.Commits(ctx, before, head, min(r.Commits, math.MaxInt32))
	return &Backtested{source, name, report}, err
}

func (r BacktestRequest) prepare(ctx context.Context, repo *git.Repo, loader *plugin.Loader) (test backtest.Backtest, source string, err error) {
	files := plugin.Worktree(repo)
	if r.Policy != "" {
		if files, err = ci.PolicyFile(r.Policy, files); err != nil {
			return test, "", err
		}
	}
	test = backtest.Backtest{Repo: repo, Modules: loader, Live: r.Live, Progress: r.Progress}
	test.Edited, source, err = ci.Rules(ctx, loader, files)
	return test, source, err
}
