package host

import (
	"context"
	"errors"
	"slices"

	"github.com/sluice/sluice/host/knowledge/impact"
	"github.com/sluice/sluice/host/policy/gate"
	"github.com/sluice/sluice/host/review/ci"
	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/sdk/abi"
)

// ImpactRequest asks what one of three things can break.
type ImpactRequest struct {
	// Target is PATH[:SYMBOL], Task an id, and Base a revision to compare the worktree with.
	Target string `json:"target,omitzero"`
	Task   string `json:"task_id,omitzero"`
	Base   string `json:"base,omitzero"`
	abi.ImpactParams
}

// Impact answers a request. Unlike a gate, which is told so, it fails if there is no index.
func (h *Host) Impact(ctx context.Context, request ImpactRequest) (impact.Impact, error) {
	if len(slices.DeleteFunc([]string{request.Target, request.Task, request.Base}, func(s string) bool { return s == "" })) != 1 || request.Depth < 0 {
		return impact.Impact{}, fault.Usage.New("give exactly one thing to start from, and a depth from 1 if any").WithHint("Name a task, or a path such as store/db.go:Open.")
	}
	reach, err := h.impact(ctx, request)
	if err == nil && reach.Index.State == abi.IndexMissing {
		err = impact.ErrNoIndex()
	}
	return reach, err
}

func (h *Host) impact(ctx context.Context, request ImpactRequest) (none impact.Impact, _ error) {
	switch {
	case request.Task != "":
		base, head, err := h.Review.Span(ctx, request.Task)
		if err != nil {
			return none, err
		}
		return h.Evidence.OfChange(ctx, request.Task, base, head, request.ImpactParams)
	case request.Base != "":
		commit, err := ci.Commit(ctx, h.Repo, request.Base)
		if err != nil {
			return none, err
		}
		return h.Evidence.Since(ctx, commit, request.ImpactParams)
	}
	target, err := h.Evidence.Locate(request.Target)
	if err != nil {
		return none, err
	}
	return h.Evidence.Of(ctx, target, request.ImpactParams)
}

// storedEvidence opens the store only for a gate that asks. With no store there is none.
type storedEvidence struct{ env Env }

func (s storedEvidence) Impact(ctx context.Context, in abi.GateInput, bounds abi.ImpactParams) (impact abi.Impact, err error) {
	err = s.read(ctx, func(e gate.Evidence) (err error) { impact, err = e.Impact(ctx, in, bounds); return })
	return impact, err
}

func (s storedEvidence) Notes(ctx context.Context, in abi.GateInput) (notes []abi.Note, err error) {
	err = s.read(ctx, func(e gate.Evidence) (err error) { notes, err = e.Notes(ctx, in); return })
	return notes, err
}

func (s storedEvidence) read(ctx context.Context, use func(gate.Evidence) error) error {
	h, err := s.env.Open(ctx)
	if errors.Is(err, fault.NotInitialized) || errors.Is(err, fault.NeedsStore) {
		return nil
	} else if err != nil {
		return err
	}
	return errors.Join(use(h.Memory.ForGates()), h.Close())
}
