package policy

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/sluice/sluice/host/plugin"
	"github.com/sluice/sluice/host/policy/propose"
	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/sys/jsonc"
	"github.com/sluice/sluice/sdk/abi"
	"github.com/sluice/sluice/store"
)

// Origin says where a planned policy was read.
type Origin string

// The origins of a [Plan].
const (
	FromWorktree Origin = "worktree"
	FromCommit   Origin = "commit"
	FromDefault  Origin = "default"
	FromStore    Origin = "store"
)

// Plan is what applying a policy would change. Its text is the repository's, and
// may hold control characters.
type Plan struct {
	// Base is the version in force when the plan was made, or zero.
	Base      int64  `json:"base_version"`
	Origin    Origin `json:"origin"`
	Unchanged bool   `json:"unchanged"`
	// Diff is a unified diff of the policy, the lock and the named files against Base.
	Diff        string     `json:"diff"`
	Gates       []GateView `json:"gates"`
	NewModules  []Module   `json:"new_modules"`
	NewGrants   []Grant    `json:"new_grants"`
	NewCommands []Command  `json:"new_commands"`
	// NewPowers say what will newly happen with nobody there, as sentences.
	NewPowers []string `json:"new_powers,omitempty"`
	// Warnings are what is allowed but seldom meant, as sentences.
	Warnings []string `json:"warnings,omitempty"`
	// Proposed are the checks that the project's files suggest for its first policy.
	Proposed []propose.Check `json:"-"`

	resolved *Resolved
	// createFile says to write the policy into a worktree that has none.
	createFile bool
}

// Named returns the paths of the files that the planned policy names.
func (p *Plan) Named() []string { return slices.Sorted(maps.Keys(p.resolved.Named)) }

// Module is an added module.
type Module struct {
	Name   string `json:"name"`
	Digest string `json:"sha256"`
	Source string `json:"source"`
}

// Grant is something that an added plugin may do, or a host that a built-in may reach.
type Grant struct {
	Plugin     string         `json:"plugin"`
	Capability abi.Capability `json:"capability"`
}

// Command is something that a policy would have run, or would let through its sandbox.
type Command struct {
	// Key is its place in the policy, as in "checks.test".
	Key string `json:"key"`
	Run string `json:"run"`
}

// NeedsConsent reports whether the plan brings commands, modules, grants or powers.
func (p *Plan) NeedsConsent() bool {
	return len(p.NewCommands)+len(p.NewModules)+len(p.NewGrants)+len(p.NewPowers) > 0
}

// PlanVersion checks a stored policy, or for zero the worktree's, compiles its
// gates and compares it with the version in force. It stores nothing.
func (s *Service) PlanVersion(ctx context.Context, version int64) (*Plan, error) {
	base, err := store.Read(ctx, s.db, activeOrNone)
	if err != nil {
		return nil, err
	}
	origin, files, next, err := s.candidate(ctx, version)
	if err != nil {
		return nil, err
	}
	plan, err := s.plan(ctx, origin, files, base, next)
	if err == nil && origin == FromStore && !plan.Unchanged {
		plan.Warnings = append(plan.Warnings, "The files in .sluice/ are left as they are. `sluice policy diff` shows how they differ.")
	}
	return plan, err
}

// activeOrNone returns an empty version zero before the first.
func activeOrNone(tx *store.Tx) (*Applied, error) {
	a, err := Active(tx)
	if errors.Is(err, fault.NotInitialized) {
		return noPolicy(), nil
	}
	return a, err
}

func noPolicy() *Applied { return &Applied{Policy: &Policy{}, Lock: &plugin.Lock{}} }

func (s *Service) plan(ctx context.Context, origin Origin, files plugin.Files, base, next *Applied) (*Plan, error) {
	if err := next.checkNamed(); err != nil {
		return nil, err
	}
	r, err := Resolve(ctx, s.loader, files, next)
	if err != nil {
		return nil, err
	}
	s.loader.Preload(r.Usual()...)
	if err := s.checkAdapters(ctx, next); err != nil {
		return nil, err
	}
	if err := s.checkChatPlugin(ctx, next); err != nil {
		return nil, err
	}
	if err := s.checkForgePlugin(ctx, next); err != nil {
		return nil, err
	}
	if err := next.checkJobPlugins(ctx, s.loader); err != nil {
		return nil, err
	}
	for _, digest := range r.Usual() {
		if _, err := s.loader.Module(ctx, digest); err != nil {
			return nil, err
		}
	}
	if err := r.CheckGateFiles(ctx, s.loader); err != nil {
		return nil, err
	}
	return newPlan(origin, base, r), nil
}

func newPlan(origin Origin, base *Applied, r *Resolved) *Plan {
	return &Plan{
		Base: base.Version, Origin: origin, Unchanged: r.sameFiles(base),
		Diff:        diff(base, r.Applied),
		Gates:       r.views(),
		NewModules:  newModules(base.Lock, r.Lock),
		NewGrants:   append(newGrants(base.Lock, r.Lock), newHosts(base.Policy, r.Policy)...),
		NewCommands: newCommands(base.Policy, r.Policy),
		NewPowers:   newPowers(base.Policy, r.Policy),
		Warnings:    r.warnings(),
		resolved:    r,
	}
}

func diff(before, after *Applied) string {
	var text strings.Builder
	add := func(path, before, after string) { text.WriteString(udiff.Unified("a/"+path, "b/"+path, before, after)) }
	add(Path, jsonc.Text(before.Source), jsonc.Text(after.Source))
	add(plugin.LockPath, jsonc.Text(before.Lock.Source), jsonc.Text(after.Lock.Source))
	named := slices.AppendSeq(slices.Collect(maps.Keys(before.Named)), maps.Keys(after.Named))
	slices.Sort(named)
	for _, path := range slices.Compact(named) {
		add(path, before.Named[path], after.Named[path])
	}
	return text.String()
}

func newModules(before, after *plugin.Lock) []Module {
	modules := []Module{}
	for _, name := range slices.Sorted(maps.Keys(after.Modules)) {
		if pin := after.Modules[name]; pin.SHA256 != before.Modules[name].SHA256 {
			modules = append(modules, Module{name, pin.SHA256, pin.Source})
		}
	}
	return modules
}

func newGrants(before, after *plugin.Lock) []Grant {
	grants := []Grant{}
	for _, p := range after.Plugins() {
		for _, capability := range plugin.Beyond(before.Modules[p.Module].Plugins[p.Name].Grants, p.Grants) {
			grants = append(grants, Grant{p.Name, capability})
		}
	}
	return grants
}

// newHosts returns the grants by which a policy lets built-ins reach a host that they could not.
func newHosts(before, after *Policy) []Grant {
	known := before.hosts()
	return slices.DeleteFunc(after.hosts(), func(g Grant) bool { return slices.Contains(known, g) })
}

// Hosts returns the grants by which the policy's gates reach a host, each with its credential.
func (a *Applied) Hosts() (hosts []abi.Capability) {
	for _, grant := range slices.Concat(a.Policy.hosts(), newGrants(&plugin.Lock{}, a.Lock)) {
		if whole, _ := grant.Capability.Split(); whole == abi.HTTP {
			hosts = append(hosts, grant.Capability)
		}
	}
	return hosts
}

func (p *Policy) hosts() (grants []Grant) {
	for _, g := range p.Gates {
		for _, grant := range g.Grants {
			if whole, _ := grant.Split(); whole == abi.HTTP {
				grants = append(grants, Grant{strings.TrimSuffix(g.Use+":"+g.label(), ":"), grant})
			}
		}
	}
	return slices.Concat(grants, p.Forge.grants(), p.Intake.Source.grants(), p.Chat.grants())
}

func newCommands(before, after *Policy) []Command {
	known := before.commands()
	return slices.DeleteFunc(after.commands(), func(c Command) bool { return slices.Contains(known, c) })
}

// commands includes each agent, whose settings can name a program.
func (p *Policy) commands() []Command {
	commands := []Command{{"workspace.setup", p.Workspace.Setup}}
	for _, shared := range p.Shared {
		commands = append(commands, Command{"shared." + shared.Path, shared.Regenerate})
	}
	for _, check := range p.Checks {
		commands = append(commands, Command{"checks." + check.Name, check.Run})
	}
	for _, name := range slices.Sorted(maps.Keys(p.Agents)) {
		agent := p.Agents[name]
		commands = append(commands, Command{"agents." + name, strings.TrimSpace(agent.Use + " " + string(agent.With))},
			Command{"agents." + name + ".env", strings.Join(agent.Env, " ")})
	}
	for _, name := range slices.Sorted(maps.Keys(p.MCP.Catalogue)) {
		commands = append(commands, Command{"mcp.catalogue." + name, strings.Join(p.MCP.Catalogue[name].Command, " ")})
	}
	commands = append(commands, p.Sandbox.openings()...)
	commands = append(commands, Command{"factory.on_success", p.Factory.OnSuccess}, Command{"factory.on_decision", p.Factory.OnDecision})
	return slices.DeleteFunc(commands, func(c Command) bool { return c.Run == "" })
}

func (r *Resolved) warnings() []string {
	warnings := []string{}
	if !slices.ContainsFunc(r.Policy.Gates, func(g Gate) bool { return g.Mode.Enforces() }) {
		warnings = append(warnings, "No gate is enforced, so one PASS completes any task.")
	}
	if len(r.Policy.Checks) > 0 && !slices.ContainsFunc(r.Policy.Gates, func(g Gate) bool { return g.Use == "checks" }) {
		warnings = append(warnings, `The policy has checks but no { "use": "checks" } gate, so a failed check may not refuse a change.`)
	}
	if r.Policy.root.Get("notes").Get("gates").Exists() && !slices.ContainsFunc(r.Policy.Notes.Gates, func(g NoteGate) bool { return g.Use == "secrets" }) {
		warnings = append(warnings, `notes.gates has no { "use": "secrets" }, so a key may be stored in a note, which nobody can delete.`)
	}
	for _, p := range r.offered {
		if p.ReplacesBuiltin {
			warnings = append(warnings, fmt.Sprintf("Plugin %s of module %s is used in place of the built-in one.", p.Name, p.Module))
		}
		added := p.Kind == abi.KindGate && p.Source != plugin.BuiltinSource
		screensNotes := slices.ContainsFunc(r.Policy.Notes.Gates, func(g NoteGate) bool { return g.Use == p.Name })
		if added && !screensNotes && !slices.ContainsFunc(r.Policy.Gates, func(g Gate) bool { return g.Use == p.Name }) {
			warnings = append(warnings, fmt.Sprintf("Plugin %s is added, but no gate uses it.", p.Name))
		}
	}
	return warnings
}
