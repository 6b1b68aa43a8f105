package server

import (
	"context"
	_ "embed"
	"errors"
	"html/template"
	"net/http"
	"net/url"
	"slices"

	"github.com/hashicorp/go-hclog"

	"github.com/sluice/sluice/host/agent/doctor"
	"github.com/sluice/sluice/host/api"
	"github.com/sluice/sluice/host/surface/web"
	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/sys/safetext"
	"github.com/sluice/sluice/host/sys/telemetry"
	"github.com/sluice/sluice/store"
)

const tasksInPage = 500

//go:embed public.html
var publicText string

// publicView is a page, and also the JSON of one.
type publicView struct {
	Boards []store.PublicBoard `json:"-"`
	*store.PublicBoard
	Tasks []store.PublicTask `json:"tasks,omitzero"`
	// Next is the value of "after" that gives the next page, if there may be one.
	Next string `json:"next,omitzero"`
}

// openPublic needs no repository, and runs no plugin.
func openPublic(ctx context.Context, env api.Env) (site, error) {
	showcase, err := env.OpenShowcase(ctx)
	if err != nil {
		return site{}, err
	}
	health := func(ctx context.Context) doctor.Report {
		if err := showcase.Ping(ctx); err != nil {
			return doctor.NewReport([]doctor.Finding{doctor.Failed("store", api.Explain(err), "")})
		}
		return doctor.NewReport([]doctor.Finding{doctor.Passed("store", "it answers")})
	}
	return site{publicRoutes(showcase, env.Log), health, func(context.Context) []telemetry.Gauge { return nil }, showcase.Close}, nil
}

func publicRoutes(showcase *store.Showcase, log hclog.Logger) web.Routes {
	page := template.Must(template.New("").Funcs(template.FuncMap{"line": safetext.Line, "segment": url.PathEscape}).Parse(publicText))
	showing := func(write func(http.ResponseWriter, publicView)) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			view, err := look(r.Context(), showcase, r.PathValue("id"), r.URL.Query().Get("after"))
			if err != nil && !errors.Is(err, fault.NotFound) { // its words may name the database
				log.Warn("cannot read the boards", "error", err)
				err = fault.Unavailable.New("the boards cannot be read").WithHint("Try again later.")
			}
			if err != nil {
				web.WriteError(w, err)
				return
			}
			write(w, view)
		})
	}
	asJSON := showing(func(w http.ResponseWriter, view publicView) { web.WriteJSON(w, http.StatusOK, view) })
	asPage := showing(func(w http.ResponseWriter, view publicView) { web.WritePage(w, http.StatusOK, page, view) })
	asList := showing(func(w http.ResponseWriter, view publicView) { web.WriteJSON(w, http.StatusOK, view.Boards) })
	return web.Routes{"GET /{$}": asPage, "GET /boards/{id}": asPage, "GET /api/boards": asList, "GET /api/boards/{id}": asJSON, "GET /assets/": web.Assets()}
}

// look returns a board or, for "", the list of them. One that is private looks like one that is not there.
func look(ctx context.Context, showcase *store.Showcase, id, after string) (view publicView, _ error) {
	boards, err := showcase.Boards(ctx)
	if err != nil || id == "" {
		return publicView{Boards: boards}, err
	}
	i := slices.IndexFunc(boards, func(b store.PublicBoard) bool { return b.ID == id })
	if i < 0 {
		return view, fault.NotFound.New("there is no such board").WithHint("See those that are published at /.")
	}
	view.PublicBoard = &boards[i]
	if view.Tasks, err = showcase.Tasks(ctx, id, after, tasksInPage); len(view.Tasks) == tasksInPage {
		view.Next = view.Tasks[tasksInPage-1].ID
	}
	return view, err
}
