package policy

import (
	"context"
	"encoding/json"

	"github.com/sluice/sluice/host/plugin"
	"github.com/sluice/sluice/host/policy/gate"
)

// Notes says what a note, a hand-over or a summary must pass before it is stored, and how notes are searched.
type Notes struct {
	Gates      []NoteGate `json:"gates" jsonschema:"The gates that must pass each text, which they see as the message of a commit with no id. By default, the built-in secrets."`
	Embeddings Embeddings `json:"embeddings" jsonschema:"An OpenAI-compatible endpoint, with which notes are also found by their meaning."`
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
	r, err := InForce{loader: loader}.Resolve(ctx, a)
	if err != nil {
		return nil, err
	}
	for i := len(a.Policy.Gates); i < len(r.plugins); i++ {
		p := r.plugins[i]
		gates = append(gates, gate.Gate{Name: p.Name, Plugin: p.Name, Config: r.configs[i], Digest: p.Digest, Grants: p.Grants, Limits: a.Policy.Limits.ForRuntime()})
	}
	return gates, nil
}
