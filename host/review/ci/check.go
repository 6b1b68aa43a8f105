package ci

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/sluice/sluice/host/plugin"
	"github.com/sluice/sluice/host/policy"
	"github.com/sluice/sluice/host/policy/check"
	"github.com/sluice/sluice/host/policy/gate"
	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/sys/git"
	"github.com/sluice/sluice/host/work"
	"github.com/sluice/sluice/sdk/abi"
)

// Request asks what the gates make of a branch.
type Request struct {
	// Base and Head are revisions. Head defaults to HEAD.
	Base, Head string
	// Merged, if set, is the full id of a commit that the caller knows to be Head's merge into Base.
	Merged string
	// Policy is a file to use in place of the base's policy.
	Policy  string
	Context Context
	// RunChecks has the policy's checks run, and OnCheck told before each. It may be nil.
	RunChecks bool
	OnCheck   func(check.Command)
}

// Checked is the result of [Check].
type Checked struct {
	*Judgement
	// Policy names the file that judged, or is [DefaultSource].
	Policy   string   `json:"policy"`
	Warnings []string `json:"warnings,omitempty"`
	// Receipts are those of the checks that were run.
	Receipts []check.Receipt `json:"receipts,omitempty"`
	Facts    Facts           `json:"-"`
}

// Check judges a branch by the policy of its base. It changes no file and no ref of the repository.
func Check(ctx context.Context, repo *git.Repo, loader *plugin.Loader, evidence gate.Evidence, request Request) (*Checked, error) {
	return request.check(ctx, repo, loader, evidence, func(files plugin.Files) (_ *policy.Resolved, _ string, err error) {
		if request.Policy != "" {
			if files, err = PolicyFile(request.Policy, files); err != nil {
				return nil, "", err
			}
		}
		rules, source, err := Rules(ctx, loader, files)
		if errors.Is(err, fault.InvalidPolicy) && request.Policy == "" {
			broken := fault.From(err)
			err = broken.WithHint("%s To judge the change that mends it, give a sound policy with --policy.", broken.Hint)
		}
		return rules, source, err
	})
}

// CheckBy is [Check] with the rules given. Source says where they are from.
func CheckBy(ctx context.Context, repo *git.Repo, loader *plugin.Loader, evidence gate.Evidence, rules *policy.Resolved, source string, request Request) (*Checked, error) {
	return request.check(ctx, repo, loader, evidence, func(plugin.Files) (*policy.Resolved, string, error) { return rules, source, nil })
}

// open returns the branch to judge, and names the branches that the context does not.
func (request *Request) open(ctx context.Context, repo *git.Repo, base string) (*Branch, error) {
	rev := cmp.Or(request.Head, "HEAD")
	head, err := Commit(ctx, repo, rev)
	if err != nil {
		return nil, err
	}
	var naming errgroup.Group
	for branch, rev := range map[*string]string{&request.Context.Branch: rev, &request.Context.BaseBranch: request.Base} {
		if *branch == "" && !git.IsID(rev) {
			naming.Go(func() (err error) { *branch, err = repo.BranchOf(ctx, rev); return err })
		}
	}
	branch, err := OpenBranch(ctx, repo, base, head)
	unnamed := naming.Wait()
	return branch, cmp.Or(err, unnamed)
}

// rulesOf finds the rules to judge by, given the files of the base, and says where they are from.
type rulesOf func(base plugin.Files) (rules *policy.Resolved, source string, _ error)

func (request *Request) check(ctx context.Context, repo *git.Repo, loader *plugin.Loader, evidence gate.Evidence, find rulesOf) (*Checked, error) {
	repo, end := repo.Session()
	defer end()
	base, err := Commit(ctx, repo, request.Base)
	if err != nil {
		return nil, err
	}
	var branch *Branch
	var opening errgroup.Group
	opening.Go(func() (err error) { branch, err = request.open(ctx, repo, base); return err })
	rules, source, err := find(plugin.Commit(repo, base))
	unopened := opening.Wait()
	if branch != nil {
		defer branch.Close()
	}
	if err := cmp.Or(err, unopened); err != nil {
		return nil, err
	}
	head := branch.change.Head
	facts, warnings, err := request.Context.Facts(ctx, repo, base, head)
	if err != nil {
		return nil, err
	}
	facts.Evidence, facts.Merged = evidence, request.Merged
	var receipts []check.Receipt
	if request.RunChecks {
		facts.RunChecks = func(job check.Job) (_ []check.Receipt, err error) {
			job.Landed, job.OnStart = []string{base}, request.OnCheck
			receipts, err = check.NewRunner(repo, check.Options{}).Run(ctx, job)
			for i := range receipts { // there is no store to keep them in
				receipts[i].Roll, receipts[i].BaseRoll = nil, nil
			}
			return receipts, err
		}
	}
	judgement, err := branch.judge(ctx, loader, rules, facts)
	if err != nil {
		return nil, err
	}
	for _, review := range facts.Reviews {
		if review.Verdict == abi.ReviewPass && !review.Lapsed && work.Wrote(review.Reviewer, nil, judgement.Change.Writers) {
			warnings = append(warnings, fmt.Sprintf("the approval by %s does not count: they wrote or amended a commit of the change", review.Reviewer))
		}
	}
	warnings = append(warnings, judgement.idleAcceptances(facts)...)
	if len(judgement.Change.Files) == 0 {
		warnings = append(warnings, fmt.Sprintf("%.12s brings no change to %s; uncommitted work is not judged", head, request.Base))
	}
	if slices.ContainsFunc(judgement.Change.Files, isPolicyFile) {
		if err := vet(ctx, loader, plugin.Commit(repo, head)); err != nil {
			warnings = append(warnings, "once merged, this change's policy could judge nothing: "+err.Error())
		}
	}
	return &Checked{judgement, source, warnings, receipts, facts}, ctx.Err()
}

// idleAcceptances says why each that has let nothing through has not.
func (j *Judgement) idleAcceptances(facts Facts) (warnings []string) {
	found, cutShort := map[string]bool{}, false
	for _, ruling := range j.Gates {
		for _, finding := range ruling.Findings {
			found[finding.Fingerprint], cutShort = true, cutShort || finding.Rule == abi.RuleMore
		}
	}
	for _, a := range facts.Acceptances {
		if work.Wrote(a.Reviewer, facts.Task.Authors, j.Change.Writers) {
			warnings = append(warnings, uncounted(a, "they had a hand in the change"))
		} else if !found[a.Fingerprint] && !cutShort {
			warnings = append(warnings, uncounted(a, "no finding has that fingerprint now"))
		}
	}
	return warnings
}

func isPolicyFile(file abi.File) bool {
	return slices.ContainsFunc(file.Paths(), func(name string) bool { return strings.HasPrefix(name, path.Dir(policy.Path)+"/") })
}
