package api

import (
	"context"
	"time"

	"github.com/sluice/sluice/host"
	"github.com/sluice/sluice/host/agent/doctor"
	"github.com/sluice/sluice/host/automation/job"
	"github.com/sluice/sluice/host/automation/pull"
	"github.com/sluice/sluice/host/policy"
	"github.com/sluice/sluice/host/sys/wait"
	"github.com/sluice/sluice/store"
)

// JobRef names one of the policy's jobs.
type JobRef struct {
	Name string `json:"name"`
}

// JobPause names a job, and says why it is paused, if anything.
type JobPause struct {
	JobRef
	PauseRequest
}

// JobList is the policy's jobs, by name.
type JobList struct {
	Jobs []job.View `json:"jobs"`
}

// Jobs lists those of the policy in force.
var Jobs = noRequest(declare("job/list", anyone, func(ctx context.Context, h *host.Host, _ none) (JobList, error) {
	return store.Read(ctx, h.DB, func(tx *store.Tx) (list JobList, _ error) {
		rules, err := policy.Active(tx)
		if err == nil {
			list.Jobs, err = job.List(tx, rules.Policy)
		}
		return list, err
	})
}))

// ShowJob returns a job with its last calls.
var ShowJob = declare("job/show", anyone, showJob)

func showJob(ctx context.Context, h *host.Host, in JobRef) (job.Detail, error) {
	return store.Read(ctx, h.DB, func(tx *store.Tx) (job.Detail, error) { return job.Show(tx, in.Name) })
}

// PauseJob holds a job back, and ends its live turns.
var PauseJob = declare("job/pause", operators, func(ctx context.Context, h *host.Host, in JobPause) (job.Switched, error) {
	f, err := factoryOf(h)
	if err != nil {
		return job.Switched{}, err
	}
	return job.Pause(ctx, f, in.Name, in.Reason)
})

// ResumeJob lets a job go on that [PauseJob] has held back.
var ResumeJob = declare("job/resume", operators, func(ctx context.Context, h *host.Host, in JobRef) (job.Switched, error) {
	return job.Resume(ctx, h.DB, h.Env.Caller, in.Name)
})

// RehearseJob calls a job, and returns the work that it would have done.
var RehearseJob = declare("job/rehearse", operators, func(ctx context.Context, h *host.Host, in JobRef) (job.Rehearsal, error) {
	s, err := standIn(ctx, h, in)
	if err != nil {
		return job.Rehearsal{}, err
	}
	return s.Rehearse(ctx, in.Name)
})

// AskJob makes a job due now. It does no work.
var AskJob = declare("job/ask", operators, func(ctx context.Context, h *host.Host, in JobRef) (job.Ticket, error) {
	return job.Ask(ctx, h.DB, h.Env.Caller, in.Name)
})

// AttendJob takes the steps that are due for a job, unless a conductor is there to, and returns how it then stands.
var AttendJob = declare("job/attend", operators, func(ctx context.Context, h *host.Host, in JobRef) (job.Detail, error) {
	d, err := showJob(ctx, h, in)
	if err != nil || d.Led {
		return d, err
	}
	s, err := standIn(ctx, h, in)
	if err == nil {
		err = s.Attend(ctx, in.Name)
	}
	if err != nil {
		return d, err
	}
	return showJob(ctx, h, in)
})

// RunJob asks for a job, and returns once it can get no further by itself. With no conductor, it does the
// work meanwhile. It calls tell whenever the job does or waits for something else.
func RunJob(ctx context.Context, c *Client, name string, tell func(job.View)) (job.Result, error) {
	const pace = 500 * time.Millisecond
	ticket, err := AskJob(ctx, c, JobRef{name})
	for told := ""; err == nil; err = wait.For(ctx, pace) {
		d, err := AttendJob(ctx, c, JobRef{name})
		if result, final := ticket.Result(d); err != nil || final {
			return result, err
		}
		if d.Note != told {
			told = d.Note
			tell(d.View)
		}
	}
	return job.Result{}, err
}

// standIn returns the service with which an operator does a job's work in the conductor's place.
func standIn(ctx context.Context, h *host.Host, in JobRef) (*job.Service, error) {
	if err := h.Env.Caller.RequireOperator("run a job"); err != nil {
		return nil, err
	}
	l := Local{clientOf(h)}
	rules, err := store.Read(ctx, h.DB, func(tx *store.Tx) (*policy.Applied, error) { return job.Require(tx, in.Name) })
	if err != nil {
		return nil, err
	}
	s, err := l.jobsUnder(rules)
	if err != nil || rules.Policy.Forge.Use == "" {
		return s, err
	}
	pulls, err := l.Pulls(ctx)
	if err == nil {
		s.Pulls = pulls.Service
	}
	return s, err
}

// checkJobs leaves a store or a policy that cannot be read to the checks of those.
func (l Local) checkJobs(ctx context.Context) []doctor.Finding {
	findings, _ := l.host.Overview.JobHealth(ctx)
	return findings
}

// jobs returns the service of the jobs in force, or nil if there are none. pulls is nil if the policy names no forge.
func (l Local) jobs(ctx context.Context, pulls *pull.Service) (*job.Service, error) {
	rules, err := l.host.Policies.Active(ctx)
	if err != nil || len(rules.Policy.Jobs) == 0 {
		return nil, err
	}
	s, err := l.jobsUnder(rules)
	s.Pulls = pulls
	return s, err
}

func (l Local) jobsUnder(rules *policy.Applied) (*job.Service, error) {
	f, err := l.host.Factory(quiet)
	return &job.Service{DB: l.host.DB, Rules: rules, Queue: l.host.Queue(), Factory: f, Log: l.env.Log}, err
}
