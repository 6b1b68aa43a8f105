package main

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/host/automation/conductor"
	"github.com/sluice/sluice/host/factory/run"
	"github.com/sluice/sluice/host/surface/server"
	"github.com/sluice/sluice/host/sys/safetext"
)

func (a *app) conductCommand() *cobra.Command {
	var (
		once    bool
		options server.ConductOptions
	)
	standing := a.daemon(func(ctx context.Context) error {
		if err := server.Conduct(ctx, a.env, options, a.announce); err != nil {
			return err
		}
		return a.show(struct{}{}, func(*console) {})
	})
	single := a.identified(func(cmd *cobra.Command, _ []string) error {
		report, err := a.env.ConductOnce(cmd.Context())
		if report == nil {
			return err
		}
		return cmp.Or(err, a.show(struct {
			*conductor.Report
			failed
		}{report, failedBy(err)}, func(c *console) { printConducted(c, report) }))
	})
	cmd := &cobra.Command{
		Use: "conduct", Short: "Take issues, do jobs, resume runs and judge pull requests, unattended", Args: arguments(),
		Long: `Until SIGTERM: take the issues that the policy's intake names, do its jobs, resume the
runs that a crash has left, answer their reversible questions, and judge each open pull
request whenever it changes. Polling is enough, and webhooks make it quicker. Of all that
run on one store, one leads at a time. The log on stderr is JSON.

With --once, do all that is due, wait for the runs that this starts, deliver them,
and exit. It does not wait for people, through a pause, or for a long outage.`,
		Example: "  sluice conduct\n  sluice conduct --once\n  sluice conduct --listen :7422 --behind-proxy",
		PreRunE: func(*cobra.Command, []string) error {
			if options.Interval < time.Second {
				return errors.New("--interval takes a time from 1s")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			if once {
				return single(cmd, args)
			}
			return standing(cmd, args)
		},
	}
	flags := cmd.Flags()
	flags.BoolVar(&once, "once", false, "do all that is due, wait for its runs, and exit")
	flags.StringVar(&options.Addr, "listen", "", "receive the forge's webhooks and chat's replies on `HOST:PORT`, and print the URL")
	flags.DurationVar(&options.Interval, "interval", conductor.DefaultInterval, "wait this `TIME` between polls")
	monitorFlags(cmd, &options.MonitorAddr, &options.Transport)
	for _, flag := range []string{"listen", "interval", "monitor-addr"} {
		cmd.MarkFlagsMutuallyExclusive("once", flag)
	}
	return cmd
}

func printConducted(c *console, report *conductor.Report) {
	for _, o := range report.Judged {
		where := ""
		if o.Queued {
			where = " in the merge queue"
		}
		c.line("#%d%s at %s: %s", o.Number, where, short(o.Head), verdictWord(string(o.Verdict)))
	}
	if report.Watched {
		c.line("%s open, and %s made.", count(report.Open, "pull request"), count(len(report.Judged), "judgement"))
	}
	for _, d := range report.Answered {
		c.line("Answered decision %d, of run %s: %s.", d.ID, d.Run, strings.TrimSuffix(run.Chosen(d).Label, "."))
	}
	for _, r := range report.Runs {
		if r.Lane == "" || r.Status == run.Running { // an issue's or a job's line tells of the others
			c.line("Run %s, at %s, is now %s%s", bold(r.ID), r.Cost.String(), styledRunStatus(r), ending(safetext.Fold(r.Note), ""))
		}
	}
	for _, issue := range report.Issues {
		c.line("Issue %s is %s%s", bold(issue.Key), string(issue.Stage), ending(safetext.Fold(issue.Note), issue.PullURL))
	}
	for _, j := range report.Jobs {
		printJob(c, j)
	}
	switch {
	case report.Paused:
		c.line("All work is paused.")
		printNext(c, "sluice resume")
	case len(report.Answered)+len(report.Runs)+len(report.Issues)+len(report.Jobs) > 0:
		printNext(c, "sluice status")
	case !report.Watched:
		c.line("Nothing was due.")
	}
}

// ending closes a sentence with a note, and follows it with an address. Either may be empty.
func ending(note, url string) string {
	if note, _, _ = strings.Cut(note, "\n"); note != "" {
		note = ": " + strings.TrimSuffix(note, ".")
	}
	return strings.TrimSpace(note + ". " + url)
}
