package api

import (
	"context"
	"time"

	"github.com/sluice/sluice/host"
	"github.com/sluice/sluice/host/knowledge/note"
)

type (
	// Numbered names a note or a session.
	Numbered struct {
		ID int64 `json:"id,omitzero"`
	}
	// Mark is a verdict on a note.
	Mark struct {
		ID      int64  `json:"id,omitzero"`
		Verdict string `json:"verdict,omitzero"`
		Reason  string `json:"text,omitzero"`
	}
	// OnTask is the request of a session's operation on a task.
	OnTask struct {
		Task  string   `json:"task_id,omitzero"`
		Paths []string `json:"paths,omitzero"`
		Text  string   `json:"text,omitzero"`
	}
	// OnSession is the request of an operation on the caller's own session.
	OnSession struct {
		TTL  time.Duration `json:"ttl_ns,omitzero"`
		Text string        `json:"text,omitzero"`
		USD  float64       `json:"cost_usd,omitzero"`
	}
)

var addNote = declare("note/add", writers, func(ctx context.Context, h *host.Host, in note.Report) (note.Note, error) {
	return h.Memory.Add(ctx, in)
})

// AddNote stores a note, whose anchors are read in the caller's worktree.
func AddNote(ctx context.Context, c *Client, report note.Report) (_ note.Note, err error) {
	if c.Remote() {
		if report.Seen, err = (note.Worktree{Repo: c.repo}).ReadAnchors(ctx, report.Anchors); err != nil {
			return note.Note{}, err
		}
	}
	return addNote(ctx, c, report)
}

// heldHere says which notes are stale in the caller's worktree, and not the server's.
func (c *Client) heldHere(notes []note.Note) []note.Note {
	if c.Remote() {
		return note.Worktree{Repo: c.repo}.Hold(notes)
	}
	return notes
}

var searchNotes = declare("note/search", anyone, func(ctx context.Context, h *host.Host, in note.Query) (note.Found, error) {
	return h.Memory.Search(ctx, in)
})

// SearchNotes returns the notes that match, the best first.
func SearchNotes(ctx context.Context, c *Client, query note.Query) (note.Found, error) {
	found, err := searchNotes(ctx, c, query)
	found.Notes = c.heldHere(found.Notes)
	return found, err
}

var latestNotes = declare("note/list", anyone, func(ctx context.Context, h *host.Host, in note.Listing) ([]note.Note, error) {
	page, err := h.Memory.Notes(ctx, in)
	return page.Items, err
})

// LatestNotes returns the last notes.
func LatestNotes(ctx context.Context, c *Client, wanted note.Listing) ([]note.Note, error) {
	notes, err := latestNotes(ctx, c, wanted)
	return c.heldHere(notes), err
}

// NotePage returns one page of the notes, or of those that a search finds.
func (l Local) NotePage(ctx context.Context, wanted note.Listing) (note.Page[note.Note], error) {
	return l.host.Memory.Notes(ctx, wanted)
}

var showNote = declare("note/show", anyone, func(ctx context.Context, h *host.Host, in Numbered) (note.Note, error) {
	return h.Memory.Note(ctx, in.ID)
})

// Note returns one note.
func Note(ctx context.Context, c *Client, id int64) (note.Note, error) {
	n, err := showNote(ctx, c, Numbered{ID: id})
	return c.heldHere([]note.Note{n})[0], err
}

// MarkNote verifies or disputes a note, or acknowledges distress.
var MarkNote = declare("note/mark", writers, func(ctx context.Context, h *host.Host, in Mark) (note.Marked, error) {
	return h.Memory.Mark(ctx, in.ID, in.Verdict, in.Reason)
})

// Brief returns what whoever takes a task should know.
var Brief = declare("note/brief", anyone, func(ctx context.Context, h *host.Host, in OnTask) (note.Briefing, error) {
	report, err := h.Work.Report(ctx, in.Task)
	if err != nil {
		return note.Briefing{}, err
	}
	return h.Memory.Brief(ctx, report.Task, in.Paths)
})

// HandOver leaves Text for whoever takes a task next.
var HandOver = noResult(declare("session/hand-over", implementers, func(ctx context.Context, h *host.Host, in OnTask) (none, error) {
	return none{}, h.Memory.HandOver(ctx, in.Task, in.Text)
}))

// Abandon records that the caller's session has left a task unfinished.
var Abandon = noResult(declare("session/desert", implementers, func(ctx context.Context, h *host.Host, in OnTask) (none, error) {
	return none{}, h.Memory.Abandon(ctx, in.Task)
}))

// StartSession begins the caller's session, or extends it by TTL.
var StartSession = declare("session/start", workers, func(ctx context.Context, h *host.Host, in OnSession) (note.Session, error) {
	return h.Memory.Start(ctx, in.TTL)
})

// EndSession ends the caller's session, with a summary and its cost.
var EndSession = declare("session/end", workers, func(ctx context.Context, h *host.Host, in OnSession) (note.Session, error) {
	return h.Memory.End(ctx, in.Text, in.USD)
})

// LeaveSession ends the caller's session with no summary.
var LeaveSession = noResult(declare("session/leave", workers, func(ctx context.Context, h *host.Host, _ OnSession) (none, error) {
	return none{}, h.Memory.Leave(ctx)
}))

// Session returns one session.
var Session = declare("session/show", anyone, func(ctx context.Context, h *host.Host, in Numbered) (note.Session, error) {
	return h.Memory.Session(ctx, in.ID)
})

// Sessions lists the last sessions.
var Sessions = declare("session/list", anyone, func(ctx context.Context, h *host.Host, in note.Listing) ([]note.Session, error) {
	page, err := h.Memory.Sessions(ctx, in)
	return page.Items, err
})

// SessionPage returns one page of the sessions, or of those that a search finds.
func (l Local) SessionPage(ctx context.Context, wanted note.Listing) (note.Page[note.Session], error) {
	return l.host.Memory.Sessions(ctx, wanted)
}
