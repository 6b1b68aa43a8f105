package api

import (
	"context"
	"encoding/json"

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
func (l Local) ApplyPolicy(ctx context.Context, older int64, review func(*policy.Plan) error) (AppliedPolicy, error) {
	if err := l.env.requirePolicyEditor(l.repo, "apply a policy"); err != nil {
		return AppliedPolicy{}, err
	}
	if err := l.requirePolicyUnleased(ctx); err != nil {
		return AppliedPolicy{}, err
	}
	plan, err := l.host.Policies.PlanVersion(ctx, older)
	if err != nil {
		return AppliedPolicy{}, err
	}
	if err := l.host.Work.RequireUnleased(ctx, plan.Named()...); err != nil {
		return AppliedPolicy{}, err
	}
	if err := review(plan); err != nil {
		return AppliedPolicy{}, err
	}
	version, err := l.host.Policies.Apply(ctx, plan, l.env.Caller.Name)
	if err == nil {
		plan.Warnings = append(plan.Warnings, l.host.Policies.RefreshSchema(ctx)...)
	}
	return AppliedPolicy{version, plan}, err
}

// ShownPolicy is a version of the policy.
type ShownPolicy struct {
	*policy.View
	Warnings []string `json:"warnings,omitempty"`
}

// ShowPolicy describes a version of the policy, or for zero the one in force.
func (l Local) ShowPolicy(ctx context.Context, version int64) (ShownPolicy, error) {
	view, err := l.host.Policies.ShowVersion(ctx, version)
	if err != nil {
		return ShownPolicy{}, err
	}
	warnings, err := l.host.Review.DriftWarnings(ctx)
	return ShownPolicy{view, warnings}, err
}

// ActivePolicy returns the policy in force. A linked clone has the one that its server last told of.
func ActivePolicy(ctx context.Context, c *Client) (*policy.Applied, error) {
	return c.policies.Active(ctx)
}

// ComparePolicies tells two versions apart. Zero is the one in force for from, and the worktree for to.
func (l Local) ComparePolicies(ctx context.Context, from, to int64) (*policy.Plan, error) {
	return l.host.Policies.Compare(ctx, from, to)
}

// PolicyLog lists the versions.
func (l Local) PolicyLog(ctx context.Context) ([]policy.Entry, error) {
	return l.host.Policies.Log(ctx)
}

// PolicySchema returns a JSON Schema of the policy file, which knows the
// settings of each gate that the worktree has.
func (e Env) PolicySchema(ctx context.Context) (json.RawMessage, error) {
	offered, err := e.shelvedPlugins(ctx)
	if err != nil {
		return nil, err
	}
	return policy.Schema(offered)
}

// WritePolicySchema brings [policy.EditorSchemaPath] up to date.
func (e Env) WritePolicySchema(ctx context.Context) error {
	repo, err := git.Open(ctx, e.Dir)
	if err != nil {
		return err
	}
	loader := e.newLoader()
	defer loader.Close()
	return policy.WriteSchema(ctx, repo, loader)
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

func (l Local) requirePolicyUnleased(ctx context.Context) error {
	return l.host.Work.RequireUnleased(ctx, policy.Path, plugin.LockPath, plugin.ModulePath("*"))
}
