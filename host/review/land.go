package review

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sluice/sluice/host/change"
	"github.com/sluice/sluice/host/fault"
	"github.com/sluice/sluice/host/git"
	"github.com/sluice/sluice/host/policy"
	"github.com/sluice/sluice/host/work"
	"github.com/sluice/sluice/sdk/abi"
	"github.com/sluice/sluice/store"
)

// Landing is a task whose change is on a branch.
type Landing struct {
	work.Task
	Branch   string   `json:"branch"`
	Commit   string   `json:"commit"`
	Warnings []string `json:"warnings,omitempty"`
}

// Land commits exactly what was approved for a done task, on a branch or else
// on the target. It can be repeated, through a server only by an operator. A server lands on the
// remote's branch, and anyone else on their own.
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
	depot, refs := rules.Depot(s.Repo), git.RefStore(s.Repo)
	if s.Caller.Authenticated {
		refs = depot.Refs()
	}
	if s.Caller.Authenticated && approved.Landed != "" { // it may have been reverted since
		if err := s.Caller.RequireOperator(fmt.Sprintf("land task %s again, which has landed as %.12s", id, approved.Landed)); err != nil {
			return Landing{}, err
		}
	}
	if err := depot.Need(ctx, approved.Head); err != nil {
		return Landing{}, err
	}
	landed, err := change.Land(ctx, s.Repo, refs, approved.Base, approved.Head, landing.Branch, LandingMessage(landing.Task))
	if conflict, ok := errors.AsType[*change.ConflictError](err); ok {
		err = fault.From(err).WithHint("%s", wayOut(id, conflict.Paths, rules.Policy.Shared))
	}
	if err != nil {
		return Landing{}, err
	}
	// Where the change was made, other edits came after it and so build on it.
	delete(landed.Behind, s.Repo.RootAt(approved.Worktree))
	landing.Commit, landing.Warnings = landed.Commit, behindWarnings(landed.Behind)
	// Other tasks know this one's work by the recorded commit, as the target has it.
	if approved.Landed != "" && (!landed.New || landing.Branch != rules.Target) {
		return landing, s.DB.Update(ctx, func(tx *store.Tx) error { return logLanding(tx, landing, s.Caller.Name) })
	}
	return landing, s.DB.Update(ctx, func(tx *store.Tx) error { return MarkLanded(tx, landing, s.Caller.Name) })
}

// LandingMessage is that of the commit which puts a task's change on a branch.
func LandingMessage(task work.Task) string {
	return fmt.Sprintf("%s\n\nSluice-Task: %s", strings.Join(strings.Fields(task.Title), " "), task.ID)
}

// MarkLanded records a landing.
func MarkLanded(tx *store.Tx, landing Landing, actor string) error {
	if err := tx.MarkLanded(landing.Submission, landing.Commit); err != nil {
		return err
	}
	return logLanding(tx, landing, actor)
}

func logLanding(tx *store.Tx, landing Landing, actor string) error {
	return tx.AddEvent("task.landed", landing.ID, actor, struct {
		Branch string `json:"branch"`
		Commit string `json:"commit"`
	}{landing.Branch, landing.Commit})
}

// wayOut says how to resolve a conflict. It only names the commands that rebuild
// shared files: no gate or reviewer has seen what they would write.
func wayOut(id string, conflicts []string, shared []policy.Shared) string {
	branch := strings.ReplaceAll(id, ":", "-") + "-approved"
	steps := []string{fmt.Sprintf("Run `sluice work land %s --branch %s`, then `git merge %[2]s`, and resolve it there.", id, branch)}
	for _, files := range shared {
		matched := slices.DeleteFunc(slices.Clone(conflicts), func(path string) bool { return !abi.Match(files.Path, path) })
		if len(matched) > 0 && files.Regenerate != "" {
			steps = append(steps, fmt.Sprintf("Rebuild %s with `%s`.", change.ListPaths(matched), files.Regenerate))
		}
	}
	return strings.Join(steps, " ")
}

func behindWarnings(behind map[string][]string) (warnings []string) {
	for _, worktree := range slices.Sorted(maps.Keys(behind)) {
		warnings = append(warnings, fmt.Sprintf(
			"uncommitted edits in %s kept the change out of %s; committing them as they are may undo it, so see `git diff HEAD` there first",
			worktree, change.ListPaths(behind[worktree])))
	}
	return warnings
}
