package pull

import (
	"context"
	"slices"
	"strings"

	"github.com/sluice/sluice/host/policy"
	"github.com/sluice/sluice/host/policy/change"
	"github.com/sluice/sluice/host/review"
	"github.com/sluice/sluice/host/review/ci"
	"github.com/sluice/sluice/sdk/abi"
	"github.com/sluice/sluice/store"
)

// One of these and a run's id name the branch of an issue's or a job's pull request. It is not the run's
// own, which may be on the same forge, and from which the run takes off whatever people push.
const (
	IssueBranches = change.RunBranches + "issue/"
	JobBranches   = change.RunBranches + "job/"
)

// DeliveredRun returns the run of an issue or a job that a pull request's branch names, or "".
func DeliveredRun(p abi.Pull) string {
	for _, prefix := range []string{IssueBranches, JobBranches} {
		if id, ok := strings.CutPrefix(p.Branch, prefix); ok && !p.Fork {
			return id
		}
	}
	return ""
}

// agentPrefix keeps an agent from being taken for the account that has its name on the forge.
const agentPrefix = "agent:"

// addCredit tells the gates what the run of an issue or a job has shown, if its pull request still has the
// run's diff. Whatever the forge says comes after that, and so overrules it.
func (h *hearing) addCredit(ctx context.Context) error {
	id := DeliveredRun(h.Pull)
	if id == "" || h.DB == nil {
		return nil
	}
	var p store.Proposal
	var accepted []abi.Acceptance
	err := h.DB.View(ctx, func(tx *store.Tx) (err error) {
		if p, err = tx.Proposal("run " + id); err == nil {
			accepted, err = review.CountedAcceptances(tx, p.Credit.Tasks...)
		}
		return err
	})
	if err != nil || p.Credit.Head == "" || p.Base != h.Pull.Base {
		return err
	}
	if p.Credit.Head != h.head {
		if err := h.fetch(ctx, p.Credit.Head); err != nil {
			return err
		}
		if why, err := ci.WhyVoid(ctx, h.Repo, h.base, p.Credit.Head, h.head); err != nil {
			return err
		} else if why != "" {
			h.remark("the reviews and checks of run %s do not count: the diff has changed since", id)
			return nil
		}
	}
	for _, r := range p.Credit.Reviews {
		if !r.Human {
			r.Reviewer = agentPrefix + r.Reviewer
		}
		h.told.Reviews = append(h.told.Reviews, ci.Review{Reviewer: r.Reviewer, Bot: !r.Human, Verdict: ci.ReviewStateOf(abi.Approved), Commit: ci.CommitID(h.head)})
	}
	for _, result := range p.Credit.Checks {
		wanted := slices.ContainsFunc(h.policy.Checks, func(c policy.Check) bool { return c.Name == result.Name && !c.SluiceOnly })
		if wanted && !slices.ContainsFunc(h.told.Checks, func(c ci.Result) bool { return c.Name == result.Name }) {
			h.told.Checks = append(h.told.Checks, ci.Result{Name: result.Name, Source: "run " + id, Status: ci.CheckState(result.Status)})
		}
	}
	h.told.Counted = accepted
	return nil
}
