package conductor

import (
	"context"
	"time"

	"github.com/sluice/sluice/host/automation/delivery"
	"github.com/sluice/sluice/host/review/land"
	"github.com/sluice/sluice/host/review/recur"
)

const draftInterval = 10 * time.Minute

// draftRules offers a rule for each finding that recurs, while the policy has a job that draws knowledge.
func (l *leader) draftRules(ctx context.Context) error {
	rules, on, err := l.learning(ctx)
	if err != nil || !on {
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
