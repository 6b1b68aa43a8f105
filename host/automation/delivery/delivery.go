// Package delivery takes work to a forge: it opens a pull request for a task or a run, and lends the
// forge to the landing queue. For the run of an issue or a job it also finds what must be corrected, and merges.
//
// It is not a public API; only sdk/... is.
package delivery

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/sluice/sluice/host/automation/forge"
	"github.com/sluice/sluice/host/automation/pull"
	"github.com/sluice/sluice/host/review/land"
	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/sdk/abi"
)

// Service opens and lands pull requests. It is safe for concurrent use.
type Service struct {
	queue land.PullQueue
	pulls *pull.Service
	forge *forge.Client
}

// New returns the service of a queue, and of the forge whose pull requests are judged.
func New(queue land.Queue, pulls *pull.Service) *Service {
	return &Service{land.PullQueue{Queue: queue, Forge: merger{queue: queue, pulls: pulls}, Pause: time.Second / 4}, pulls, pulls.Forge}
}

// Land takes pull requests through the queue in the order given or, with none, all that are open
// for the target, oldest first.
func (s *Service) Land(ctx context.Context, numbers []int) (land.PullReport, error) {
	pulls, err := s.find(ctx, numbers)
	if err != nil {
		return land.PullReport{}, err
	}
	return s.queue.Land(ctx, pulls, len(numbers) > 0)
}

func (s *Service) find(ctx context.Context, numbers []int) (pulls []abi.Pull, _ error) {
	for i, number := range numbers {
		if slices.Contains(numbers[:i], number) {
			continue
		}
		named, err := s.queue.Forge.Pull(ctx, number)
		if err != nil {
			return nil, err
		}
		pulls = append(pulls, named)
	}
	if pulls != nil {
		return pulls, nil
	}
	rules, err := s.queue.Policies.Active(ctx)
	if err != nil {
		return nil, err
	} else if rules.Target == "" {
		return nil, fault.Usage.New("there is no target branch").WithHint(`Name the pull requests, or set "target" in the policy.`)
	}
	pulls, err = forge.Ask(ctx, s.forge, abi.ListPulls, abi.PullQuery{State: abi.PullOpen})
	pulls = slices.DeleteFunc(pulls, func(p abi.Pull) bool { return p.Base != rules.Target || p.Draft })
	slices.SortFunc(pulls, func(a, b abi.Pull) int { return cmp.Compare(a.Number, b.Number) })
	return pulls, err
}

// Settle is [land.PullQueue.Settle].
func (s *Service) Settle(ctx context.Context, open []int) ([]*land.PullLanding, error) {
	return s.queue.Settle(ctx, open)
}
