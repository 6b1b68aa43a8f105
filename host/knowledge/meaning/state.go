package meaning

import (
	"context"
	"fmt"

	"github.com/dustin/go-humanize/english"

	"github.com/sluice/sluice/host/policy"
	"github.com/sluice/sluice/host/sys/safetext"
	"github.com/sluice/sluice/store"
)

// State is how search by meaning stands.
type State struct {
	Model string `json:"model"`
	// Missing counts the notes that are yet to be embedded, and Refused those that the endpoint would not take.
	Missing  int64 `json:"missing"`
	Refused  int   `json:"refused"`
	PGVector bool  `json:"pgvector"`
	// FailingSince is zero unless the last request failed.
	FailingSince store.Time `json:"failing_since,omitempty"`
	// Text says all of that to a person.
	Text string `json:"text"`
}

// StateOf returns nil if a policy names no endpoint. It reads only the store.
func StateOf(tx *store.Tx, version int64, rules *policy.Policy) (*State, error) {
	v, err := viewOf(tx, version, rules)
	if err != nil || v.off() {
		return nil, err
	}
	s := &State{Model: v.settings.Model, Missing: v.missing(), Refused: v.Refused, FailingSince: v.outage.Since}
	if s.FailingSince != 0 {
		s.Text = fmt.Sprintf("Since %s, notes are searched by %s. %s %s", s.FailingSince, Words, safetext.Sentence(v.outage.Message), v.outage.Hint)
		return s, nil
	}
	s.Text = fmt.Sprintf("Notes are searched by %s, with %s", Hybrid, s.Model)
	if s.PGVector, _, err = tx.VectorIndex(); s.PGVector {
		s.Text += " on pgvector"
	}
	if s.Text += "."; s.Missing > 0 {
		s.Text += " " + describeMissing(s.Missing)
	}
	if s.Refused > 0 {
		s.Text += fmt.Sprintf(" The endpoint has refused %s, which only words can find.", english.Plural(s.Refused, "note", ""))
	}
	return s, err
}

// State is [StateOf] for the policy in force.
func (x Index) State(ctx context.Context) (*State, error) {
	return store.Read(ctx, x.DB, func(tx *store.Tx) (*State, error) {
		rules, err := policy.Active(tx)
		if err != nil {
			return nil, err
		}
		return StateOf(tx, rules.Version, rules.Policy)
	})
}
