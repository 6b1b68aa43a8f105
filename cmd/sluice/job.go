package main

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/host/api"
	"github.com/sluice/sluice/host/automation/job"
	"github.com/sluice/sluice/host/sys/safetext"
)

func (a *app) jobCommand() *cobra.Command {
	return a.group("job", "See, run and pause the policy's standing jobs", a.jobList(), a.jobShow(), a.jobRun(), a.jobPause(), a.jobResume())
}

func (a *app) completeJobs() cobra.CompletionFunc {
	return firstArgument(a.completeFrom(func(cmd *cobra.Command, client *api.Client, _ string) []cobra.Completion {
		applied, err := api.ActivePolicy(cmd.Context(), client)
		if err != nil {
			return nil
		}
		return applied.Policy.JobNames()
	}))
}

func (a *app) jobList() *cobra.Command {
	return &cobra.Command{
		Use: "list", Short: "List the jobs, with when each is next due", Args: arguments(),
		Example: "  sluice job list",
		RunE: a.withClient(func(ctx context.Context, client *api.Client, _ []string) error {
			list, err := api.Jobs(ctx, client)
			return a.showResult(list, err, func(c *console) {
				if len(list.Jobs) == 0 {
					c.line(`The policy has no "jobs". docs/guides/jobs.md shows how to add one.`)
					return
				}
				t := c.table("JOB", "USE", "WHEN", "STATE", "NEXT", "NOTE")
				for _, j := range list.Jobs {
					t.row(bold(j.Name), plain(j.Use), plain(j.When), styledJobState(j), plain(nextOf(j)), dim(safetext.Fold(j.Note)))
				}
				t.flush()
			})
		}),
	}
}

func (a *app) jobShow() *cobra.Command {
	return &cobra.Command{
		Use: "show NAME", Short: "Show a job, and what came of its last calls", Args: arguments("NAME"), ValidArgsFunction: a.completeJobs(),
		Example: "  sluice job show tidy",
		RunE: a.withClient(func(ctx context.Context, client *api.Client, args []string) error {
			d, err := api.ShowJob(ctx, client, api.JobRef{Name: args[0]})
			return a.showResult(d, err, func(c *console) {
				printJob(c, d.View)
				t := c.table()
				t.field("Plugin", d.Use)
				t.field("When", d.When)
				t.field("Next", nextOf(d.View))
				t.field("Today", fmt.Sprintf("%d of %s", d.Today, count(d.DailyCap, "run")))
				if d.Events > 0 {
					t.field("Unread", count(d.Events, "event"))
				}
				t.flush()
				for _, call := range d.History {
					c.line("")
					printCall(c, call)
				}
			})
		}),
	}
}

func (a *app) jobRun() *cobra.Command {
	cmd := &cobra.Command{
		Use: "run NAME", Short: "Run a job now, and wait for its work", Args: arguments("NAME"), ValidArgsFunction: a.completeJobs(),
		Long: `A conductor does the work if one is running, and otherwise this command does. If
agents have work of the job already, it waits for that and asks for no more. It does not
wait for people, or for the daily cap. The exit status is 1 unless the work has ended
well or waits to be merged. For operators.`,
		Example: "  sluice job run tidy\n  sluice job run tidy --dry-run",
	}
	dry := cmd.Flags().Bool("dry-run", false, "call the plugin, show the work that it returns, and keep nothing")
	cmd.RunE = a.withClient(func(ctx context.Context, client *api.Client, args []string) error {
		if *dry {
			r, err := api.RehearseJob(ctx, client, api.JobRef{Name: args[0]})
			return a.showResult(r, err, func(c *console) { printRehearsal(c, r) })
		}
		return a.runJob(ctx, client, args[0])
	})
	return cmd
}

func (a *app) runJob(ctx context.Context, client *api.Client, name string) error {
	result, err := api.RunJob(ctx, client, name, func(j job.View) { a.env.Progress("job " + j.Name + ": " + j.Note) })
	a.failUnless(err != nil || result.Done)
	return a.showResult(result, err, func(c *console) {
		if result.Joined {
			c.line("Job %s had work under way, so it was not called again.", bold(result.Name))
		}
		for _, call := range result.History {
			printCall(c, call)
		}
		if len(result.History) == 0 {
			c.line("Job %s has not been called yet.", bold(result.Name))
		}
		if result.State != job.Idle {
			printJob(c, result.View)
		}
	})
}

func (a *app) jobPause() *cobra.Command {
	var request api.JobPause
	cmd := &cobra.Command{
		Use: "pause NAME", Short: "Hold a job back, and end its live turns", Args: arguments("NAME"), ValidArgsFunction: a.completeJobs(),
		Long: `Until ` + "`sluice job resume`" + `, it is not called, its run stands still, and nothing of it is
merged. Its events are kept. The exit status is 1 if a turn is not seen to end within
30 seconds. For operators.`,
		Example: `  sluice job pause tidy --reason "The release is being cut"`,
		RunE: a.withClient(func(ctx context.Context, client *api.Client, args []string) error {
			request.Name = args[0]
			paused, err := api.PauseJob(ctx, client, request)
			a.failUnless(len(paused.Unconfirmed) == 0)
			return a.showResult(paused, err, func(c *console) {
				if paused.Already {
					printJob(c, paused.View)
				} else {
					c.line("%s Job %s is paused.", green("✓"), bold(paused.Name))
				}
				printHalt(c, paused.Halt)
				printNext(c, "sluice job resume "+paused.Name)
			})
		}),
	}
	cmd.Flags().StringVar(&request.Reason, "reason", "", "`TEXT` that tells others why")
	return cmd
}

func (a *app) jobResume() *cobra.Command {
	return &cobra.Command{
		Use: "resume NAME", Short: "Let a paused job go on", Args: arguments("NAME"), ValidArgsFunction: a.completeJobs(),
		Long:    "The conductor resumes its run, and calls it once for all that it has missed. For operators.",
		Example: "  sluice job resume tidy",
		RunE: a.withClient(func(ctx context.Context, client *api.Client, args []string) error {
			resumed, err := api.ResumeJob(ctx, client, api.JobRef{Name: args[0]})
			return a.showResult(resumed, err, func(c *console) {
				if resumed.Already {
					c.line("Job %s was not paused.", bold(resumed.Name))
					return
				}
				if c.line("%s Job %s goes on.", green("✓"), bold(resumed.Name)); resumed.State != job.Idle {
					printJob(c, resumed.View)
				}
			})
		}),
	}
}

func styledJobState(j job.View) styled {
	switch state := string(j.State); {
	case j.Stalled:
		return red(state + " (stalled)")
	case j.State == job.Failing:
		return red(state)
	case j.State == job.Idle:
		return plain(state)
	case j.Moving:
		return cyan(state)
	default:
		return yellow(state)
	}
}

func nextOf(j job.View) string {
	if j.Next == 0 {
		return "-"
	}
	return j.Next.Clock()
}

func printJob(c *console, j job.View) {
	c.line("Job %s is %s%s", bold(j.Name), styledJobState(j), ending(safetext.Fold(j.Note), j.PullURL))
	if j.Failure.Hint != "" {
		c.block("  ", j.Failure.Hint)
	}
}

func printCall(c *console, call job.Call) {
	cause := map[string]string{"schedule": "on its schedule", "event": "for " + count(call.Events, "event"), "person": "for " + call.By, "again": "as it had asked"}[call.Cause]
	c.line("%s at %s, %s%s", bold(fmt.Sprint("Call ", call.Number)), call.At.String(), cause, ending(call.Summary, ""))
	if len(call.Work) == 0 && call.Summary == "" {
		c.line("  There was nothing to do.")
	}
	for _, w := range call.Work {
		mark, what := green("✓"), w.Title
		if w.Failed {
			mark = red("✗")
		} else if w.EndedAt == 0 {
			mark = yellow("…")
		}
		if w.Run != "" {
			what += " (run " + w.Run + ")"
		}
		c.line("  %s %s", mark, what)
		c.block("    ", strings.TrimSpace(cmp.Or(w.Text, w.Handover.Note)+"\n"+w.Handover.PullURL))
	}
}

func printRehearsal(c *console, r job.Rehearsal) {
	if len(r.Work) == 0 {
		c.line("Job %s would do nothing%s", bold(r.Job), ending(r.Summary, ""))
		return
	}
	c.line("Job %s would do this%s", bold(r.Job), ending(r.Summary, ""))
	for _, w := range r.Work {
		c.line("  %s %s", bold(string(w.Kind)+":"), w.Title)
		c.block("    ", job.Describe(w))
	}
	c.line("Nothing was kept.")
}
