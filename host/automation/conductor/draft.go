package conductor

import (
	"context"
	"time"

	"github.com/sluice/sluice/host/automation/delivery"
	"github.com/sluice/sluice/host/policy"
	"github.com/sluice/sluice/host/review/land"
	"github.com/sluice/sluice/host/review/recur"
	"github.com/sluice/sluice/sdk/abi"
	"github.com/sluice/sluice/store"
)

const draftInterval = 10 * time.Minute

// draftRules offers a rule for each finding that recurs, while the policy has a job that draws knowledge.
func (l *leader) draftRules(ctx context.Context) error {
	rules, err := store.Read(ctx, l.options.DB, policy.Active)
	if err != nil {
		return err
	}
	if jobs, err := rules.JobsWith(ctx, l.factory.Loader, abi.InputsRead); err != nil || len(jobs) == 0 {
		return err
	}
	return recur.Service{Service: l.factory.Review}.Pass(ctx, func(ctx context.Context) (string, error) {
		s, err := l.current(ctx)
		if err != nil {
			return "", err
		}
		return delivery.Courier{Queue: land.Queue{Service: l.factory.Review}, Pulls: s.pulls, Rules: rules}.Tip(ctx)
	})
}
