package overview

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize/english"

	"github.com/sluice/sluice/host/agent/doctor"
	"github.com/sluice/sluice/host/automation/job"
	"github.com/sluice/sluice/host/policy"
	"github.com/sluice/sluice/store"
)

func itemOfJob(j job.View) Item {
	return Item{Job: j.Name, Run: j.Run, Pull: j.Pull, URL: j.PullURL, At: j.Rested, Name: "Job " + j.Name, Title: j.Use}
}

func showJob(j job.View) string { return "sluice job show " + j.Name }

// stallOf completes "job NAME".
func stallOf(j job.View) string {
	return fmt.Sprintf("has been held up since %s: %s", j.Since, j.Note)
}

// listJobs has those whose work waits for a person's merge, and those that are stalled.
func (v *survey) listJobs() (err error) {
	if v.Jobs, err = job.List(v.tx, v.rules); err != nil {
		return err
	}
	for _, j := range v.Jobs {
		switch item := itemOfJob(j); {
		case j.NeedsPerson && j.Pull == 0:
			v.need(item.that("land", "sluice work land "+j.Run, "waits for you: %s", j.Note))
		case j.NeedsPerson:
			v.need(item.that("pull", fmt.Sprint("sluice pr land ", j.Pull), "has pull request #%d, which waits for you: %s", j.Pull, j.Note))
		case j.Stalled && !slices.ContainsFunc(v.NeedsYou, func(i Item) bool { return j.Run != "" && i.Run == j.Run }):
			v.need(item.that("stalled", showJob(j), "%s", stallOf(j)))
		}
	}
	return nil
}

// listJobAdvances has the jobs whose work has lately ended. A call that had nothing to do is no advance.
func (v *survey) listJobAdvances() error {
	for _, j := range v.Jobs {
		if j.Worked >= v.since && j.State == job.Idle {
			item := itemOfJob(j)
			item.At = j.Worked
			v.Advanced = append(v.Advanced, item.that("job", showJob(j), "has run: %s", j.Note))
		}
	}
	return nil
}

// explainJobs has a reason for each job that is held back, and one for all that are not due.
func (v *survey) explainJobs() {
	var idle []job.View
	for _, j := range v.Jobs {
		switch {
		case j.Pause.On():
			v.idle("job", "sluice job resume "+j.Name, "Job %s is idle: %s", j.Name, j.Note).Job = j.Name
		case j.State == job.Idle:
			idle = append(idle, j)
		case !j.Stalled && !j.NeedsPerson && j.State != job.Working && j.State != job.Paused:
			v.idle("job", showJob(j), "Job %s is %s: %s", j.Name, j.State, j.Note).Job = j.Name
		}
	}
	if len(idle) == 0 {
		return
	}
	const never = 1 << 62
	first := slices.MinFunc(idle, func(a, b job.View) int { return cmp.Compare(cmp.Or(a.Next, never), cmp.Or(b.Next, never)) })
	text := fmt.Sprintf("Job %s runs %s", first.Name, first.When)
	if first.Next != 0 {
		text = fmt.Sprintf("Job %s is next due at %s", first.Name, first.Next.Clock())
	}
	if len(idle) > 1 {
		text += ", and " + english.Plural(len(idle)-1, "other job is", "other jobs are") + " idle too"
	}
	v.idle("jobs", "sluice job list", "%s", text)
}

// JobHealth warns of each job that is stalled. That is never a failure, since no other work depends on a job.
func (s *Service) JobHealth(ctx context.Context) ([]doctor.Finding, error) {
	jobs, err := store.Read(ctx, s.DB, func(tx *store.Tx) ([]job.View, error) {
		rules, err := policy.Active(tx)
		if err != nil {
			return nil, err
		}
		return job.List(tx, rules.Policy)
	})
	var findings []doctor.Finding
	for _, j := range jobs {
		if j.Stalled {
			findings = append(findings, doctor.Warned("jobs", "job "+j.Name+" "+stallOf(j), "See it with `"+showJob(j)+"`."))
		}
	}
	if len(jobs) > 0 && findings == nil {
		findings = append(findings, doctor.Passed("jobs", "none of %d is stalled", len(jobs)))
	}
	return findings, err
}
