package web

import (
	"bytes"
	"context"
	"encoding/json"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/sluice/sluice/host"
	"github.com/sluice/sluice/host/fault"
	"github.com/sluice/sluice/host/spec"
)

// console has the handlers.
type console struct {
	*host.Host
	feed              *feed
	requests, streams chan struct{}

	surveying     sync.Mutex
	survey        spec.Survey
	surveyedUnder int64
}

// newConsole returns one that follows the store until ctx ends.
func newConsole(ctx context.Context, h *host.Host) *console {
	c := &console{Host: h, feed: newFeed(h.Overview), requests: make(chan struct{}, maxRequests), streams: make(chan struct{}, maxStreams)}
	go c.feed.poll(ctx)
	return c
}

func (c *console) routes() http.Handler {
	mux := http.NewServeMux()
	for pattern, page := range map[string]pageFunc{
		"/{$}": c.inboxPage, "/board": c.boardPage, "/graph": c.graphPage, "/tasks/{id}": c.taskPage,
		"/runs": c.runsPage, "/runs/{id}": c.runPage, "/leases": c.leasesPage, "/specs": c.specsPage, "/policy": c.policyPage,
		"/notes": c.notesPage, "/": missingPage,
	} {
		mux.Handle("GET "+pattern, c.inTurn(c.render(page)))
	}
	for _, e := range c.endpoints() {
		mux.Handle(e.method+" "+e.path, e.handler)
	}
	mux.Handle("GET /assets/", http.FileServerFS(assets))
	mux.HandleFunc("GET /api/", func(w http.ResponseWriter, r *http.Request) {
		writeError(w, fault.NotFound.New("there is no %s", r.URL.Path).WithHint("See /api/openapi.json."))
	})
	return mux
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
	return control.Flush()
}

func answer(w http.ResponseWriter, status int, contentType string, body []byte) {
	w.Header().Set("Content-Type", contentType)
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	w.WriteHeader(status)
	_ = send(w, body) // the client has gone
}

func writeJSON(w http.ResponseWriter, status int, value any) {
	var body bytes.Buffer
	if err := json.NewEncoder(&body).Encode(value); err != nil {
		writeError(w, err)
		return
	}
	answer(w, status, "application/json", body.Bytes())
}

// failure is the JSON of an error, as the commands print it.
type failure struct {
	Error *fault.Error `json:"error"`
}

func writeError(w http.ResponseWriter, err error) {
	explained := host.Explain(err)
	writeJSON(w, statusOf(explained), failure{explained})
}

func statusOf(err *fault.Error) int {
	if err.Code == fault.TooLarge {
		return http.StatusRequestEntityTooLarge
	}
	return map[fault.Kind]int{
		fault.KindFailed: http.StatusInternalServerError, fault.KindInvalid: http.StatusBadRequest, fault.KindConflict: http.StatusConflict,
		fault.KindDenied: http.StatusForbidden, fault.KindNotFound: http.StatusNotFound,
	}[err.Code.Kind()]
}
