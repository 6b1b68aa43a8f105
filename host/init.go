package host

import (
	"cmp"
	"context"
	"slices"

	"github.com/sluice/sluice/host/git"
	"github.com/sluice/sluice/host/policy"
	"github.com/sluice/sluice/host/work"
	"github.com/sluice/sluice/store"
)

// Initialized is the result of [Env.Init].
type Initialized struct {
	Store  string `json:"store"`
	Target string `json:"target"`
	// Created is false if the repository had a policy in force already.
	Created       bool     `json:"created"`
	PolicyVersion int64    `json:"policy_version"`
	Warnings      []string `json:"warnings,omitempty"`
}

// Init makes the store and applies the first policy: the committed one, or else
// the default. It can be repeated, and then changes nothing but the schema for
// editors. Only an operator may consent to a policy.
func (e Env) Init(ctx context.Context, consent func(*policy.Plan) error) (Initialized, error) {
	if err := git.RequireVersion(ctx); err != nil {
		return Initialized{}, err
	}
	h, err := e.open(ctx, store.Create)
	if err != nil {
		return Initialized{}, err
	}
	defer h.Close()
	if err := h.prepareStore(ctx); err != nil {
		return Initialized{}, err
	}
	plan, err := h.Policies.Init(ctx)
	if err != nil {
		return Initialized{}, err
	}
	if plan.NeedsConsent() {
		if err := e.Caller.RequireOperator("apply a policy that brings commands or plugins"); err != nil {
			return Initialized{}, err
		}
		if err := consent(plan); err != nil {
			return Initialized{}, err
		}
	}
	if _, err := h.Policies.Apply(ctx, plan, e.Caller.Name); err != nil {
		return Initialized{}, err
	}
	active, err := h.Policies.Active(ctx)
	if err != nil {
		return Initialized{}, err
	}
	drift, err := h.Review.DriftWarnings(ctx)
	warnings := slices.Concat(plan.Warnings, drift, h.refreshSchema(ctx))
	return Initialized{h.DB.Name(), active.Target, !plan.Unchanged, active.Version, warnings}, err
}

func (h *Host) prepareStore(ctx context.Context) error {
	branch, err := h.Repo.Branch(ctx)
	if err != nil {
		return err
	}
	return h.DB.Update(ctx, func(tx *store.Tx) error {
		target, err := tx.Setting(store.DefaultTarget)
		if err != nil {
			return err
		}
		if err := tx.SetSetting(store.DefaultTarget, cmp.Or(target, branch)); err != nil {
			return err
		}
		return h.Work.EnsureBoard(tx, work.DefaultBoard)
	})
}
