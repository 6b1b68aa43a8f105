package note

import (
	"cmp"
	"context"
	"path"
	"slices"

	"github.com/sluice/sluice/host/policy/gate"
	"github.com/sluice/sluice/sdk/abi"
	"github.com/sluice/sluice/store"
)

// maxGateNotes is how many a gate is told of.
const maxGateNotes = 200

// ForGates returns what the capability evidence.read reads.
func (s *Service) ForGates() gate.Evidence { return forGates{s} }

type forGates struct{ *Service }

func (g forGates) Impact(ctx context.Context, in abi.GateInput, bounds abi.ImpactParams) (abi.Impact, error) {
	impact, err := g.Evidence.OfChange(ctx, in.Task.ID, in.Change.Base, in.Change.Head, bounds)
	return impact.Impact, err
}

func (g forGates) Notes(ctx context.Context, in abi.GateInput) (found []abi.Note, _ error) {
	places := map[string]bool{"task:" + in.Task.ID: true}
	for _, file := range in.Change.Files {
		for _, place := range file.Paths() {
			for ; place != "." && !places[place]; place = path.Dir(place) {
				places[place] = true
			}
		}
	}
	notes, err := store.Read(ctx, g.DB, func(tx *store.Tx) ([]Note, error) {
		var hits []hit
		for place := range places {
			ids, err := tx.NotesAt(place, maxGateNotes)
			if err != nil {
				return nil, err
			}
			for _, id := range ids {
				hits = append(hits, hit{note: id})
			}
		}
		slices.SortFunc(hits, func(a, b hit) int { return cmp.Compare(b.note, a.note) })
		return best(tx, slices.Compact(hits), 0, maxGateNotes, func(n Note) bool { return n.Current && inScope(n, in.Task.ID, in.Task.Board) })
	})
	for _, n := range g.hold(ctx, notes) {
		found = append(found, n.Observation())
	}
	return found, err
}
