package conductor

import (
	"context"

	"github.com/sluice/sluice/host/knowledge/extract"
	"github.com/sluice/sluice/host/policy"
	"github.com/sluice/sluice/sdk/abi"
	"github.com/sluice/sluice/store"
)

// learning returns the policy in force, and reports whether it has a job that draws knowledge.
func (l *leader) learning(ctx context.Context) (*policy.Applied, bool, error) {
	rules, err := store.Read(ctx, l.options.DB, policy.Active)
	if err != nil {
		return nil, false, err
	}
	jobs, err := rules.JobsWith(ctx, l.factory.Loader, abi.InputsRead)
	return rules, len(jobs) > 0, err
}

// gather keeps finished work as raw inputs, while the policy has a job that draws knowledge from them.
func (l *leader) gather(ctx context.Context) error {
	switch _, on, err := l.learning(ctx); {
	case err != nil:
		return err
	case !on:
		return extract.Rest(ctx, l.options.DB)
	}
	_, err := extract.Service{Notes: l.factory.Notes}.Gather(ctx)
	return err
}
