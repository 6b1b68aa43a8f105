package web

import (
	"context"
	"net/http"
	"strconv"

	"github.com/sluice/sluice/host/overview"
	"github.com/sluice/sluice/host/review/recur"
	"github.com/sluice/sluice/host/sys/fault"
)

func (c *console) draftEndpoints() []endpoint {
	return []endpoint{
		reading(c, "/api/drafts", "Lists the rules that are offered for findings which reviewers keep raising.", func(r *http.Request) ([]recur.Draft, error) {
			return c.Drafts().List(r.Context(), false)
		}),
		acting("/api/drafts/{id}/dismiss", "Ends the offer of a draft rule for good.", c.dismissDraft),
	}
}

func (c *console) dismissDraft(ctx context.Context, id string, _ struct{}) (recur.Settled, error) {
	number, err := strconv.ParseInt(id, 10, 64)
	if err != nil {
		return recur.Settled{}, fault.NotFound.New("there is no draft %.40q", id).WithHint("Give its number.")
	}
	return c.Drafts().Dismiss(ctx, number)
}

type policyView struct {
	overview.Policy
	Drafts []draftView
}

type draftView struct {
	recur.Draft
	Result string
}

func (c *console) draftViews(ctx context.Context) (views []draftView, _ error) {
	drafts, err := c.Drafts().List(ctx, false)
	for _, d := range drafts {
		views = append(views, draftView{d, recur.Result(d)})
	}
	return views, err
}
