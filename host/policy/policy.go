// Package policy reads a repository's review policy, resolves its gates to
// plugins, and keeps the numbered versions that operators have applied.
//
// It is not a public API; only sdk/... is.
package policy

import (
	"cmp"
	_ "embed"
	"encoding/json"

	"github.com/sluice/sluice/host/policy/check"
	"github.com/sluice/sluice/host/policy/check/report"
	"github.com/sluice/sluice/host/policy/gate"
	"github.com/sluice/sluice/host/sys/jsonc"
	"github.com/sluice/sluice/sdk/abi"
)

// Path is where a repository keeps its policy.
const Path = ".sluice/policy.jsonc"

// VerifyCheck names the receipt of a task's own command, so no check may.
const VerifyCheck = check.Verify

// Default is the policy of a repository that has none of its own.
//
//go:embed default.jsonc
var Default string

// Policy is a policy file that [Parse] has checked. docs/guides/policy.md describes
// each key. Zero durations and sizes mean the host's default.
type Policy struct {
	Schema string `json:"$schema" jsonschema:"The JSON Schema that editors check this file against."`
	// Target is the branch that work is bound for, or "" for the one that init found.
	Target    string           `json:"target" jsonschema:"The branch that work is bound for. By default, the repository's default branch."`
	Remote    string           `json:"remote" jsonschema:"The git remote through which changes and branches reach other machines, such as origin."`
	Workspace Workspace        `json:"workspace" jsonschema:"How to make a clean checkout ready for checks."`
	Shared    []Shared         `json:"shared" jsonschema:"Files that any task may change without a lease."`
	Checks    Checks           `json:"checks" jsonschema:"Commands that the host runs on each change, by name."`
	Gates     []Gate           `json:"gates" jsonschema:"The plugins that judge each change."`
	Land      Land             `json:"land" jsonschema:"How approved changes reach their branch."`
	Forge     Forge            `json:"forge" jsonschema:"Where the repository's pull requests are, and how Sluice signs in there."`
	Intake    Intake           `json:"intake" jsonschema:"Which issues the conductor takes. By default, none."`
	Jobs      map[string]Job   `json:"jobs" jsonschema:"The standing work that the conductor does, by name."`
	Chat      Chat             `json:"chat" jsonschema:"Where people are told what needs them, and who may answer there. By default, nowhere."`
	Sandbox   Sandbox          `json:"sandbox" jsonschema:"What agents and checks may do beyond the default, or off."`
	Guard     Guard            `json:"guard" jsonschema:"What the hooks of coding agents deny."`
	Limits    Limits           `json:"limits" jsonschema:"Bounds on each call of a gate."`
	Agents    map[string]Agent `json:"agents" jsonschema:"The agents that runs may use, by name."`
	Factory   Factory          `json:"factory" jsonschema:"Which agents do which job, and within what bounds."`
	Notes     Notes            `json:"notes" jsonschema:"What a note must pass before it is stored, and how notes are searched."`
	MCP       MCP              `json:"mcp" jsonschema:"The MCP servers on offer to agents."`

	Teams       map[string][]string `json:"teams" jsonschema:"The members of each team, such as @acme/data, where no forge says."`
	Permissions map[string][]string `json:"permissions" jsonschema:"Who has read, write, maintain or admin permission, where no forge says."`
	Overrides   Overrides           `json:"overrides" jsonschema:"Who may waive a gate on a pull request."`
	AllowDrafts bool                `json:"allow_drafts" jsonschema:"Let a pull request pass while it is a draft."`

	root jsonc.Node
	// gateFiles are the paths that gates' settings name. Only a [Resolved] policy knows them.
	gateFiles []string
}

// Workspace says how to make a clean checkout ready for checks.
type Workspace struct {
	Setup   string   `json:"setup" jsonschema:"A shell command to run before the checks, such as one that installs dependencies."`
	Copy    []string `json:"copy" jsonschema:"Patterns of untracked files to copy in, such as .env."`
	Timeout Duration `json:"timeout" jsonschema:"How long the setup may take, such as 90s. By default 10m."`
}

// CheckWorkspace returns the workspace as a [check.Job] takes it.
func (p *Policy) CheckWorkspace() check.Workspace {
	w := p.Workspace
	return check.Workspace{Setup: w.Setup, Copy: w.Copy, Timeout: w.Timeout.Duration, Sandbox: p.Sandbox.ForChecks()}
}

// Shared selects files that any task may change without a lease.
type Shared struct {
	Path       string `json:"path" jsonschema:"A pattern from the root of the repository."`
	Regenerate string `json:"regenerate" jsonschema:"The command that rebuilds these files after a conflict."`
}

// Checks are the policy's checks, in file order.
type Checks []Check

// Check is a command that the host runs on a change.
type Check struct {
	Name    string   `json:"-"`
	Run     string   `json:"run" jsonschema:"The shell command. It passes by exiting with 0."`
	When    When     `json:"when" jsonschema:"The changes that it runs on. By default, all."`
	Timeout Duration `json:"timeout" jsonschema:"How long it may take, such as 90s. By default 10m."`

	Tests      []string `json:"tests" jsonschema:"Patterns of the test files, with their snapshots and fixtures, for report, fail_to_pass and base_tests."`
	FailToPass bool     `json:"fail_to_pass" jsonschema:"The command must also fail on the base once the change's tests are put there."`
	BaseTests  bool     `json:"base_tests" jsonschema:"The command must also pass with the base's tests in place of the change's."`

	Report     report.Format `json:"report" jsonschema:"How the command tells which tests it ran: junit, jest, go, tap, cargo or unittest. Gates then learn what became of the base's tests."`
	ReportFile string        `json:"report_file" jsonschema:"A pattern of the files that a junit or jest report is written to."`
	SluiceOnly bool          `json:"sluice_only" jsonschema:"No CI job stands for this check, so gate check does not wait for its result."`
	Output     bool          `json:"output" jsonschema:"Gates and conditions see the last 8 KiB that the command prints."`
}

// Command returns the check as a [check.Job] takes it.
func (c Check) Command() check.Command {
	return check.Command{
		Name: c.Name, Run: c.Run, Timeout: c.Timeout.Duration,
		Tests: c.Tests, Report: check.Report{Format: c.Report, File: c.ReportFile}, FailToPass: c.FailToPass, BaseTests: c.BaseTests,
	}
}

// Gate is one use of a gate plugin.
type Gate struct {
	Use string `json:"use" jsonschema:"The name of a built-in or added gate plugin."`
	// Name is distinct within the policy. It defaults to Use, and for further
	// uses of one plugin to Use with "#2", "#3" and so on. Several rules go by
	// their files, as in "rule:no-todo".
	Name string `json:"name" jsonschema:"What decisions and overrides call this gate. By default, the name of the plugin."`
	// With is the plugin's configuration, and defaults to an empty object.
	With json.RawMessage `json:"with" jsonschema:"The settings of the plugin."`
	Mode gate.Mode       `json:"mode" jsonschema:"What the verdict does: enforce (the default) holds the change up, warn shows it, shadow only records it."`
	When When            `json:"when" jsonschema:"The changes that it judges. By default, all."`
	// Grants are for a built-in. An added plugin has its own in the lock.
	Grants []abi.Capability `json:"grants,omitempty" jsonschema:"For a built-in, the hosts that it may reach, as in http:api.example.com, and narrower forms of its other capabilities."`
}

// Guard says what agents' hooks deny, besides edits to the files of others.
type Guard struct {
	Strict bool `json:"strict" jsonschema:"Also deny an edit to a file that the agent has not leased, unless it is shared."`
}

// Limits bound each call of a plugin.
type Limits struct {
	Timeout Duration `json:"timeout" jsonschema:"How long one call may take, such as 30s."`
	Memory  Size     `json:"memory" jsonschema:"How much memory one call may use, such as 512MiB."`
}

// SharedPaths returns the patterns of the shared files.
func (p *Policy) SharedPaths() []string {
	paths := make([]string, len(p.Shared))
	for i, shared := range p.Shared {
		paths[i] = shared.Path
	}
	return paths
}

// MarkShared returns a copy of files, never nil, in which those that are shared
// under all their names say so.
func (p *Policy) MarkShared(files []abi.File) []abi.File {
	shared, marked := p.SharedPaths(), make([]abi.File, len(files))
	for i, file := range files {
		file.Shared = abi.MatchAny(shared, file.Path) && abi.MatchAny(shared, cmp.Or(file.OldPath, file.Path))
		marked[i] = file
	}
	return marked
}

// GateNames returns the name of each gate, for [gate.Override.Check].
func (p *Policy) GateNames() []string {
	names := make([]string, len(p.Gates))
	for i, g := range p.Gates {
		names[i] = g.Name
	}
	return names
}
