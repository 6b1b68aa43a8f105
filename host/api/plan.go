package api

import (
	"cmp"
	"context"

	"github.com/sluice/sluice/host"
	"github.com/sluice/sluice/host/work"
	"github.com/sluice/sluice/sdk/abi"
)

// subject is the request of an operation on one task.
type subject struct {
	work.Ref
	Reason string `json:"reason,omitzero"`
}

type boardRequest struct {
	ID    string `json:"board_id"`
	Title string `json:"title,omitzero"`
}

var createBoard = declare("board/create", planners, func(ctx context.Context, h *host.Host, in boardRequest) (work.Board, error) {
	return h.Work.CreateBoard(ctx, in.ID, in.Title)
})

// CreateBoard is [work.Service.CreateBoard].
func (d *Desk) CreateBoard(ctx context.Context, id, title string) (work.Board, error) {
	return createBoard(ctx, d, boardRequest{id, title})
}

var boards = declare("board/list", anyone, func(ctx context.Context, h *host.Host, _ none) ([]work.Board, error) {
	return h.Work.Boards(ctx)
})

// Boards is [work.Service.Boards].
func (d *Desk) Boards(ctx context.Context) ([]work.Board, error) {
	return boards(ctx, d, none{})
}

var boardOp = declare("board/status", anyone, func(ctx context.Context, h *host.Host, in boardRequest) (work.Board, error) {
	return h.Work.Board(ctx, in.ID)
})

// Board is [work.Service.Board].
func (d *Desk) Board(ctx context.Context, id string) (work.Board, error) {
	return boardOp(ctx, d, boardRequest{ID: id})
}

var tasks = declare("work/list", anyone, func(ctx context.Context, h *host.Host, in work.Filter) ([]work.Task, error) {
	found := []work.Task{}
	err := h.Work.Each(ctx, in, func(task work.Task) error {
		found = append(found, task)
		return nil
	})
	return found, err
})

// Tasks returns those that match, oldest first.
func (d *Desk) Tasks(ctx context.Context, filter work.Filter) ([]work.Task, error) {
	return tasks(ctx, d, filter)
}

var reportOp = declare("work/status", anyone, func(ctx context.Context, h *host.Host, in work.Ref) (work.Report, error) {
	return h.Work.Report(ctx, in.ID)
})

// Report is [work.Service.Report].
func (d *Desk) Report(ctx context.Context, id string) (work.Report, error) {
	return reportOp(ctx, d, work.Ref{ID: id})
}

var logOp = declare("work/log", anyone, func(ctx context.Context, h *host.Host, in work.Ref) ([]work.Event, error) {
	return h.Work.Log(ctx, in.ID)
})

// Log is [work.Service.Log].
func (d *Desk) Log(ctx context.Context, id string) ([]work.Event, error) {
	return logOp(ctx, d, work.Ref{ID: id})
}

var create = declare("work/create", planners, func(ctx context.Context, h *host.Host, in work.Spec) (work.Task, error) {
	return h.Work.Create(ctx, in)
})

// Create is [work.Service.Create].
func (d *Desk) Create(ctx context.Context, spec work.Spec) (work.Task, error) {
	return create(ctx, d, spec)
}

type editRequest struct {
	work.Ref
	Spec work.Spec `json:"task"`
}

var replace = declare("work/edit", planners, func(ctx context.Context, h *host.Host, in editRequest) (work.Task, error) {
	return h.Work.Edit(ctx, in.Ref, func(spec *work.Spec) { *spec = in.Spec })
})

// Edit is [work.Service.Edit].
func (d *Desk) Edit(ctx context.Context, ref work.Ref, edit func(*work.Spec)) (work.Task, error) {
	if !d.Remote() {
		return d.Local.Work.Edit(ctx, ref, edit)
	}
	now, err := d.Report(ctx, ref.ID)
	if err != nil {
		return work.Task{}, err
	}
	edit(&now.Spec)
	ref.Revision = cmp.Or(ref.Revision, now.Revision)
	return replace(ctx, d, editRequest{ref, now.Spec})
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

var importOp = declare("work/import", planners, func(ctx context.Context, h *host.Host, in importRequest) (work.Imported, error) {
	if in.DryRun {
		return h.Work.DryImport(ctx, in.unpack(), in.Board)
	}
	return h.Work.Import(ctx, in.unpack(), in.Board)
})

// Import is [work.Service.Import].
func (d *Desk) Import(ctx context.Context, tasks []work.Draft) (work.Imported, error) {
	return importOp(ctx, d, importRequest{drafts: pack(tasks)})
}

// ImportFile adds all of a file's tasks or none.
func (d *Desk) ImportFile(ctx context.Context, request host.ImportRequest) (host.ImportReport, error) {
	tasks, notes, err := d.Local.ReadImport(ctx, request)
	if err != nil {
		return host.ImportReport{}, err
	}
	imported, err := importOp(ctx, d, importRequest{pack(tasks), request.Board, request.DryRun})
	return host.ImportReport{Imported: imported, DryRun: request.DryRun, Notes: append([]abi.ImportNote{}, notes...)}, err
}

type decomposeRequest struct {
	work.Proof
	drafts
}

var decompose = declare("work/decompose", planners, func(ctx context.Context, h *host.Host, in decomposeRequest) (work.Decomposition, error) {
	return h.Work.Decompose(ctx, in.Proof, in.unpack())
})

// Decompose is [work.Service.Decompose].
func (d *Desk) Decompose(ctx context.Context, proof work.Proof, parts []work.Draft) (work.Decomposition, error) {
	return decompose(ctx, d, decomposeRequest{proof, pack(parts)})
}

var cancelOp = declare("work/cancel", planners, func(ctx context.Context, h *host.Host, in subject) (work.Task, error) {
	return h.Work.Cancel(ctx, in.Ref, in.Reason)
})

// Cancel is [work.Service.Cancel].
func (d *Desk) Cancel(ctx context.Context, ref work.Ref, reason string) (work.Task, error) {
	return cancelOp(ctx, d, subject{ref, reason})
}

var retryOp = declare("work/retry", planners, func(ctx context.Context, h *host.Host, in work.Ref) (work.Task, error) {
	return h.Work.Retry(ctx, in)
})

// Retry is [work.Service.Retry].
func (d *Desk) Retry(ctx context.Context, ref work.Ref) (work.Task, error) {
	return retryOp(ctx, d, ref)
}

var recoverOp = declare("work/recover", operators, func(ctx context.Context, h *host.Host, in subject) (work.Task, error) {
	return h.Work.Recover(ctx, in.Ref, in.Reason)
})

// Recover is [work.Service.Recover].
func (d *Desk) Recover(ctx context.Context, ref work.Ref, reason string) (work.Task, error) {
	return recoverOp(ctx, d, subject{ref, reason})
}
