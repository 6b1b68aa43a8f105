package factory

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/sluice/sluice/host/policy"
	"github.com/sluice/sluice/host/review"
	"github.com/sluice/sluice/host/run"
	"github.com/sluice/sluice/host/runbranch"
	"github.com/sluice/sluice/host/work"
	"github.com/sluice/sluice/store"
)

// maxIntegrations bounds how often one change is integrated before that is a
// deviation. More than one is needed when the branch moves on meanwhile.
const maxIntegrations = 3

// merge puts a task that is done on the branch, or adds a task to integrate it.
func (s *supervisor) merge(ctx context.Context, rules *policy.Applied, m member) error {
	approved, err := store.Read(ctx, s.Runs.DB, func(tx *store.Tx) (store.Submission, error) { return tx.Submission(m.task.Submission) })
	if err != nil {
		return err
	}
	commit, err := s.branch.Merge(ctx, rules, m.task, approved)
	clash, clashed := errors.AsType[*runbranch.Clash](err)
	if err != nil && !clashed {
		return fmt.Errorf("merge task %s: %w", m.Task, err)
	}
	var progress string
	err = s.Runs.DB.Update(context.WithoutCancel(ctx), func(tx *store.Tx) error {
		if clashed {
			integrator, err := s.addIntegration(tx, m, clash.Reason)
			first, _, _ := strings.Cut(clash.Reason, "\n")
			progress = "task " + integrator + " will integrate it, since " + first
			return err
		}
		progress = fmt.Sprintf("merged as %.12s", commit)
		return s.markMerged(tx, m, commit)
	})
	if err != nil {
		return err
	}
	s.Tell(m.Task, progress)
	return s.branch.Release(m.Task) // its frozen change is in a ref
}

func (s *supervisor) markMerged(tx *store.Tx, m member, commit string) error {
	for node := m.Node; ; {
		task, err := tx.Task(node.Task)
		if err == nil {
			err = review.MarkLanded(tx, review.Landing{Task: task, Branch: s.branch.Run.Branch, Commit: commit}, run.Actor(s.id))
		}
		if err != nil || node.Integrates == "" {
			return cmp.Or(err, closeNode(tx, m.Node, store.NodeMerged))
		}
		if node, err = tx.Node(s.id, node.Integrates); err != nil {
			return err
		}
	}
}

// addIntegration names no files, since what breaks a check may lie in any.
func (s *supervisor) addIntegration(tx *store.Tx, m member, reason string) (string, error) {
	original, depth := m.Node, 1
	for ; original.Integrates != ""; depth++ {
		var err error
		if original, err = tx.Node(s.id, original.Integrates); err != nil {
			return "", err
		}
	}
	id, err := s.Runs.AddTask(tx, s.branch.Run, original.Task+"-integrate", work.Spec{
		Title: m.task.Title, Labels: m.task.Labels, Verify: m.task.Verify, Acceptance: m.task.Acceptance, Priority: math.MaxInt32,
		Objective: run.Excerpt(fmt.Sprintf(
			"Integrate the approved change of task %s, which is in the worktree, with the work that reached the branch before it. It cannot be merged as it is: %s",
			original.Task, reason)),
	})
	if err != nil {
		return "", err
	}
	m.Integrator = id
	node := store.Node{Run: s.id, Task: id, State: store.NodeOpen, Lineage: id, Integrates: m.Task}
	if m.Integrates != "" {
		node.Lineage = m.Lineage
	}
	if err := cmp.Or(tx.SaveNode(m.Node), tx.SaveNode(node)); err != nil || depth <= maxIntegrations {
		return id, err
	}
	return id, run.Deviate(tx, &node, run.IntegrationFailed, fmt.Sprintf("it has been integrated %d times, and still %s", maxIntegrations, reason))
}
