package api

import (
	"context"
	"slices"

	"github.com/sluice/sluice/host"
	"github.com/sluice/sluice/host/policy"
	"github.com/sluice/sluice/host/policy/change"
	"github.com/sluice/sluice/host/sys/git"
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
// editors and a target that is gone. Only an operator may consent to a policy.
func (e Env) Init(ctx context.Context, consent func(*policy.Plan) error) (Initialized, error) {
	if err := git.RequireVersion(ctx); err != nil {
		return Initialized{}, err
	}
	l, err := localOf(host.Env(e).Create(ctx))
	if err != nil {
		return Initialized{}, err
	}
	defer l.Close()
	doubts, err := l.prepareStore(ctx)
	if err != nil {
		return Initialized{}, err
	}
	plan, err := l.host.Policies.Init(ctx)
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
	if _, err := l.host.Policies.Apply(ctx, plan, e.Caller.Name); err != nil {
		return Initialized{}, err
	}
	active, err := l.host.Policies.Active(ctx)
	if err != nil {
		return Initialized{}, err
	}
	if active.Policy.Target != "" {
		doubts = nil
	}
	drift, err := l.host.Review.DriftWarnings(ctx)
	warnings := slices.Concat(doubts, plan.Warnings, drift, l.host.Policies.RefreshSchema(ctx))
	return Initialized{l.host.DB.Name(), active.Target, !plan.Unchanged, active.Version, warnings}, err
}

// prepareStore returns any doubts about the target that it has found.
func (l Local) prepareStore(ctx context.Context) (doubts []string, _ error) {
	before, err := store.Read(ctx, l.host.DB, func(tx *store.Tx) (string, error) { return tx.Setting(store.DefaultTarget) })
	if err != nil {
		return nil, err
	}
	target := before
	if before == "" || !l.host.DB.Shared() { // in a team's store, one clone cannot tell that a branch is gone
		if target, doubts, err = change.FindTarget(ctx, l.repo, before); err != nil {
			return nil, err
		}
	}
	return doubts, l.host.DB.Update(ctx, func(tx *store.Tx) error {
		if err := tx.SetSetting(store.DefaultTarget, target); err != nil {
			return err
		}
		return l.host.Work.EnsureBoard(tx, work.DefaultBoard)
	})
}
