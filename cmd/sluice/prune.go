package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/host/api"
	"github.com/sluice/sluice/host/work/prune"
)

func (a *app) pruneCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "prune --older-than TIME", Short: "Delete old transcripts, gates' records and frozen changes", Args: arguments(),
		Long: `Delete the transcripts of turns that ended before then and, for tasks that were cancelled
or landed, what their gates read and their frozen changes, on the remote too. Delete the
agents' sessions that this machine keeps of runs that ended before then, and the text
of the raw inputs that no run has had since then. Tasks, notes with their evidence,
verdicts, reviews and the log stay. For operators.`,
		Example: "  sluice prune --older-than 2160h --dry-run",
	}
	age := cmd.Flags().Duration("older-than", 0, "keep all that is younger than this `TIME`")
	dryRun := cmd.Flags().Bool("dry-run", false, "count, and delete nothing")
	required(cmd, "older-than")
	describe := func(p prune.Pruned) string {
		var sessions string
		if p.Runs > 0 {
			sessions = "the agents' sessions of " + count(p.Runs, "run") + ", "
		}
		if p.Inputs > 0 {
			sessions += "the text of " + count(int(p.Inputs), "raw input") + ", "
		}
		return fmt.Sprintf("%s%s of transcripts, %s and %s", sessions, count(int(p.Lines), "line"), count(int(p.Records), "record"), count(p.Refs, "ref"))
	}
	cmd.RunE = a.withStore(func(ctx context.Context, local api.Local, _ []string) error {
		pruned, err := local.Prune(ctx, *age, true)
		if err == nil && !*dryRun {
			if err = a.confirm("delete " + describe(pruned)); err == nil {
				pruned, err = local.Prune(ctx, *age, false)
			}
		}
		return a.showResult(pruned, err, func(c *console) {
			if *dryRun {
				c.line("Would delete %s. Nothing was changed.", describe(pruned))
			} else {
				c.line("%s Deleted %s.", green("✓"), describe(pruned))
			}
		})
	})
	return cmd
}
