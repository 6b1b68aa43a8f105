package policy

import (
	"context"
	"encoding/json"

	"github.com/sluice/sluice/host/plugin"
	"github.com/sluice/sluice/host/policy/gate"
	"github.com/sluice/sluice/sdk/abi"
)

// Notes says what a note, a hand-over or a summary must pass before it is stored.
type Notes struct {
	Gates []NoteGate `json:"gates" jsonschema:"The gates that must pass each text, which they see as the message of a commit with no id. By default, the built-in secrets."`
}

// NoteGate is one use of a gate plugin on notes.
type NoteGate struct {
	Use  string          `json:"use" jsonschema:"The name of a built-in or added gate plugin."`
	With json.RawMessage `json:"with" jsonschema:"The settings of the plugin."`
}

func (p *Policy) checkNotes() error {
	for _, n := range p.root.Get("notes").Get("gates").Elements() {
		if err := n.Require("use"); err != nil {
			return err
		}
	}
	return nil
}

// NoteGates returns the gates that screen notes. The loader must know the policy's modules.
func (a *Applied) NoteGates(ctx context.Context, loader *plugin.Loader) (gates []gate.Gate, _ error) {
	if !a.Policy.root.Get("notes").Get("gates").Exists() {
		a = Fallback()
	}
	offer, err := loader.Offer(ctx, abi.KindGate, a.Lock)
	if err != nil {
		return nil, err
	}
	for _, g := range a.Policy.Notes.Gates {
		p, err := offer.Find(g.Use)
		if err != nil {
			return nil, err
		}
		gates = append(gates, gate.Gate{Name: g.Use, Plugin: g.Use, Config: g.With, Digest: p.Digest, Grants: p.Grants, Limits: a.Policy.Limits.ForRuntime()})
	}
	return gates, nil
}
