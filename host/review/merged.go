package review

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice/sluice/host/change"
	"github.com/sluice/sluice/host/check"
	"github.com/sluice/sluice/host/gate"
	"github.com/sluice/sluice/host/inert"
	"github.com/sluice/sluice/host/policy"
	"github.com/sluice/sluice/host/work"
	"github.com/sluice/sluice/sdk/abi"
	"github.com/sluice/sluice/store"
)

// Check returns the receipts of the policy's checks, and of the task's own, for
// the change between any two commits. It runs those that have none yet.
func (s *Service) Check(ctx context.Context, rules *policy.Applied, task work.Task, base, head string) ([]check.Receipt, error) {
	if len(rules.Policy.Checks) == 0 && task.Verify == "" {
		return nil, nil
	}
	content, err := change.Open(ctx, s.Repo, base, head)
	if err != nil {
		return nil, err
	}
	defer content.Close()
	input := abi.GateInput{Task: describeTask(task, nil), Change: abi.Change{Base: base, Head: head, Files: rules.Policy.MarkShared(content.Files())}}
	return s.runChecks(ctx, inspection{policy: rules.Policy, input: input, verify: task.Verify, worktree: s.Repo.Root})
}

// Broken returns the checks that a task's change fails once it is merged into
// tip, but for those that it was approved without.
func (s *Service) Broken(ctx context.Context, rules *policy.Applied, task work.Task, approved store.Submission, tip, merged string) ([]check.Receipt, error) {
	now, err := s.Check(ctx, rules, task, tip, merged)
	if err != nil || !slices.ContainsFunc(now, fails) {
		return nil, err
	}
	before, err := s.Check(ctx, rules, task, approved.Base, approved.Head)
	return slices.DeleteFunc(now, func(r check.Receipt) bool {
		return !fails(r) || slices.ContainsFunc(before, func(then check.Receipt) bool { return then.Name == r.Name && fails(then) })
	}), err
}

func fails(r check.Receipt) bool { return r.Status != abi.CheckPassed && r.Status != abi.CheckSkipped }

// DescribeChecks tells of each check that did not pass, with the end of its output.
func DescribeChecks(receipts []check.Receipt) string {
	const outputBytes = 4 << 10
	var parts []string
	for _, r := range receipts {
		if fails(r) {
			output := inert.Tail(r.Output, outputBytes)
			parts = append(parts, fmt.Sprintf("check %s (`%s`) fails: %s\n%s", r.Name, r.Command, r.Reason, output))
		}
	}
	return strings.TrimSpace(strings.Join(parts, "\n"))
}

// DescribeRefusal gives, beneath a headline, all that it takes to mend a change.
func DescribeRefusal(headline string, gates []work.Ruling, receipts []check.Receipt) string {
	lines := []string{headline}
	for _, ruling := range gates {
		if ruling.Effect() == abi.Fail {
			for _, finding := range ruling.Findings {
				lines = append(lines, ruling.Gate+": "+gate.Describe(finding))
			}
		}
	}
	return strings.Join(append(lines, DescribeChecks(receipts)), "\n")
}
