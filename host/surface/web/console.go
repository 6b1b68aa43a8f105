package web

import (
	"bytes"
	"context"
	"encoding/json"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/sluice/sluice/host/api"
	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/work"
	"github.com/sluice/sluice/host/work/spec"
)

// console has the handlers.
type console struct {
	api.Local
	*common
}

// common is what the consoles of all callers share.
type common struct {
	// root tells apart the repositories that one port may show in turn. A team's server has one only.
	root string

	feed              *feed
	requests, streams chan struct{}

	surveying     sync.Mutex
	survey        spec.Survey
	surveyedUnder int64
}

// newConsole returns one that follows the store until ctx ends.
func newConsole(ctx context.Context, local api.Local) *console {
	c := &console{local, &common{feed: newFeed(local.Overview()), requests: make(chan struct{}, maxRequests), streams: make(chan struct{}, maxStreams)}}
	go c.feed.poll(ctx)
	return c
}

// Routes are handlers, by the patterns of [http.ServeMux].
type Routes map[string]http.Handler

// Mux returns the handler of them all.
func (routes Routes) Mux() *http.ServeMux {
	mux := http.NewServeMux()
	for pattern, handler := range routes {
		mux.Handle(pattern, handler)
	}
	return mux
}

// Consoles returns what makes the console of any caller, for a server that has its own guard.
// They follow the store until ctx ends.
func Consoles(ctx context.Context, local api.Local) func(work.Caller) Routes {
	first := newConsole(ctx, local)
	return func(caller work.Caller) Routes { return (&console{local.For(caller), first.common}).routes() }
}

func (c *console) routes() Routes {
	unknown := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		WriteError(w, r, fault.NotFound.New("there is no %s %s", r.Method, r.URL.Path).WithHint("See /api/openapi.json."))
	})
	routes := Routes{"GET /assets/": Assets(), "GET /api/": unknown, "POST /api/": unknown}
	for pattern, page := range map[string]pageFunc{
		"/{$}": c.homePage, "/board": c.boardPage, "/graph": c.graphPage, "/tasks/{id}": c.taskPage,
		"/runs": c.runsPage, "/runs/{id}": c.runPage, "/leases": c.leasesPage, "/specs": c.specsPage, "/policy": c.policyPage,
		"/jobs": c.jobsPage, "/chat": c.chatPage, "/notes": c.notesPage, "/sessions": c.sessionsPage, "/": missingPage,
	} {
		routes["GET "+pattern] = c.inTurn(c.render(page))
	}
	for _, e := range c.endpoints() {
		routes[e.method+" "+e.path] = c.named(e.handler)
	}
	return routes
}

type callerKey struct{}

// named lets an endpoint, which is no console's own, know for whom it acts.
func (c *console) named(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		next(w, r.WithContext(context.WithValue(r.Context(), callerKey{}, c.Name())))
	}
}

func callerOf(r *http.Request) string {
	name, _ := r.Context().Value(callerKey{}).(string)
	return name
}

// inTurn bounds how many requests are at work, and so the connections to the store.
func (c *console) inTurn(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		select {
		case c.requests <- struct{}{}:
			defer func() { <-c.requests }()
			next(w, r)
		case <-r.Context().Done():
		}
	}
}

// send writes part of an answer, which the client must take within [clientTime].
func send(w http.ResponseWriter, content []byte) error {
	control := http.NewResponseController(w)
	if err := control.SetWriteDeadline(time.Now().Add(clientTime)); err != nil {
		return err
	}
	if _, err := w.Write(content); err != nil {
		return err
	}
	if err := control.Flush(); err != nil {
		return err
	}
	// Over HTTP/2 a deadline ends the stream even if nothing is being written.
	return control.SetWriteDeadline(time.Time{})
}

func answer(w http.ResponseWriter, status int, contentType string, body []byte) {
	w.Header().Set("Content-Type", contentType)
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	w.WriteHeader(status)
	_ = send(w, body) // the client has gone
}

// WriteJSON answers with a value.
func WriteJSON(w http.ResponseWriter, status int, value any) {
	var body bytes.Buffer
	if err := json.NewEncoder(&body).Encode(value); err != nil {
		http.Error(w, "This answer cannot be sent: "+err.Error(), http.StatusInternalServerError)
		return
	}
	answer(w, status, "application/json", body.Bytes())
}

// failure is the JSON of an error, as the commands print it.
type failure struct {
	Error *fault.Error `json:"error"`
}

// WriteError answers with a failure, as the commands print it.
func WriteError(w http.ResponseWriter, r *http.Request, err error) {
	explained := api.Disclose(r.Context(), err)
	WriteJSON(w, explained.Code.Status(), failure{explained})
}
