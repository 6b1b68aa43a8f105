package api

import (
	"cmp"
	"context"

	"github.com/sluice/sluice/host"
	"github.com/sluice/sluice/host/work"
	"github.com/sluice/sluice/host/work/importer"
	"github.com/sluice/sluice/sdk/abi"
)

// Subject is the request of an operation on one task.
type Subject struct {
	work.Ref
	Reason string `json:"reason,omitzero"`
}

// BoardRequest names a board.
type BoardRequest struct {
	ID    string `json:"board_id"`
	Title string `json:"title,omitzero"`
}

// CreateBoard adds an empty board.
var CreateBoard = declare("board/create", planners, func(ctx context.Context, h *host.Host, in BoardRequest) (work.Board, error) {
	return h.Work.CreateBoard(ctx, in.ID, in.Title)
})

// Boards lists the boards, with their counts.
var Boards = noRequest(declare("board/list", anyone, func(ctx context.Context, h *host.Host, _ none) ([]work.Board, error) {
	return h.Work.Boards(ctx)
}))

// Board returns one board.
var Board = declare("board/status", anyone, func(ctx context.Context, h *host.Host, in BoardRequest) (work.Board, error) {
	return h.Work.Board(ctx, in.ID)
})

// Tasks returns those that match, oldest first.
var Tasks = declare("work/list", anyone, func(ctx context.Context, h *host.Host, in work.Filter) ([]work.Task, error) {
	found := []work.Task{}
	err := h.Work.Each(ctx, in, func(task work.Task) error {
		found = append(found, task)
		return nil
	})
	return found, err
})

// Report explains where a task stands.
var Report = declare("work/status", anyone, func(ctx context.Context, h *host.Host, in work.Ref) (work.Report, error) {
	return h.Work.Report(ctx, in.ID)
})

// Log returns a task's events.
var Log = declare("work/log", anyone, func(ctx context.Context, h *host.Host, in work.Ref) ([]work.Event, error) {
	return h.Work.Log(ctx, in.ID)
})

// Create adds a task.
var Create = declare("work/create", planners, func(ctx context.Context, h *host.Host, in work.Spec) (work.Task, error) {
	return h.Work.Create(ctx, in)
})

type editRequest struct {
	work.Ref
	Spec work.Spec `json:"task"`
}

var replace = declare("work/edit", planners, func(ctx context.Context, h *host.Host, in editRequest) (work.Task, error) {
	return h.Work.Edit(ctx, in.Ref, func(spec *work.Spec) { *spec = in.Spec })
})

// Edit changes a task's description.
func Edit(ctx context.Context, c *Client, ref work.Ref, edit func(*work.Spec)) (work.Task, error) {
	if !c.Remote() {
		return c.host.Work.Edit(ctx, ref, edit)
	}
	now, err := Report(ctx, c, work.Ref{ID: ref.ID})
	if err != nil {
		return work.Task{}, err
	}
	edit(&now.Spec)
	ref.Revision = cmp.Or(ref.Revision, now.Revision)
	return replace(ctx, c, editRequest{ref, now.Spec})
}

// drafts travel with their places, which a task's own JSON leaves out.
type drafts struct {
	Tasks  []work.Draft `json:"tasks"`
	Places []string     `json:"places,omitzero"`
}

func pack(tasks []work.Draft) drafts {
	packed := drafts{tasks, make([]string, len(tasks))}
	for i, task := range tasks {
		packed.Places[i] = task.Place
	}
	return packed
}

func (p drafts) unpack() []work.Draft {
	for i := range min(len(p.Tasks), len(p.Places)) {
		p.Tasks[i].Place = p.Places[i]
	}
	return p.Tasks
}

type importRequest struct {
	drafts
	Board  string `json:"board_id,omitzero"`
	DryRun bool   `json:"dry_run,omitzero"`
}

var importDrafts = declare("work/import", planners, func(ctx context.Context, h *host.Host, in importRequest) (work.Imported, error) {
	if in.DryRun {
		return h.Work.DryImport(ctx, in.unpack(), in.Board)
	}
	return h.Work.Import(ctx, in.unpack(), in.Board)
})

// Import adds all of some tasks or none.
func Import(ctx context.Context, c *Client, tasks []work.Draft) (work.Imported, error) {
	return importDrafts(ctx, c, importRequest{drafts: pack(tasks)})
}

// ImportFile adds all of a file's tasks or none.
func ImportFile(ctx context.Context, c *Client, request importer.Request) (importer.Report, error) {
	tasks, notes, err := importer.Read(ctx, c.policies, request)
	if err != nil {
		return importer.Report{}, err
	}
	imported, err := importDrafts(ctx, c, importRequest{pack(tasks), request.Board, request.DryRun})
	return importer.Report{Imported: imported, DryRun: request.DryRun, Notes: append([]abi.ImportNote{}, notes...)}, err
}

// ImportFormats lists the formats that [ImportFile] reads.
func ImportFormats(ctx context.Context, c *Client) ([]string, error) {
	offer, err := c.policies.Offer(ctx, abi.KindImporter)
	if err != nil {
		return nil, err
	}
	return importer.Formats(offer), nil
}

type decomposeRequest struct {
	work.Proof
	drafts
}

var decompose = declare("work/decompose", planners, func(ctx context.Context, h *host.Host, in decomposeRequest) (work.Decomposition, error) {
	return h.Work.Decompose(ctx, in.Proof, in.unpack())
})

// Decompose splits a claimed task into parts.
func Decompose(ctx context.Context, c *Client, proof work.Proof, parts []work.Draft) (work.Decomposition, error) {
	return decompose(ctx, c, decomposeRequest{proof, pack(parts)})
}

// Cancel gives a task up.
var Cancel = declare("work/cancel", planners, func(ctx context.Context, h *host.Host, in Subject) (work.Task, error) {
	return h.Work.Cancel(ctx, in.Ref, in.Reason)
})

// Retry reopens a task that is in review, blocked or cancelled.
var Retry = declare("work/retry", planners, func(ctx context.Context, h *host.Host, in work.Ref) (work.Task, error) {
	return h.Work.Retry(ctx, in)
})

// Recover takes a claim from its owner.
var Recover = declare("work/recover", operators, func(ctx context.Context, h *host.Host, in Subject) (work.Task, error) {
	return h.Work.Recover(ctx, in.Ref, in.Reason)
})

// Publish shows a board to the public, or hides it again.
func (l Local) Publish(ctx context.Context, board string, published bool) (work.Board, error) {
	return l.host.Work.Publish(ctx, board, published)
}
