package web

import (
	"net/http"
	"time"

	"github.com/sluice/sluice/host/api"
	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/work"
)

func missingPage(r *http.Request) (page, error) {
	return page{}, fault.NotFound.New("there is no page %s", r.URL.Path).WithHint("Choose one above.")
}

// expiresSoon reports whether a claim may end, which no event tells of, before an idle
// page is next asked for.
func expiresSoon(task work.Task) bool {
	return task.Status == work.InProgress && time.Until(task.ExpiresAt.Std()) < 15*time.Second
}

func (c *console) specsPage(r *http.Request) (page, error) {
	c.surveying.Lock()
	defer c.surveying.Unlock()
	rules, err := api.ActivePolicy(r.Context(), c.Client) // which names the validators
	if err != nil {
		return page{}, err
	}
	if rules.Version != c.surveyedUnder || !c.survey.Current() {
		survey, err := c.SurveySpecs(r.Context())
		if err != nil {
			return page{}, err
		}
		c.survey, c.surveyedUnder = survey, rules.Version
	}
	return page{Name: "specs", Title: "Specs", Restless: true, Data: c.survey}, nil
}

func (c *console) policyPage(r *http.Request) (page, error) {
	policy, err := c.Overview().Policy(r.Context())
	if err != nil {
		return page{}, err
	}
	drafts, err := c.draftViews(r.Context())
	return page{Name: "policy", Title: "Policy", Data: policyView{policy, drafts}}, err
}
