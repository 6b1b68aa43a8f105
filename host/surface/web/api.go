package web

import (
	"net/http"
	"net/url"
	"slices"

	"github.com/sluice/sluice/host/agent/doctor"
	"github.com/sluice/sluice/host/api"
	"github.com/sluice/sluice/host/factory/run"
	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/work"
)

// The size of a page of /api/tasks.
const defaultTasks, maxTasks = 500, 5000

// endpoints is the whole API, from which its OpenAPI document is made too.
func (c *console) endpoints() []endpoint {
	filters := []parameter{
		{"board", "Only the tasks of this board."}, {"status", "Only tasks with this status."}, {"label", "Only tasks with this label."},
		{"owner", "Only tasks that this owner holds."}, {"q", "Words that must all be in the id or the title."},
		{"limit", "How many at most: 500, or up to 5,000."}, {"after", "The id of the last task of the page before."},
	}
	return slices.Concat([]endpoint{
		plain("/healthz", "Answers 200 while the process lives.", "text/plain", func(w http.ResponseWriter, _ *http.Request) {
			answer(w, http.StatusOK, "text/plain", []byte("ok\n"))
		}),
		reading(c, "/api/health", "Lists faults. The status is 503 if one is fatal, and 200 if all are advisory.", c.health),
		plain("/api/events", "Streams the event log, one Event in each data line. An event of type reset means that the log has been rewound.",
			"text/event-stream", c.streamEvents, parameter{"after", "Like the header Last-Event-ID, which wins: start after this id, and not now."}),
		plain("/api/openapi.json", "Returns this document.", "application/json", c.serveOpenAPI),
		reading(c, "/api/tasks", "Lists tasks, oldest first. A full page may be followed by another.", c.tasks, filters...),
		reading(c, "/api/tasks/{id}", "Explains where a task stands.", func(r *http.Request) (work.Report, error) {
			return api.Report(r.Context(), c.Client, work.Ref{ID: r.PathValue("id")})
		}),
		acting("/api/tasks/{id}/review", "Approves a task in review, or sends it back.", c.review),
		acting("/api/tasks/{id}/land", "Lands a task that is done on the target, through the queue.", c.landTask),
		acting("/api/land", "Takes tasks, or one run, through the landing queue. It fails if none of them lands.", c.landSome),
		acting("/api/tasks/{id}/accept", "Lets findings through, with a reason.", c.accept),
		acting("/api/tasks/{id}/retry", "Reopens a task that is in review, blocked or cancelled.", c.retry),
		acting("/api/tasks/{id}/override", "Sets gates aside for the content that they last judged.", c.override),
		acting("/api/tasks/{id}/withdraw", "Takes back overrides and acceptances. A task that is done and has not landed may return to review.", c.withdraw),
		c.leaseEndpoint(),
		reading(c, "/api/decisions", "Lists open decisions.", func(r *http.Request) ([]run.Decision, error) { return c.Decisions(r.Context()) }),
		acting("/api/decisions/{id}", "Answers a decision. A repeat changes nothing, and any other second answer is refused.", c.decide),
		acting("/api/runs/{id}/stop", "Ends a run's agents, and answers when they are gone.", c.stop),
	}, c.homeEndpoints(), c.runEndpoints(), c.chatEndpoints(), c.jobEndpoints(), c.evidenceEndpoints())
}

type health doctor.Report

func (h health) status() int {
	if !h.Healthy {
		return http.StatusServiceUnavailable
	}
	return http.StatusOK
}

func (c *console) health(r *http.Request) (health, error) { return health(c.Health(r.Context())), nil }

func (c *console) tasks(r *http.Request) ([]work.Task, error) {
	filter, err := filterOf(r.URL.Query(), defaultTasks)
	if err != nil {
		return nil, err
	}
	return api.Tasks(r.Context(), c.Client, filter)
}

func filterOf(query url.Values, defaultLimit int) (f work.Filter, err error) {
	f = work.Filter{Board: query.Get("board"), Label: query.Get("label"), Owner: query.Get("owner"), Search: query.Get("q"), After: query.Get("after")}
	if f.Limit, err = limitOf(query, defaultLimit, maxTasks); err != nil {
		return f, err
	}
	if status := query.Get("status"); status != "" {
		f.Status, err = work.ParseStatus(status)
	}
	return f, err
}

// Seen is in the body of each action on a task.
type Seen struct {
	Revision int64  `json:"revision" jsonschema:"The task's revision as it was shown. At any other, the action is refused."`
	Head     string `json:"head,omitempty" jsonschema:"The head of the change that was shown, or none. If the gates have since judged another, the action is refused."`
}

func (s Seen) ref(id string) (work.Ref, error) {
	if s.Revision < 1 {
		return work.Ref{}, fault.Invalid.New("the request has no revision").WithHint("Give the task's revision as you saw it.")
	}
	return work.Ref{ID: id, Revision: s.Revision, Judged: s.Head}, nil
}
