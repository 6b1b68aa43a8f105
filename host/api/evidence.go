package api

import (
	"context"
	"strings"
	"time"

	"github.com/sluice/sluice/host"
	"github.com/sluice/sluice/host/knowledge/impact"
	"github.com/sluice/sluice/host/knowledge/note"
	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/work"
)

var impactOp = declare("impact", anyone, func(ctx context.Context, h *host.Host, in host.ImpactRequest) (impact.Impact, error) {
	if h.Caller().Authenticated && in.Base != "" {
		return impact.Impact{}, fault.Invalid.New("a server cannot see your worktree").WithHint("Ask about a path, or a task that is submitted.")
	}
	return h.Impact(ctx, in)
})

// Impact is [host.Host.Impact].
func (d *Desk) Impact(ctx context.Context, request host.ImpactRequest) (impact.Impact, error) {
	if d.Remote() && request.Target != "" {
		target, err := d.Local.Evidence.Locate(request.Target)
		if err != nil {
			return impact.Impact{}, err
		}
		request.Target = strings.TrimSuffix(target.Path+":"+target.Symbol, ":")
	}
	return impactOp(ctx, d, request)
}

var addNote = declare("note/add", writers, func(ctx context.Context, h *host.Host, in note.Report) (note.Note, error) {
	return h.Memory.Add(ctx, in)
})

// AddNote is [note.Service.Add].
func (d *Desk) AddNote(ctx context.Context, report note.Report) (_ note.Note, err error) {
	if d.Remote() {
		if report.Seen, err = d.Local.Memory.ReadAnchors(ctx, report.Anchors); err != nil {
			return note.Note{}, err
		}
	}
	return addNote(ctx, d, report)
}

// here judges notes by this worktree, and not the server's.
func (d *Desk) here(notes []note.Note, err error) ([]note.Note, error) {
	if d.Remote() {
		notes = d.Local.Memory.Hold(notes)
	}
	return notes, err
}

// about is the request of an operation on notes or sessions.
type about struct {
	ID      int64         `json:"id,omitzero"`
	Limit   int           `json:"limit,omitzero"`
	Task    string        `json:"task_id,omitzero"`
	Paths   []string      `json:"paths,omitzero"`
	Verdict string        `json:"verdict,omitzero"`
	Text    string        `json:"text,omitzero"`
	TTL     time.Duration `json:"ttl_ns,omitzero"`
	USD     float64       `json:"cost_usd,omitzero"`
}

var searchNotes = declare("note/search", anyone, func(ctx context.Context, h *host.Host, in note.Query) ([]note.Note, error) {
	return h.Memory.Search(ctx, in)
})

// SearchNotes is [note.Service.Search].
func (d *Desk) SearchNotes(ctx context.Context, query note.Query) ([]note.Note, error) {
	return d.here(searchNotes(ctx, d, query))
}

var latestNotes = declare("note/list", anyone, func(ctx context.Context, h *host.Host, in about) ([]note.Note, error) {
	return h.Memory.Latest(ctx, in.Limit)
})

// LatestNotes is [note.Service.Latest].
func (d *Desk) LatestNotes(ctx context.Context, limit int) ([]note.Note, error) {
	return d.here(latestNotes(ctx, d, about{Limit: limit}))
}

var showNote = declare("note/show", anyone, func(ctx context.Context, h *host.Host, in about) (note.Note, error) {
	return h.Memory.Note(ctx, in.ID)
})

// Note is [note.Service.Note].
func (d *Desk) Note(ctx context.Context, id int64) (note.Note, error) {
	n, err := showNote(ctx, d, about{ID: id})
	held, err := d.here([]note.Note{n}, err)
	return held[0], err
}

var markNote = declare("note/mark", writers, func(ctx context.Context, h *host.Host, in about) (note.Note, error) {
	return h.Memory.Mark(ctx, in.ID, in.Verdict, in.Text)
})

// MarkNote is [note.Service.Mark].
func (d *Desk) MarkNote(ctx context.Context, id int64, verdict, reason string) (note.Note, error) {
	return markNote(ctx, d, about{ID: id, Verdict: verdict, Text: reason})
}

var brief = declare("note/brief", anyone, func(ctx context.Context, h *host.Host, in about) (note.Briefing, error) {
	report, err := h.Work.Report(ctx, in.Task)
	if err != nil {
		return note.Briefing{}, err
	}
	return h.Memory.Brief(ctx, report.Task, in.Paths)
})

// Brief is [note.Service.Brief].
func (d *Desk) Brief(ctx context.Context, task work.Task, paths []string) (note.Briefing, error) {
	if !d.Remote() {
		return d.Local.Memory.Brief(ctx, task, paths)
	}
	return brief(ctx, d, about{Task: task.ID, Paths: paths})
}

var handOver = declare("session/hand-over", implementers, func(ctx context.Context, h *host.Host, in about) (none, error) {
	return none{}, h.Memory.HandOver(ctx, in.Task, in.Text)
})

// HandOver is [note.Service.HandOver].
func (d *Desk) HandOver(ctx context.Context, task, summary string) error {
	return onlyError(handOver(ctx, d, about{Task: task, Text: summary}))
}

var abandon = declare("session/abandon", implementers, func(ctx context.Context, h *host.Host, in about) (none, error) {
	return none{}, h.Memory.Abandon(ctx, in.Task)
})

// Abandon is [note.Service.Abandon].
func (d *Desk) Abandon(ctx context.Context, task string) error {
	return onlyError(abandon(ctx, d, about{Task: task}))
}

var startSession = declare("session/start", workers, func(ctx context.Context, h *host.Host, in about) (note.Session, error) {
	return h.Memory.Start(ctx, in.TTL)
})

// StartSession is [note.Service.Start].
func (d *Desk) StartSession(ctx context.Context, ttl time.Duration) (note.Session, error) {
	return startSession(ctx, d, about{TTL: ttl})
}

var endSession = declare("session/end", workers, func(ctx context.Context, h *host.Host, in about) (note.Session, error) {
	return h.Memory.End(ctx, in.Text, in.USD)
})

// EndSession is [note.Service.End].
func (d *Desk) EndSession(ctx context.Context, summary string, usd float64) (note.Session, error) {
	return endSession(ctx, d, about{Text: summary, USD: usd})
}

var leaveSession = declare("session/leave", workers, func(ctx context.Context, h *host.Host, _ none) (none, error) {
	return none{}, h.Memory.Leave(ctx)
})

// LeaveSession is [note.Service.Leave].
func (d *Desk) LeaveSession(ctx context.Context) error {
	return onlyError(leaveSession(ctx, d, none{}))
}

var sessionOp = declare("session/show", anyone, func(ctx context.Context, h *host.Host, in about) (note.Session, error) {
	return h.Memory.Session(ctx, in.ID)
})

// Session is [note.Service.Session].
func (d *Desk) Session(ctx context.Context, id int64) (note.Session, error) {
	return sessionOp(ctx, d, about{ID: id})
}

var sessions = declare("session/list", anyone, func(ctx context.Context, h *host.Host, in about) ([]note.Session, error) {
	return h.Memory.Sessions(ctx, in.Limit)
})

// Sessions is [note.Service.Sessions].
func (d *Desk) Sessions(ctx context.Context, limit int) ([]note.Session, error) {
	return sessions(ctx, d, about{Limit: limit})
}
