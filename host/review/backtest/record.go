// Package backtest puts the past before gates: one ruling again, exactly, or
// many before a policy that is not yet in force. It stores nothing.
//
// It is not a public API; only sdk/... is.
package backtest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/sluice/sluice/host/policy/change"
	"github.com/sluice/sluice/host/policy/gate"
	"github.com/sluice/sluice/host/work"
	"github.com/sluice/sluice/sdk/abi"
	"github.com/sluice/sluice/store"
)

// record is a stored evaluation, decoded.
type record struct {
	input   abi.GateInput
	rulings []gate.Ruling
}

func decode(evaluation store.Evaluation) (r record, err error) {
	rulings, err := work.Rulings(evaluation)
	if err != nil {
		return r, err
	}
	err = json.Unmarshal(evaluation.Input, &r.input)
	for i, stored := range evaluation.Rulings {
		ruling := rulings[i]
		d := gate.Ruling{
			Gate: ruling.Gate, Mode: ruling.Mode, Verdict: ruling.Verdict, Findings: ruling.Findings, Override: ruling.Override,
			Plugin: stored.Plugin, Digest: stored.ModuleDigest,
		}
		err = errors.Join(err, json.Unmarshal(stored.Record, &d.Record))
		r.rulings = append(r.rulings, d)
	}
	if err != nil {
		return r, fmt.Errorf("read the rulings on task %s: %w", evaluation.Task, err)
	}
	return r, nil
}

// open reads the commits that were judged, and gives the input its messages back.
func (r *record) open(ctx context.Context, depot change.Depot) (*change.Reader, error) {
	return depot.OpenJudged(ctx, &r.input.Change)
}
