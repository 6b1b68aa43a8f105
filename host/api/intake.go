package api

import (
	"context"

	"github.com/sluice/sluice/host/automation/forge"
	"github.com/sluice/sluice/host/automation/intake"
	"github.com/sluice/sluice/host/automation/pull"
)

// Intake returns the intake of the policy in force, or nil if that takes no issues. pulls is nil if
// the policy names no forge. It makes no request.
func (l Local) Intake(ctx context.Context, pulls *pull.Service) (*intake.Service, error) {
	rules, err := l.host.Policies.Active(ctx)
	if err != nil || !rules.Policy.Intake.On() {
		return nil, err
	}
	s := &intake.Service{DB: l.host.DB, Rules: rules, Pulls: pulls, Queue: l.host.Queue(), Runs: l.host.Runs, Log: l.env.Log}
	if s.Factory, err = l.host.Factory(quiet); err != nil {
		return nil, err
	}
	if pulls != nil {
		s.Source = pulls.Forge
	}
	if source := rules.Policy.Intake.Source; source.Use != "" {
		s.Source, err = forge.Open(ctx, forge.Options{
			Forge: source, Lock: rules.Lock, Loader: l.host.Loader, Repo: l.host.Repo, Progress: l.env.Progress, Standing: true,
		})
	}
	return s, err
}
