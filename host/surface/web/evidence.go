package web

import (
	"context"
	"net/http"
	"slices"

	"github.com/sluice/sluice/host/api"
	"github.com/sluice/sluice/host/knowledge/impact"
	"github.com/sluice/sluice/host/knowledge/note"
	"github.com/sluice/sluice/host/overview"
	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/sdk/abi"
)

const (
	// A task's page looks for so many dependents, and shows the nearest.
	dependentsInTask, symbolsInTask = 1000, 200
)

func (c *console) evidenceEndpoints() []endpoint {
	return append(slices.Concat(c.noteEndpoints(), c.draftEndpoints()),
		acting("/api/notes/{id}/mark", "Verifies or disputes a note, or acknowledges distress.", c.mark),
		reading(c, "/api/tasks/{id}/impact", "Returns what depends on the change that the gates last judged.", func(r *http.Request) (impact.Impact, error) {
			task, err := c.Overview().Task(r.Context(), r.PathValue("id"))
			if err != nil {
				return impact.Impact{}, err
			}
			return c.impact(r.Context(), task)
		}),
	)
}

type markRequest struct {
	Verdict string `json:"verdict" jsonschema:"verified, disputed or acknowledged."`
	Reason  string `json:"reason,omitempty"`
}

func (c *console) mark(ctx context.Context, id string, in markRequest) (note.Marked, error) {
	entry, err := note.ParseID(id)
	if err != nil {
		return note.Marked{}, err
	}
	return api.MarkNote(ctx, c.Client, api.Mark{ID: entry, Verdict: in.Verdict, Reason: in.Reason})
}

func (c *console) impact(ctx context.Context, task overview.Task) (impact.Impact, error) {
	return c.JudgedImpact(ctx, task, abi.ImpactParams{Limit: dependentsInTask})
}

type impactView struct {
	impact.Impact
	Lines []string
	Error *fault.Error
}

// impactOf returns nil where there is nothing to say.
func (c *console) impactOf(ctx context.Context, task overview.Task) *impactView {
	switch impact, err := c.impact(ctx, task); {
	case task.Change == nil || err == nil && impact.Index.State == abi.IndexMissing:
		return nil
	case err != nil:
		return &impactView{Error: api.Disclose(ctx, err)}
	default:
		return &impactView{Impact: impact, Lines: impact.Outline(symbolsInTask)}
	}
}
