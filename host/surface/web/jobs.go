package web

import (
	"context"
	"fmt"
	"net/http"

	"github.com/sluice/sluice/host/api"
	"github.com/sluice/sluice/host/automation/job"
)

func (c *console) jobEndpoints() []endpoint {
	return []endpoint{
		reading(c, "/api/jobs", "Lists the policy's jobs.", func(r *http.Request) (api.JobList, error) { return api.Jobs(r.Context(), c.Client) }),
		reading(c, "/api/jobs/{id}", "Returns a job with its last calls.", func(r *http.Request) (job.Detail, error) {
			return api.ShowJob(r.Context(), c.Client, api.JobRef{Name: r.PathValue("id")})
		}),
		acting("/api/jobs/{id}/run", "Makes a job due now. With no conductor, it also calls the job and starts its run.", c.runJob),
		acting("/api/jobs/{id}/pause", "Holds a job back, and answers when its live turns have ended, or after 30 seconds.", c.pauseJob),
		acting("/api/jobs/{id}/resume", "Lets a paused job go on.", c.resumeJob),
	}
}

type jobsView struct {
	Jobs []job.View
	// Shown is the job whose calls are listed, if one has been chosen.
	Shown job.Detail
}

func (c *console) jobsPage(r *http.Request) (page, error) {
	list, err := api.Jobs(r.Context(), c.Client)
	view := jobsView{Jobs: list.Jobs}
	if name := r.URL.Query().Get("job"); name != "" && err == nil {
		view.Shown, err = api.ShowJob(r.Context(), c.Client, api.JobRef{Name: name})
	}
	// A job falls due, and may find nothing to do, with no event.
	return page{Name: "jobs", Title: "Jobs", Restless: len(list.Jobs) > 0, Data: view}, err
}

type steeredJob struct {
	job.View
	Message  string   `json:"message"`
	Warnings []string `json:"warnings,omitempty"`
}

func (c *console) runJob(ctx context.Context, name string, _ struct{}) (steeredJob, error) {
	ticket, err := api.AskJob(ctx, c.Client, api.JobRef{Name: name})
	if err != nil {
		return steeredJob{}, err
	}
	d, err := api.AttendJob(ctx, c.Client, api.JobRef{Name: name})
	result := steeredJob{View: d.View, Message: fmt.Sprintf("Job %s is %s: %s", name, d.State, d.Note)}
	switch {
	case ticket.Joined:
		result.Message = "Job " + name + " has work under way, so it was not called again."
	case d.State == job.Idle:
		result.Message = fmt.Sprintf("Job %s has run: %s", name, d.Note)
	case d.State == job.Due:
		result.Message = "Job " + name + " is about to run."
	}
	if !d.Led && d.Moving {
		result.Warnings = []string{"No conductor is running, so its work is delivered only by `sluice conduct` or `sluice job run " + name + "`."}
	}
	return result, err
}

func (c *console) pauseJob(ctx context.Context, name string, in api.PauseRequest) (steeredJob, error) {
	paused, err := api.PauseJob(ctx, c.Client, api.JobPause{JobRef: api.JobRef{Name: name}, PauseRequest: in})
	result := steeredJob{View: paused.View, Message: "Job " + name + " is paused."}
	if paused.Already {
		result.Message = "Job " + name + " was paused already."
	}
	for _, turn := range paused.Unconfirmed {
		result.Warnings = append(result.Warnings, "Turn "+turn.Attempt+" may still be running, since "+turn.Doubt+".")
	}
	return result, err
}

func (c *console) resumeJob(ctx context.Context, name string, _ struct{}) (steeredJob, error) {
	resumed, err := api.ResumeJob(ctx, c.Client, api.JobRef{Name: name})
	if resumed.Already {
		return steeredJob{View: resumed.View, Message: "Job " + name + " was not paused."}, err
	}
	return steeredJob{View: resumed.View, Message: "Job " + name + " goes on."}, err
}
