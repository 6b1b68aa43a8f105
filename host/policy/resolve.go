package policy

import (
	"context"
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
	plugins []plugin.Plugin // one for each of Policy.Gates
	offered []plugin.Plugin
}

// Resolve ties a policy that is not yet trusted to its plugins. It checks the
// modules in files against the lock, and each gate's name and settings against
// the manifests. It needs no store, and loads Wasm only for a manifest that is
// not cached.
func Resolve(ctx context.Context, loader *plugin.Loader, files plugin.Files, a *Applied) (*Resolved, error) {
	offered, err := loader.Verify(ctx, files, a.Lock, abi.KindGate)
	if err != nil {
		return nil, err
	}
	r, err := bind(a, offered)
	if err != nil {
		return nil, err
	}
	for i, n := range a.Policy.root.Get("gates").Elements() {
		if err := checkUse(n, r.plugins[i]); err != nil {
			return nil, err
		}
	}
	for i, n := range a.Policy.root.Get("notes").Get("gates").Elements() {
		p, err := findGate(n, a.Policy.Notes.Gates[i].Use, offered)
		if err != nil {
			return nil, err
		}
		if err := checkUse(n, p); err != nil {
			return nil, err
		}
	}
	return r, nil
}

// bind gives each gate the first plugin on offer that has its name.
func bind(a *Applied, offered []plugin.Plugin) (*Resolved, error) {
	r := &Resolved{Applied: a, offered: offered}
	for i, n := range a.Policy.root.Get("gates").Elements() {
		p, err := findGate(n, a.Policy.Gates[i].Use, offered)
		if err != nil {
			return nil, err
		}
		r.plugins = append(r.plugins, p)
	}
	return r, nil
}

func findGate(entry jsonc.Node, use string, offered []plugin.Plugin) (plugin.Plugin, error) {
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
		if _, err := syntax.Parse(text, syntax.Perl); err != nil {
			return n.Errorf("%w", err).WithHint("The syntax is RE2, which has no look-around. JSON doubles each backslash.")
		}
	}
	return nil
}

// Gates returns the gates whose condition holds, in the policy's order.
func (r *Resolved) Gates(task abi.Task, change abi.Change) []gate.Gate {
	limits := r.Policy.Limits.ForRuntime()
	var gates []gate.Gate
	for i, g := range r.Policy.Gates {
		if p := r.plugins[i]; g.When.Holds(task, change) {
			gates = append(gates, gate.Gate{Name: g.Name, Plugin: g.Use, Mode: g.Mode, Config: g.With, Digest: p.Digest, Grants: p.Grants, Limits: limits})
		}
	}
	return gates
}

// Digests names every module that a gate may need, for [plugin.Loader.Preload].
func (r *Resolved) Digests() []string {
	digests := make([]string, len(r.plugins))
	for i, p := range r.plugins {
		digests[i] = p.Digest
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
	views := make([]GateView, len(r.plugins))
	for i, p := range r.plugins {
		views[i] = GateView{r.Policy.Gates[i], p.Grants, p.Digest, p.Source}
	}
	return views
}

// ForRuntime returns the limits as the sandbox takes them.
func (l Limits) ForRuntime() runtime.Limits {
	return runtime.Limits{Time: l.Timeout.Duration, Memory: int(l.Memory)}
}
