package policy

import (
	"context"
	"encoding/json"
	"regexp/syntax"
	"slices"

	"github.com/sluice/sluice/host/plugin"
	"github.com/sluice/sluice/host/policy/gate"
	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/sys/jsonc"
	"github.com/sluice/sluice/runtime"
	"github.com/sluice/sluice/sdk/abi"
)

// Resolved is a policy whose gates are tied to modules and grants. Built-in
// gates are always those of the running binary.
type Resolved struct {
	*Applied
	// plugins and configs have one element for each of [Policy.gateEntries].
	plugins []plugin.Plugin
	configs []json.RawMessage
	offered []plugin.Plugin
}

// Resolve ties a policy that is not yet trusted to its plugins. It checks the
// modules in files against the lock, and each gate's name and settings against
// the manifests, and reads the files that those settings name. It needs no store, and loads Wasm only for a manifest that is
// not cached.
func Resolve(ctx context.Context, loader *plugin.Loader, files plugin.Files, a *Applied) (*Resolved, error) {
	offered, err := loader.Verify(ctx, files, a.Lock, abi.KindGate)
	if err != nil {
		return nil, err
	}
	return resolve(ctx, loader, files, a, offered)
}

// ResolveGates is [Resolve] for one who will only judge by the policy. It compiles no module
// that the gates do not use, and so finds no fault in such a module's manifest.
// It starts to load their [Resolved.Usual] modules.
func ResolveGates(ctx context.Context, loader *plugin.Loader, files plugin.Files, a *Applied) (*Resolved, error) {
	var names []string
	for _, entry := range a.Policy.gateEntries() {
		var use string
		if err := entry.Get("use").Decode(&use); err != nil {
			return nil, err
		}
		names = append(names, use)
	}
	offered, err := loader.VerifyGates(ctx, files, a.Lock, names)
	if err != nil {
		return nil, err
	}
	known := gateNames(offered)
	if slices.ContainsFunc(names, func(name string) bool { return !slices.Contains(known, name) }) {
		return Resolve(ctx, loader, files, a) // whose error can suggest any gate of the lock
	}
	for _, entry := range a.Policy.root.Get("gates").Elements() { // they load while their settings are checked
		if p, err := pluginOf(ctx, loader, entry, offered); err == nil && isUsual(p) {
			loader.Preload(p.Digest)
		}
	}
	return resolve(ctx, loader, files, a, offered)
}

func resolve(ctx context.Context, loader *plugin.Loader, files plugin.Files, a *Applied, offered []plugin.Plugin) (*Resolved, error) {
	a, err := a.withGateFiles(ctx, files, offered)
	if err != nil {
		return nil, err
	}
	return bind(ctx, loader, a, offered)
}

// gateEntries returns the entries of "gates", and then those that screen notes.
func (p *Policy) gateEntries() (entries []jsonc.Node) {
	for _, list := range []jsonc.Node{p.root.Get("gates"), p.root.Get("notes").Get("gates")} {
		for _, entry := range list.Elements() {
			entries = append(entries, entry)
		}
	}
	return entries
}

// bind gives each gate the first plugin on offer that has its name, and the files that it names.
func bind(ctx context.Context, loader *plugin.Loader, a *Applied, offered []plugin.Plugin) (*Resolved, error) {
	applied, policy := *a, *a.Policy
	applied.Policy, policy.gateFiles = &policy, nil
	r := &Resolved{Applied: &applied, offered: offered}
	for _, entry := range policy.gateEntries() {
		p, err := pluginOf(ctx, loader, entry, offered)
		if err != nil {
			return nil, err
		}
		config, err := configOf(entry.Get("with"), p, func(_ jsonc.Node, name string) (string, error) {
			policy.gateFiles = append(policy.gateFiles, name)
			return a.Named[name], nil
		})
		if err != nil {
			return nil, err
		}
		r.plugins, r.configs = append(r.plugins, p), append(r.configs, config)
	}
	return r, nil
}

// pluginOf returns the plugin of an entry, ready for use and with the entry's grants.
func pluginOf(ctx context.Context, loader *plugin.Loader, entry jsonc.Node, offered []plugin.Plugin) (plugin.Plugin, error) {
	p, err := findGate(entry, offered)
	if err != nil {
		return p, err
	}
	var grants []abi.Capability
	if err := entry.Get("grants").Decode(&grants); err != nil {
		return p, err
	}
	if p, err = p.Granted(grants); err != nil {
		return p, entry.Get("grants").Errorf("%s", err.Error()).WithHint("%s", fault.From(err).Hint)
	}
	return loader.Locate(ctx, p)
}

func findGate(entry jsonc.Node, offered []plugin.Plugin) (plugin.Plugin, error) {
	var use string
	if err := entry.Get("use").Decode(&use); err != nil {
		return plugin.Plugin{}, err
	}
	if i := slices.IndexFunc(offered, func(p plugin.Plugin) bool { return p.Name == use }); i >= 0 {
		return offered[i], nil
	}
	err := entry.Get("use").Unknown("gate", use, gateNames(offered))
	return plugin.Plugin{}, err.WithHint("%s Add a gate of your own with `sluice plugin add FILE`.", err.Hint)
}

func gateNames(plugins []plugin.Plugin) []string {
	var names []string
	for _, p := range plugins {
		if p.Kind == abi.KindGate {
			names = append(names, p.Name)
		}
	}
	return names
}

func checkUse(entry jsonc.Node, p plugin.Plugin) error {
	if p.Kind != abi.KindGate {
		return entry.Get("use").Errorf("plugin %q is of kind %q, not a gate", p.Name, p.Kind).WithHint("`sluice plugin list` shows each plugin's kind.")
	}
	return CheckSettings(entry.Get("with"), p)
}

// CheckSettings holds a "with" value to its plugin's schema.
func CheckSettings(with jsonc.Node, p plugin.Plugin) error {
	if p.ConfigSchema == nil {
		return nil
	}
	schema, err := jsonc.ParseSchema(p.ConfigSchema)
	if err != nil {
		return fault.InvalidPlugin.New("plugin %q has an unusable config_schema: %w", p.Name, err).
			WithHint("It must be a JSON Schema of draft 7 or 2020-12 that refers to no other document.")
	}
	if err := schema.Check(with); err != nil {
		return err
	}
	return schema.CheckFormats(with, checkFormat)
}

// checkFormat holds a string to the formats that the SDK puts in a schema.
func checkFormat(n jsonc.Node, format, text string) error {
	switch format {
	case "path-pattern":
		return checkPattern(n, text)
	case "regex":
		return checkRegexp(n, text)
	case abi.NamesFormat:
		return checkPerson(n, text)
	}
	return nil
}

func checkRegexp(n jsonc.Node, text string) error {
	if _, err := syntax.Parse(text, syntax.Perl); err != nil {
		return n.Errorf("%w", err).WithHint("The syntax is RE2, which has no look-around. JSON doubles each backslash.")
	}
	return nil
}

// Gates returns the gates whose condition holds or cannot be decided, in the policy's order.
func (r *Resolved) Gates(in abi.GateInput) []gate.Gate {
	limits := r.Policy.Limits.ForRuntime()
	var gates []gate.Gate
	for i, g := range r.Policy.Gates {
		if p, applies := r.plugins[i], g.When.decide(facts{&in}); applies.possible && concerns(p, in.Change) {
			gates = append(gates, gate.Gate{
				Name: g.Name, Plugin: g.Use, Mode: g.Mode, Config: r.configs[i], Digest: p.Digest, Grants: p.Grants, Limits: limits, Doubt: applies.doubt,
			})
		}
	}
	return gates
}

// concerns reports whether a change touches the paths to which a plugin confines itself.
func concerns(p plugin.Plugin, change abi.Change) bool {
	if len(p.Paths) == 0 {
		return true
	}
	selects := abi.NewPatternSet(p.Paths...).Match
	return slices.ContainsFunc(change.Files, func(f abi.File) bool { return slices.ContainsFunc(f.Paths(), selects) })
}

// Digests names every module that a gate may need.
func (r *Resolved) Digests() []string { return r.digests(func(plugin.Plugin) bool { return true }) }

// Usual names the modules for [plugin.Loader.Preload]: all but the built-in ones that concern few changes.
func (r *Resolved) Usual() []string { return r.digests(isUsual) }

func isUsual(p plugin.Plugin) bool { return len(p.Paths) == 0 || p.Source != plugin.BuiltinSource }

func (r *Resolved) digests(wanted func(plugin.Plugin) bool) []string {
	var digests []string
	for _, p := range r.plugins[:len(r.Policy.Gates)] {
		if wanted(p) {
			digests = append(digests, p.Digest)
		}
	}
	slices.Sort(digests)
	return slices.Compact(digests)
}

// GateView describes a resolved gate to people and scripts.
type GateView struct {
	Gate
	Grants []abi.Capability `json:"grants"`
	Digest string           `json:"sha256"`
	Source string           `json:"source"`
}

func (r *Resolved) views() []GateView {
	views := make([]GateView, len(r.Policy.Gates))
	for i, p := range r.plugins[:len(views)] {
		views[i] = GateView{r.Policy.Gates[i], p.Grants, p.Digest, p.Source}
	}
	return views
}

// ForRuntime returns the limits as the sandbox takes them.
func (l Limits) ForRuntime() runtime.Limits {
	return runtime.Limits{Time: l.Timeout.Duration, Memory: int(l.Memory)}
}
