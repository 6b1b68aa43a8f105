package conductor

import (
	"context"

	"github.com/sluice/sluice/host/knowledge/extract"
	"github.com/sluice/sluice/host/policy"
	"github.com/sluice/sluice/sdk/abi"
	"github.com/sluice/sluice/store"
)

// gather keeps finished work as raw inputs, while the policy has a job that draws knowledge from them.
func (l *leader) gather(ctx context.Context) error {
	rules, err := store.Read(ctx, l.options.DB, policy.Active)
	if err != nil {
		return err
	}
	if jobs, err := rules.JobsWith(ctx, l.factory.Loader, abi.InputsRead); err != nil {
		return err
	} else if len(jobs) == 0 {
		return extract.Rest(ctx, l.options.DB)
	}
	_, err = extract.Service{Notes: l.factory.Notes}.Gather(ctx)
	return err
}
