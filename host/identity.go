package host

import (
	"context"

	"github.com/sluice/sluice/host/agent"
	"github.com/sluice/sluice/host/knowledge/note"
	"github.com/sluice/sluice/host/review"
	"github.com/sluice/sluice/host/work"
	"github.com/sluice/sluice/store"
)

// Agents returns what names the sessions of coding agents.
func (h *Host) Agents() agent.Service { return agent.Service{DB: h.DB, Policies: h.Policies} }

// ApproveFromShell is [review.Service.Approve] for a reviewer whose name was typed, perhaps by
// the very agent that did the work. A caller that a server has proven reviews in its own name
// alone, so that its sessions can neither pass one another's work nor count as several.
func (h *Host) ApproveFromShell(ctx context.Context, ref work.Ref, opinion review.Opinion) (review.Outcome, error) {
	if caller := h.env.Caller; caller.Authenticated {
		opinion.Reviewer = caller.Principal()
		return h.Review.Approve(ctx, ref, opinion)
	}
	task, err := store.Read(ctx, h.DB, func(tx *store.Tx) (work.Task, error) { return work.Load(tx, work.Ref{ID: ref.ID}) })
	if err == nil {
		opinion.Sessions, err = h.Agents().ShellOwners(ctx, task.Authors)
	}
	if err != nil {
		return review.Outcome{}, err
	}
	return h.Review.Approve(ctx, ref, opinion)
}

// ShellOwner names the agent's session that may have typed a command, whose notes must then
// not pass for a person's. It returns "" if there is none.
func (h *Host) ShellOwner(ctx context.Context) (string, error) {
	if h.env.Caller.Authenticated {
		return "", nil
	}
	return h.Agents().ShellOwner(ctx)
}

// MemoryFromShell returns the memory of the [Host.ShellOwner], or else of the caller.
func (h *Host) MemoryFromShell(ctx context.Context) (*note.Service, error) {
	owner, err := h.ShellOwner(ctx)
	if owner == "" {
		return h.Memory, err
	}
	return h.Memory.As(work.Caller{Name: owner}), err
}
