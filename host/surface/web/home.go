package web

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/sluice/sluice/host/api"
	"github.com/sluice/sluice/host/factory"
	"github.com/sluice/sluice/host/overview"
)

// A longer list of the home page has the rest folded away.
const rowsUnfolded = 8

func (c *console) homeEndpoints() []endpoint {
	return []endpoint{
		reading(c, "/api/status", "Returns what sluice status does: what has advanced, what runs, what needs a person, and why capacity is idle.",
			func(r *http.Request) (overview.Status, error) { return api.Status(r.Context(), c.Client) }),
		reading(c, "/api/inbox", "Returns what needs a person, what runs, and what has advanced.", func(r *http.Request) (overview.Inbox, error) {
			return c.Overview().Inbox(r.Context())
		}),
		acting("/api/pause", "Holds back all unattended work, and answers when the live turns have ended, or after 30 seconds.", c.pause),
		acting("/api/resume", "Lets all go on that a pause has held back.", c.unpause),
		acting("/api/decisions/{id}/dismiss", "Takes an expired decision out of what needs a person.", c.dismiss),
	}
}

type homeView struct {
	overview.Home
	// Needs, Reviews and Tasks are the items of NeedsYou and Running that have no card of their own.
	Needs, Reviews, Tasks []row
	Runs                  []runCard
	Lately                folded[row]
	OpenPulls             folded[overview.Pull]
	SpendChart            *spendChart
	QuotaChart            *quotaChart
}

// row is an item of the status, with the page that tells more of it.
type row struct {
	overview.Item
	Link string
}

type runCard struct {
	row
	Flight overview.Flight
}

type folded[T any] struct{ First, Rest []T }

func fold[T any](list []T) folded[T] {
	shown := min(len(list), rowsUnfolded)
	return folded[T]{list[:shown], list[shown:]}
}

func rowOf(item overview.Item) row {
	switch {
	case item.Draft != 0:
		return row{item, fmt.Sprint("/policy#draft-", item.Draft)}
	case item.Kind == "pull" && item.URL != "": // it is reviewed on the forge
	case item.Run != "":
		return row{item, "/runs/" + item.Run}
	case item.Job != "":
		return row{item, "/jobs?job=" + item.Job}
	case item.Task != "":
		return row{item, "/tasks/" + url.PathEscape(item.Task)}
	}
	return row{item, item.URL}
}

func (c *console) homePage(r *http.Request) (page, error) {
	home, err := c.Overview().Home(r.Context())
	view := homeView{Home: home, OpenPulls: fold(home.Pulls), SpendChart: drawSpend(home.Spend), QuotaChart: drawQuota(home.Quota)}
	for _, item := range home.NeedsYou {
		switch item.Kind {
		case "decision", "distress":
		case "review":
			view.Reviews = append(view.Reviews, rowOf(item))
		default:
			view.Needs = append(view.Needs, rowOf(item))
		}
	}
	for _, item := range home.Running {
		if flight, isRun := home.Flights[item.Run]; isRun {
			view.Runs = append(view.Runs, runCard{rowOf(item), flight})
		} else {
			view.Tasks = append(view.Tasks, rowOf(item))
		}
	}
	var advanced []row
	for _, item := range home.Advanced {
		advanced = append(advanced, rowOf(item))
	}
	view.Lately = fold(advanced)
	view.Idle = slices.DeleteFunc(view.Idle, func(idle overview.Idle) bool {
		// A pause has a notice of its own, and a repository without intake is not told of what it has not asked for.
		return idle.Kind == "paused" || idle.Kind == "no_intake" || idle.Kind == "no_conductor" && len(home.Lanes)+len(home.Pulls)+len(home.Jobs) == 0
	})
	return page{Name: "home", Title: "Home", Restless: len(view.Runs)+len(home.Lingering) > 0, Data: view}, err
}

type pausedWork struct {
	factory.Paused
	Message  string   `json:"message"`
	Warnings []string `json:"warnings,omitempty"`
}

func (c *console) pause(ctx context.Context, _ string, in api.PauseRequest) (pausedWork, error) {
	paused, err := api.Pause(ctx, c.Client, in)
	out := pausedWork{Paused: paused, Message: "All work is paused."}
	if paused.Already {
		out.Message = "All work was paused already, by " + paused.By + "."
	}
	var ended []string
	for _, t := range paused.Ended {
		ended = append(ended, nameOfTurn(t))
	}
	if len(ended) > 0 {
		out.Message += " Ended: " + english.OxfordWordSeries(ended, "and") + "."
	} else if len(paused.Unconfirmed) == 0 {
		out.Message += " No turn was live."
	}
	for _, t := range paused.Unconfirmed {
		out.Warnings = append(out.Warnings, "may still be running: "+nameOfTurn(t)+", since "+t.Doubt)
	}
	return out, err
}

func nameOfTurn(t factory.Turn) string {
	return strings.TrimSpace(t.Agent+"'s turn to "+t.Role+" "+t.Task) + " in run " + t.Run
}

type resumedWork struct {
	Already bool     `json:"already" jsonschema:"No pause was in force."`
	Resumed []string `json:"resumed" jsonschema:"The runs that go on."`
	Message string   `json:"message"`
	// Warnings has a sentence for each run that could not be given a driver.
	Warnings []string `json:"warnings,omitempty"`
}

func (c *console) unpause(ctx context.Context, _ string, _ struct{}) (resumedWork, error) {
	unpaused, err := api.Resume(ctx, c.Client)
	out := resumedWork{Already: unpaused.Already, Resumed: unpaused.Resumed, Message: "The pause is over."}
	if n := len(out.Resumed); out.Already {
		out.Message = "Work was not paused."
	} else if n > 0 {
		out.Message += fmt.Sprintf(" %s %s %s on.", english.PluralWord(n, "Run", ""), english.OxfordWordSeries(out.Resumed, "and"), english.PluralWord(n, "goes", "go"))
	}
	for _, r := range unpaused.NotResumed {
		out.Warnings = append(out.Warnings, "run "+r.Run+" does not go on: "+r.Message+". "+r.Hint)
	}
	return out, err
}

func (c *console) dismiss(ctx context.Context, id string, _ struct{}) (factory.Dismissed, error) {
	decision, err := decisionNumber(id)
	if err != nil {
		return factory.Dismissed{}, err
	}
	return c.Dismiss(ctx, decision)
}
