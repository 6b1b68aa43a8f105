package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/sluice/sluice/host/plugin"
	"github.com/sluice/sluice/host/policy"
	"github.com/sluice/sluice/host/review/ci"
	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/sys/git"
	"github.com/sluice/sluice/host/work"
	"github.com/sluice/sluice/sdk/abi"
)

// GateCheckRequest asks what the gates make of a branch.
type GateCheckRequest struct {
	// Base and Head are revisions. Head defaults to HEAD.
	Base, Head string
	// Policy is a file to use in place of the base's policy.
	Policy  string
	Context ci.Context
}

// GateCheck is the result of [Env.CheckGates].
type GateCheck struct {
	*ci.Judgement
	// Policy names the file that judged, or is [ci.DefaultSource].
	Policy   string   `json:"policy"`
	Warnings []string `json:"warnings,omitempty"`
}

// CheckGates judges a branch by the policy of its base. It needs no store, and
// changes nothing in the repository.
func (e Env) CheckGates(ctx context.Context, request GateCheckRequest) (*GateCheck, error) {
	repo, err := git.Open(ctx, e.Dir)
	if err != nil {
		return nil, err
	}
	base, err := ci.Commit(ctx, repo, request.Base)
	if err != nil {
		return nil, err
	}
	files := plugin.Commit(repo, base)
	if request.Policy != "" {
		if files, err = ci.PolicyFile(request.Policy, files); err != nil {
			return nil, err
		}
	}
	loader := plugin.NewLoader(e.CacheDir, nil)
	defer loader.Close()
	rules, source, err := ci.Rules(ctx, loader, files)
	if errors.Is(err, fault.InvalidPolicy) && request.Policy == "" {
		broken := fault.From(err)
		return nil, broken.WithHint("%s To judge the change that mends it, give a sound policy with --policy.", broken.Hint)
	} else if err != nil {
		return nil, err
	}

	head, err := ci.Commit(ctx, repo, cmp.Or(request.Head, "HEAD"))
	if err != nil {
		return nil, err
	}
	facts, warnings, err := request.Context.Facts(ctx, repo, base, head)
	if err != nil {
		return nil, err
	}
	facts.Evidence = storedEvidence{e}
	judgement, err := ci.Range(ctx, repo, loader, rules, base, head, facts)
	if err != nil {
		return nil, err
	}
	for _, review := range facts.Reviews {
		if review.Verdict == abi.ReviewPass && !review.Lapsed && work.Wrote(review.Reviewer, nil, judgement.Change.Writers) {
			warnings = append(warnings, fmt.Sprintf("the approval by %s does not count: they wrote or amended a commit of the change", review.Reviewer))
		}
	}
	if len(judgement.Change.Files) == 0 {
		warnings = append(warnings, fmt.Sprintf("%.12s brings no change to %s; uncommitted work is not judged", head, request.Base))
	}
	if slices.ContainsFunc(judgement.Change.Files, isPolicyFile) {
		if _, _, err := ci.Rules(ctx, loader, plugin.Commit(repo, head)); err != nil {
			warnings = append(warnings, "once merged, this change's policy could judge nothing: "+err.Error())
		}
	}
	return &GateCheck{judgement, source, warnings}, ctx.Err()
}

func isPolicyFile(file abi.File) bool {
	return slices.ContainsFunc(file.Paths(), func(name string) bool { return strings.HasPrefix(name, path.Dir(policy.Path)+"/") })
}
