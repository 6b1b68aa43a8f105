package host

import (
	"context"

	"github.com/sluice/sluice/host/plugin"
	"github.com/sluice/sluice/host/policy"
	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/sys/git"
)

// AppliedPolicy is a plan that was carried out.
type AppliedPolicy struct {
	Version int64 `json:"version"`
	*policy.Plan
}

// ApplyPolicy puts in force the worktree's policy or, unless it is zero, an older
// version, as the next version. Review may refuse the plan. Only an operator may.
func (h *Host) ApplyPolicy(ctx context.Context, older int64, review func(*policy.Plan) error) (AppliedPolicy, error) {
	if err := h.env.requirePolicyEditor(h.Repo, "apply a policy"); err != nil {
		return AppliedPolicy{}, err
	}
	if err := h.requirePolicyUnleased(ctx); err != nil {
		return AppliedPolicy{}, err
	}
	plan, err := h.Policies.PlanVersion(ctx, older)
	if err != nil {
		return AppliedPolicy{}, err
	}
	if err := review(plan); err != nil {
		return AppliedPolicy{}, err
	}
	version, err := h.Policies.Apply(ctx, plan, h.env.Caller.Name)
	if err == nil {
		plan.Warnings = append(plan.Warnings, h.refreshSchema(ctx)...)
	}
	return AppliedPolicy{version, plan}, err
}

// ShownPolicy is a version of the policy.
type ShownPolicy struct {
	*policy.View
	Warnings []string `json:"warnings,omitempty"`
}

// ShowPolicy describes a version of the policy, or for zero the one in force.
func (h *Host) ShowPolicy(ctx context.Context, version int64) (ShownPolicy, error) {
	view, err := h.Policies.ShowVersion(ctx, version)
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
