package review

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/sluice/sluice/host/change"
	"github.com/sluice/sluice/host/fault"
	"github.com/sluice/sluice/host/work"
	"github.com/sluice/sluice/store"
)

// Landing is a task whose change is on a branch.
type Landing struct {
	work.Task
	Branch string `json:"branch"`
	Commit string `json:"commit"`
}

// Land commits exactly what was approved for a done task, on a branch or else
// on the target. It can be repeated.
func (s *Service) Land(ctx context.Context, id, branch string) (Landing, error) {
	rules, err := s.Policies.Active(ctx)
	if err != nil {
		return Landing{}, err
	}
	landing := Landing{Branch: cmp.Or(branch, rules.Target)}
	if landing.Branch == "" {
		return Landing{}, fault.Usage.New("there is no target branch, since HEAD was detached at init").
			WithHint(`Name one with --branch, or set "target" in the policy.`)
	}
	approved, err := store.Read(ctx, s.DB, func(tx *store.Tx) (_ submission, err error) {
		if landing.Task, err = work.Load(tx, work.Ref{ID: id}); err != nil {
			return submission{}, err
		}
		if err := work.Require(landing.Task, "be landed", work.Done); err != nil {
			return submission{}, err
		}
		if landing.Submission == 0 {
			return submission{}, noChange(landing.Task)
		}
		return loadSubmission(tx, landing.Submission)
	})
	if err != nil {
		return Landing{}, err
	}
	message := fmt.Sprintf("%s\n\nSluice-Task: %s\n", strings.Join(strings.Fields(landing.Title), " "), id)
	if landing.Commit, err = change.Land(ctx, s.Repo, approved.Base, approved.Head, landing.Branch, message); err != nil {
		return Landing{}, err
	}
	return landing, s.DB.Update(ctx, func(tx *store.Tx) error {
		if err := tx.MarkLanded(approved.ID, landing.Commit); err != nil {
			return err
		}
		return tx.AddEvent("task.landed", id, s.Caller.Name, struct {
			Branch string `json:"branch"`
			Commit string `json:"commit"`
		}{landing.Branch, landing.Commit})
	})
}

func noChange(task work.Task) error {
	return fault.WrongStatus.New("task %s is %s and has no change, since it was never claimed here", task.ID, task.Status).
		WithHint("See what comes next with `sluice work status %s`.", task.ID)
}
