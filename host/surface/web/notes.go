package web

import (
	"net/http"

	"github.com/sluice/sluice/host/api"
	"github.com/sluice/sluice/host/knowledge/entity"
	"github.com/sluice/sluice/host/knowledge/extract"
	"github.com/sluice/sluice/host/knowledge/note"
)

const (
	notesInPage, sessionsInPage, maxNotes = 50, 20, 1000
	// The page of notes has so many of the last sessions beside it.
	sessionsBesideNotes = 8
)

func (c *console) noteEndpoints() []endpoint {
	return []endpoint{
		listing(c, "/api/notes", "Lists notes, newest first. A search gives those with all of its words, and then the best of those with most or near in meaning.", c.notes,
			parameter{"q", "What the notes should be about."}, parameter{"entity", "An entity, such as service:billing, to which or to whose files they are anchored."},
			parameter{"limit", "How many at most: 50, or up to 1,000."}),
		listing(c, "/api/sessions", "Lists sessions, newest first.", c.sessions,
			parameter{"q", "Words that must all be in the owner or the summary."}, parameter{"limit", "How many at most: 20, or up to 1,000."}),
	}
}

func listingOf(r *http.Request, standardLimit int) (note.Listing, error) {
	query := r.URL.Query()
	limit, err := limitOf(query, standardLimit, maxNotes)
	return note.Listing{Search: query.Get("q"), Entity: query.Get("entity"), After: query.Get("after"), Limit: limit}, err
}

func (c *console) findNotes(r *http.Request) (note.Page[note.Note], error) {
	wanted, err := listingOf(r, notesInPage)
	if err != nil {
		return note.Page[note.Note]{}, err
	}
	return c.NotePage(r.Context(), wanted)
}

func (c *console) notes(r *http.Request) ([]note.Note, string, error) {
	found, err := c.findNotes(r)
	return found.Items, found.Next, err
}

func (c *console) sessions(r *http.Request) ([]note.Session, string, error) {
	wanted, err := listingOf(r, sessionsInPage)
	if err != nil {
		return nil, "", err
	}
	found, err := c.SessionPage(r.Context(), wanted)
	return found.Items, found.Next, err
}

type notesView struct {
	listView[note.Note]
	Sessions []note.Session
	Entities []entity.Entity
	Entity   string
	// Search says how notes are searched, and Flaw what is wrong with the manifest.
	Search, Flaw string
	Knowledge    *extract.Progress
}

func (c *console) notesPage(r *http.Request) (page, error) {
	found, err := c.findNotes(r)
	if err != nil {
		return page{}, err
	}
	view := notesView{listView: listViewOf(r, found.Items, found.Next), Entity: r.URL.Query().Get("entity"), Search: found.Method.String()}
	if view.Entities, err = api.Entities(r.Context(), c.Client); err != nil {
		flaw := api.Disclose(r.Context(), err)
		view.Flaw = flaw.Message + ". " + flaw.Hint
	}
	if state, err := c.SearchState(r.Context()); err != nil {
		return page{}, err
	} else if state != nil && view.Search == "" {
		view.Search = state.Text
	}
	if view.Knowledge, err = c.Overview().Knowledge(r.Context()); err != nil {
		return page{}, err
	}
	sessions, err := c.SessionPage(r.Context(), note.Listing{Limit: sessionsBesideNotes})
	view.Sessions = sessions.Items
	return page{Name: "notes", Title: "Notes", Data: view}, err
}

func (c *console) sessionsPage(r *http.Request) (page, error) {
	sessions, next, err := c.sessions(r)
	return page{Name: "sessions", Tab: "notes", Title: "Sessions", Data: listViewOf(r, sessions, next)}, err
}
