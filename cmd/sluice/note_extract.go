package main

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/host/api"
	"github.com/sluice/sluice/host/automation/job"
	"github.com/sluice/sluice/host/knowledge/extract"
	"github.com/sluice/sluice/host/sys/safetext"
)

func (a *app) noteExtract() *cobra.Command {
	var request api.ExtractRequest
	cmd := &cobra.Command{
		Use: "extract", Short: "Draw notes from finished work now", Args: arguments(),
		Long: `Take in the turns, reviews and landings that have finished, and run the policy's job
that draws knowledge until none waits. Its agents spend money. For operators.

--transcripts also takes in the sessions that your own agents have had in this
repository. They are stored without their keys, and the job's agent reads them.`,
		Example: "  sluice note extract\n  sluice note extract --since 720h --transcripts",
		RunE: a.withStore(func(ctx context.Context, local api.Local, _ []string) error {
			out, err := local.Extract(ctx, request, func(j job.View) { a.env.Progress("job " + j.Name + ": " + j.Note) })
			a.failUnless(err != nil || len(out.Holdups) == 0)
			return a.showResult(out, err, func(c *console) { printExtracted(c, out, request) })
		}),
	}
	flags := cmd.Flags()
	flags.DurationVar(&request.Since, "since", 0, "also take the work of this last `TIME` that finished before the job was there")
	flags.BoolVar(&request.Transcripts, "transcripts", false, "also take your own agents' sessions in this repository")
	flags.BoolVar(&request.Retry, "retry", false, "try again the inputs that were set aside, and the work that could not be taken in")
	return cmd
}

func printExtracted(c *console, out api.Extracted, request api.ExtractRequest) {
	var ofSessions string
	if request.Transcripts {
		ofSessions = fmt.Sprintf(", %d of them from your agents' sessions", out.Transcripts)
	}
	c.line("Took in %s%s.", count(out.Gathered, "new raw input"), ofSessions)
	for _, r := range slices.Backward(out.Results) {
		mark := green("✓")
		if r.Failure != "" {
			mark = yellow("!")
		}
		c.line("%s Run %s %s", mark, r.Run, r.String())
		for _, part := range []struct {
			what  string
			notes []int64
		}{{"Added", r.Added}, {"More evidence for", r.Merged}, {"Disputed", r.Disputed}} {
			var ids []string
			for _, id := range slices.Compact(slices.Sorted(slices.Values(part.notes))) {
				ids = append(ids, fmt.Sprint("#", id))
			}
			if ids != nil {
				c.line("  %s %s", part.what, joined(ids))
			}
		}
	}
	for _, holdup := range out.Holdups {
		c.line("%s %s", yellow("!"), holdup)
	}
	c.line("Now %s.", out.Backlog())
	switch {
	case out.SetAside+out.Skipped > 0:
		c.line("Try those again with `%s`.", out.Next())
	case out.Waiting == 0 && len(out.Results) == 0 && request.Since == 0:
		c.line("To take in work from before the job was there, give --since, as in --since 720h.")
	}
}

// knowledgeLine is what `status` says of the drawing of knowledge.
func knowledgeLine(p extract.Progress) string {
	line := "Knowledge: " + p.Backlog() + "."
	if len(p.Results) > 0 {
		line += " The last run " + safetext.Stop(p.Results[0].String())
	}
	return line
}
