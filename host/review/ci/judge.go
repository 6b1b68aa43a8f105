// Package ci puts a range of commits before a policy's gates, with no task
// and no store. Unless it is asked to run the checks, it runs no command and writes nothing.
//
// It is not a public API; only sdk/... is.
package ci

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/sluice/sluice/host/policy"
	"github.com/sluice/sluice/host/policy/check"
	"github.com/sluice/sluice/host/policy/gate"
	"github.com/sluice/sluice/host/policy/person"
	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/sys/git"
	"github.com/sluice/sluice/host/work"
	"github.com/sluice/sluice/sdk/abi"
)

// Facts are what commits cannot tell about a change. The caller vouches that
// they are about exactly the commit that is judged.
type Facts struct {
	// Task stands for the work. Its title, objective and authors default to the commits'.
	Task abi.Task
	// Branch is the change's own, and BaseBranch the one that it is bound for. With no Pull,
	// that is by default the policy's target.
	Branch, BaseBranch string
	// Pull is nil for a run's branch. Labels that people with write access set join the Task's.
	Pull *abi.PullFacts
	// Commits are what a forge knows of the change's.
	Commits []abi.PullCommit
	// People come before the policy's own. Directory may be nil; if not, it takes the place of
	// the policy's permissions, and of its teams that are named like a forge's.
	People    abi.People
	Directory Directory
	// Reviews come oldest first.
	Reviews []work.GivenReview
	// Acceptances count unless their reviewer wrote the change. Counted are known to.
	Acceptances, Counted []abi.Acceptance
	// Earlier are commits that the branch has been at, which show who only rebased it.
	Earlier []string
	// Checks are results from elsewhere. A check of the policy's that applies and
	// has none is pending, unless only Sluice runs it.
	Checks    []abi.Check
	Overrides []gate.Override
	// Merged, if set, is a commit with the files of the branch's merge into its target. Those are judged, with the branch's commits.
	Merged string
	// Evidence may be nil.
	Evidence gate.Evidence
	// RunChecks, if set, runs the policy's checks, whose results join those from elsewhere.
	RunChecks func(check.Job) ([]check.Receipt, error)
}

// Judgement is what the gates make of a change.
type Judgement struct {
	Verdict abi.Verdict   `json:"verdict"`
	Gates   []gate.Ruling `json:"gates"`
	Checks  []abi.Check   `json:"checks"`
	Change  abi.Change    `json:"change"`
}

// Refusal returns an error that names the gates which failed or, if strict, are
// pending. It is nil if there are none.
func (j *Judgement) Refusal(strict bool) error {
	var names []string
	for _, d := range j.Gates {
		if d.Effect() == j.Verdict {
			names = append(names, d.Gate)
		}
	}
	switch {
	case j.Verdict == abi.Pending && strict && work.OnlyHeld(work.RulingsOf(j.Gates), abi.Pending):
		return fault.ChangeRefused.New("the change waits for %s", strings.Join(names, ", ")).WithHint("Mend what was found, or have a reviewer accept it.")
	case j.Verdict == abi.Fail:
		return fault.ChangeRefused.New("the change is refused by %s", strings.Join(names, ", ")).WithHint("Mend what was found, commit, and check again.")
	case j.Verdict == abi.Pending && strict:
		return fault.ChangeRefused.New("the change waits for %s", strings.Join(names, ", ")).WithHint("Check again when the reviews and results are in.")
	}
	return nil
}

// Range judges what the commit head would bring to the commit target. Both are
// full ids. Preload the rules' modules first, and they load while git works.
func Range(ctx context.Context, repo *git.Repo, modules gate.Modules, rules *policy.Resolved, target, head string, facts Facts) (*Judgement, error) {
	repo, end := repo.Session()
	defer end()
	branch, err := OpenBranch(ctx, repo, target, head)
	if err != nil {
		return nil, err
	}
	defer branch.Close()
	return branch.judge(ctx, modules, rules, facts)
}

func (b *Branch) judge(ctx context.Context, modules gate.Modules, rules *policy.Resolved, facts Facts) (*Judgement, error) {
	for _, override := range facts.Overrides {
		if err := override.Check(rules.Policy.GateNames()); err != nil {
			return nil, err
		}
	}
	if facts.Merged != "" {
		if err := b.mergeAs(ctx, facts.Merged); err != nil {
			return nil, err
		}
	}
	if facts.Pull == nil {
		facts.BaseBranch = cmp.Or(facts.BaseBranch, rules.Target)
	}
	subject, err := b.Subject(ctx, rules.Policy, facts)
	if err != nil {
		return nil, err
	}
	rulings, err := gate.Evaluate(ctx, modules, rules.Gates(subject.Input), subject)
	if err != nil {
		return nil, err
	}
	gate.ApplyOverrides(rulings, facts.Overrides)
	if pull := facts.Pull; pull != nil && pull.Draft != nil && *pull.Draft && !rules.Policy.AllowDrafts {
		held := abi.Finding{Message: "the pull request is a draft; mark it as ready for review", Rule: abi.RuleDraft}
		rulings = slices.Insert(rulings, 0, gate.Ruling{Gate: "draft", Mode: gate.Enforce, Verdict: abi.Pending, Findings: []abi.Finding{held}})
	}
	return &Judgement{gate.Verdict(rulings), rulings, subject.Input.Checks, subject.Input.Change}, nil
}

// Subject returns the branch as a policy's gates see it. They find no tasks and
// no stored state.
func (b *Branch) Subject(ctx context.Context, p *policy.Policy, facts Facts) (_ gate.Subject, err error) {
	in := abi.GateInput{Task: describe(facts.Task, b.change.Commits), Change: b.change}
	in.Change.Files, in.Change.Branch, in.Change.BaseBranch = p.MarkShared(in.Change.Files), facts.Branch, facts.BaseBranch
	if err := p.AddCommitPaths(ctx, b.repo, &in.Change); err != nil {
		return gate.Subject{}, err
	}
	if err := p.MarkJudges(ctx, b.repo, in.Change, ""); err != nil {
		return gate.Subject{}, err
	}
	if in.Change.Writers, err = person.Writers(ctx, b.repo, b.target, in.Change, facts.Earlier); err != nil {
		return gate.Subject{}, err
	}
	addAccounts(&in.Change, facts.Commits)
	people := facts.roster(p)
	if err := people.inform(ctx, p, &in, facts.Pull); err != nil {
		return gate.Subject{}, err
	}
	in.Reviews = work.CountedReviews(facts.Reviews, in.Task.Authors, in.Change.Writers)
	in.Acceptances = append(work.CountedAcceptances(facts.Acceptances, in.Task.Authors, in.Change.Writers), facts.Counted...)
	if facts.RunChecks != nil {
		receipts, err := p.Receipts(ctx, b.repo, p.Checks, in, facts.RunChecks)
		if err != nil {
			return gate.Subject{}, err
		}
		facts.Checks = withReceipts(facts.Checks, receipts)
	}
	in.Checks = results(p.Checks, in, facts.Checks)
	return gate.Subject{Input: in, Content: b.content, Tasks: noTasks, State: noState, Evidence: facts.Evidence, Learn: people.learn}, nil
}

// describe fills in from the commits what a task leaves out.
func describe(task abi.Task, commits []abi.Commit) abi.Task {
	if task.Status == "" {
		task.Status = abi.TaskInReview
	}
	if task.Title == "" {
		message := lastMessage(commits)
		_, body, _ := strings.Cut(message, "\n")
		task.Title, task.Objective = git.Commit{Message: message}.Subject(), cmp.Or(task.Objective, strings.TrimSpace(body))
	}
	if len(task.Authors) == 0 {
		for _, commit := range commits {
			task.Authors = append(task.Authors, commit.Author)
		}
		task.Authors = slices.Compact(slices.Sorted(slices.Values(task.Authors)))
	}
	return task
}

// lastMessage is that of the last commit that is no merge.
func lastMessage(commits []abi.Commit) string {
	for _, commit := range slices.Backward(commits) {
		if !commit.Merge {
			return commit.Message
		}
	}
	return ""
}

// results returns the given results, and then one for each of the policy's
// checks that has none. Only the policy's own condition may skip one of its checks.
func results(checks policy.Checks, in abi.GateInput, given []abi.Check) []abi.Check {
	all := append([]abi.Check{}, given...)
	for _, check := range checks {
		due := check.When.Holds(in)
		for i, result := range all {
			if result.Name != check.Name || result.Status != abi.CheckSkipped || !result.External {
				continue
			}
			if all[i].External = due; due {
				all[i].Status, all[i].Reason = abi.CheckFailed, "it was skipped or neutral, but the policy asks for it"
			}
		}
		switch {
		case hasResult(given, check):
		case due && check.SluiceOnly:
			all = append(all, abi.Check{Name: check.Name, Status: abi.CheckSkipped, Reason: "only Sluice runs it, on landing or in `gate check --run-checks`"})
		case due:
			all = append(all, abi.Check{Name: check.Name, Status: abi.CheckPending, Reason: "no result was given"})
		default:
			all = append(all, abi.Check{Name: check.Name, Status: abi.CheckSkipped, Reason: "its condition does not hold"})
		}
	}
	return all
}

func hasResult(given []abi.Check, of policy.Check) bool {
	return slices.ContainsFunc(given, func(result abi.Check) bool { return result.Name == of.Name })
}

// withReceipts adds the results of checks that ran here. Each replaces a job of its name that gave no answer.
func withReceipts(given []abi.Check, receipts []check.Receipt) []abi.Check {
	all := slices.Clone(given)
	for _, receipt := range receipts {
		all = append(slices.DeleteFunc(all, func(c abi.Check) bool {
			return c.Name == receipt.Name && (c.Status == abi.CheckSkipped || c.Status == abi.CheckPending)
		}), receipt.Check)
	}
	return all
}

func noTasks(_ context.Context, params abi.TasksReadParams) ([]abi.Task, error) {
	if len(params.IDs) > 0 {
		return nil, fault.NotFound.New("there is no task %q, since there is no store", params.IDs[0])
	}
	return nil, nil
}

func noState(context.Context, string, string) (json.RawMessage, error) { return nil, nil }
