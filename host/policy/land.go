package policy

import (
	"cmp"
	"slices"

	"github.com/sluice/sluice/host/policy/change"
)

// Land says how approved changes reach their branch.
type Land struct {
	Method Method `json:"method" jsonschema:"How a change is committed: squash (the default), rebase, which keeps its commits, or merge."`
	Batch  int    `json:"batch" jsonschema:"The most changes that one run of the checks may vouch for. By default 64; with 1, each change has a run of its own."`
}

// Method is how a change is committed.
type Method string

// The methods.
const (
	Squash Method = "squash"
	Rebase Method = "rebase"
	Merge  Method = "merge"
)

func (p *Policy) checkLand() error {
	n, methods := p.root.Get("land"), []string{string(Squash), string(Rebase), string(Merge)}
	if method := n.Get("method"); method.Exists() && !slices.Contains(methods, string(p.Land.Method)) {
		return method.Unknown("method", string(p.Land.Method), methods)
	}
	return checkPositive(n.Get("batch"), p.Land.Batch)
}

func (l *Land) fill() { l.Method, l.Batch = cmp.Or(l.Method, Squash), cmp.Or(l.Batch, 64) }

// CommitsTravel reports whether an author's own commits are pushed or landed, and not only their sum.
func (p *Policy) CommitsTravel() bool { return p.Remote != "" || p.Land.Method != Squash }

// TargetOr returns the target, unless another branch is named.
func (a *Applied) TargetOr(branch string) change.Target {
	return change.Target{Branch: cmp.Or(branch, a.Target), Remote: a.Policy.Remote}
}
