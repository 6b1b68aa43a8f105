package host

import (
	"context"

	"github.com/sluice/sluice/host/fault"
	"github.com/sluice/sluice/host/git"
	"github.com/sluice/sluice/host/plugin"
	"github.com/sluice/sluice/host/policy"
)

// AppliedPolicy is a plan that was carried out.
type AppliedPolicy struct {
	Version int64 `json:"version"`
	*policy.Plan
}

// ApplyPolicy puts the worktree's policy in force, unless review refuses the
// plan. Only an operator may.
func (h *Host) ApplyPolicy(ctx context.Context, review func(*policy.Plan) error) (AppliedPolicy, error) {
	if err := h.env.requirePolicyEditor(h.repo, "apply a policy"); err != nil {
		return AppliedPolicy{}, err
	}
	if err := h.requirePolicyUnleased(ctx); err != nil {
		return AppliedPolicy{}, err
	}
	plan, err := h.policies.Plan(ctx)
	if err != nil {
		return AppliedPolicy{}, err
	}
	if err := review(plan); err != nil {
		return AppliedPolicy{}, err
	}
	version, err := h.policies.Apply(ctx, plan, h.env.Caller.Name)
	return AppliedPolicy{version, plan}, err
}

// ShownPolicy is the policy in force.
type ShownPolicy struct {
	*policy.View
	Warnings []string `json:"warnings,omitempty"`
}

// ShowPolicy describes the policy in force.
func (h *Host) ShowPolicy(ctx context.Context) (ShownPolicy, error) {
	view, err := h.policies.Show(ctx)
	if err != nil {
		return ShownPolicy{}, err
	}
	warnings, err := h.Review.DriftWarnings(ctx)
	return ShownPolicy{view, warnings}, err
}

// requirePolicyEditor and requirePolicyUnleased keep a change from being judged
// by a policy that it edited.
func (e Env) requirePolicyEditor(repo *git.Repo, action string) error {
	if err := e.Caller.RequireOperator(action); err != nil {
		return err
	}
	if repo.Linked() {
		return fault.OperatorOnly.New("cannot %s in a linked worktree, whose files may be a task's unreviewed work", action).
			WithHint("Run this in the repository's main worktree.")
	}
	return nil
}

func (h *Host) requirePolicyUnleased(ctx context.Context) error {
	return h.Work.RequireUnleased(ctx, policy.Path, plugin.LockPath, plugin.ModulePath("*"))
}
