// Package policy reads a repository's review policy, resolves its gates to
// plugins, and keeps the numbered versions that operators have applied.
//
// It is not a public API; only sdk/... is.
package policy

import (
	_ "embed"
	"encoding/json"
	"slices"

	"github.com/sluice/sluice/host/gate"
	"github.com/sluice/sluice/host/jsonc"
	"github.com/sluice/sluice/sdk/abi"
)

// Path is where a repository keeps its policy.
const Path = ".sluice/policy.jsonc"

// VerifyCheck names the receipt of a task's own command, so no check may.
const VerifyCheck = "verify"

// Default is the policy of a repository that has none of its own.
//
//go:embed default.jsonc
var Default string

// Policy is a policy file that [Parse] has checked. docs/policy.md describes
// each key. Zero durations and sizes mean the host's default.
type Policy struct {
	Schema string `json:"$schema"`
	// Target is the branch that work is bound for, or "" for the one at init.
	Target    string           `json:"target"`
	Workspace Workspace        `json:"workspace"`
	Shared    []Shared         `json:"shared"`
	Checks    Checks           `json:"checks"`
	Gates     []Gate           `json:"gates"`
	Limits    Limits           `json:"limits"`
	Agents    map[string]Agent `json:"agents"`
	Factory   Factory          `json:"factory"`

	root jsonc.Node
}

// Workspace says how to make a clean checkout ready for checks.
type Workspace struct {
	Setup   string   `json:"setup"`
	Copy    []string `json:"copy"`
	Timeout Duration `json:"timeout"`
}

// Shared selects files that any task may change without a lease.
type Shared struct {
	Path       string `json:"path"`
	Regenerate string `json:"regenerate"`
}

// Checks are the policy's checks, in file order.
type Checks []Check

// Check is a command that the host runs on a change.
type Check struct {
	Name    string   `json:"-"`
	Run     string   `json:"run"`
	When    When     `json:"when"`
	Timeout Duration `json:"timeout"`
}

// Gate is one use of a gate plugin.
type Gate struct {
	Use string `json:"use"`
	// Name is distinct within the policy. It defaults to Use, and for further
	// uses of one plugin to Use with "#2", "#3" and so on.
	Name string `json:"name"`
	// With is the plugin's configuration, and defaults to an empty object.
	With json.RawMessage `json:"with"`
	Mode gate.Mode       `json:"mode"`
	When When            `json:"when"`
}

// Limits bound each call of a plugin.
type Limits struct {
	Timeout Duration `json:"timeout"`
	Memory  Size     `json:"memory"`
}

// Agent names an adapter plugin and its settings.
type Agent struct {
	Use   string          `json:"use"`
	Model string          `json:"model"`
	With  json.RawMessage `json:"with"`
}

// Factory says which agents do which job, and within what bounds.
type Factory struct {
	Pools           Pools   `json:"pools"`
	MaxParallel     int     `json:"max_parallel"`
	MaxAttempts     int     `json:"max_attempts"`
	MaxReviewRounds int     `json:"max_review_rounds"`
	BudgetUSD       float64 `json:"budget_usd"`
}

// Pools hold keys of [Policy.Agents].
type Pools struct {
	Plan      []string `json:"plan"`
	Implement []string `json:"implement"`
	Review    []string `json:"review"`
}

// When is the condition of a check or a gate. The zero value always holds.
type When struct {
	Paths []string `json:"paths,omitempty"`
}

// Holds reports whether the change touches any of the paths, by either name of
// a renamed file.
func (w When) Holds(_ abi.Task, change abi.Change) bool {
	if len(w.Paths) == 0 {
		return true
	}
	return slices.ContainsFunc(w.Paths, func(text string) bool {
		pattern, _ := abi.ParsePattern(text) // Parse has checked it
		return slices.ContainsFunc(change.Files, func(file abi.File) bool {
			return slices.ContainsFunc(file.Paths(), pattern.Match)
		})
	})
}

// SharedPaths returns the patterns of the shared files.
func (p *Policy) SharedPaths() []string {
	paths := make([]string, len(p.Shared))
	for i, shared := range p.Shared {
		paths[i] = shared.Path
	}
	return paths
}
