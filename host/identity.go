package host

import (
	"context"

	"github.com/sluice/sluice/host/agent"
	"github.com/sluice/sluice/host/memory"
	"github.com/sluice/sluice/host/review"
	"github.com/sluice/sluice/host/work"
	"github.com/sluice/sluice/store"
)

func (h *Host) agents() agent.Service { return agent.Service{DB: h.db, Policies: h.policies} }

// Identifier is [agent.Service.Identifier].
func (h *Host) Identifier(name string) *agent.Identifier { return h.agents().Identifier(name) }

// ApproveFromShell is [review.Service.Approve] for a reviewer whose name was
// typed, perhaps by the very agent that did the work.
func (h *Host) ApproveFromShell(ctx context.Context, ref work.Ref, opinion review.Opinion) (review.Outcome, error) {
	task, err := store.Read(ctx, h.db, func(tx *store.Tx) (work.Task, error) { return work.Load(tx, work.Ref{ID: ref.ID}) })
	if err == nil {
		opinion.Sessions, err = h.agents().ShellOwners(ctx, task.Authors)
	}
	if err != nil {
		return review.Outcome{}, err
	}
	return h.Review.Approve(ctx, ref, opinion)
}

// MemoryFromShell returns the memory for a command that an agent may have typed, whose
// notes must then not pass for a person's.
func (h *Host) MemoryFromShell(ctx context.Context) (*memory.Service, error) {
	owner, err := h.agents().ShellOwner(ctx)
	if owner == "" {
		return h.Memory, err
	}
	return h.Memory.As(work.Caller{Name: owner}), err
}
