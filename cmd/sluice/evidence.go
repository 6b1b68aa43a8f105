package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/host/api"
	"github.com/sluice/sluice/host/knowledge/impact"
)

func (a *app) indexCommand() *cobra.Command {
	var scip string
	cmd := &cobra.Command{
		Use: "index", Short: "Record what in this worktree depends on what", Args: arguments(),
		Long: `Index this worktree's Go packages with their tests, or take in the SCIP index of
another language. Only what has changed is done again.`,
		Example: "  sluice index\n  scip-typescript index && sluice index --scip index.scip",
		RunE: a.withStore(func(ctx context.Context, local api.Local, _ []string) error {
			unit := "package"
			if scip != "" {
				unit = "file"
			}
			indexed, err := local.Index(ctx, scip)
			return a.showResult(indexed, err, func(c *console) {
				a.warn(indexed.Warnings)
				c.line("%s Indexed %d of %s. %s", green("✓"), indexed.Redone, count(indexed.Units, unit), impact.DescribeIndex(indexed.Index))
			})
		}),
	}
	cmd.Flags().StringVar(&scip, "scip", "", "read the SCIP index in `FILE`, not the Go source")
	return cmd
}

func (a *app) impactCommand() *cobra.Command {
	var request api.ImpactRequest
	cmd := &cobra.Command{
		Use: "impact [PATH[:SYMBOL]]", Short: "Show what a change can break", Args: arguments("[PATH]"),
		Long: `Show what depends on a file, a folder, a symbol or a change, with the tests that reach
it and the live tasks that have leased any of it. SYMBOL is a name, Type.Method or a line.`,
		Example: "  sluice impact store/db.go:Open --depth 2\n  sluice impact --task login\n  sluice impact --base main",
		RunE: a.withClient(func(ctx context.Context, client *api.Client, args []string) error {
			request.Target = strings.Join(a.fromRoot(client, args...), "")
			impact, err := api.Impact(ctx, client, request)
			return a.showResult(impact, err, func(c *console) { printImpact(c, impact) })
		}),
	}
	cmd.Flags().StringVar(&request.Task, "task", "", "start from what the task with this `ID` changes")
	cmd.Flags().StringVar(&request.Base, "base", "", "start from what this worktree would bring to `REV`")
	cmd.Flags().IntVar(&request.Depth, "depth", 0, "follow only `N` steps")
	return cmd
}

func printImpact(c *console, impact impact.Impact) {
	for _, line := range impact.Outline(len(impact.Symbols)) {
		c.line("%s", line)
	}
	if len(impact.Tests) > 0 {
		c.line("\n%s", bold("Tests"))
	}
	for _, test := range impact.Tests {
		c.line("  %s  %s", test.Name, dim(test.Path))
	}
	if len(impact.Tasks) > 0 {
		c.line("\n%s", bold("Live tasks"))
	}
	for _, holder := range impact.Tasks {
		c.line("  %s (%s)  %s", holder.Task, holder.Owner, dim(joined(holder.Paths)))
	}
	if len(impact.Unindexed) > 0 {
		c.line("\n%s %s", bold("Not indexed"), joined(impact.Unindexed))
	}
	c.line("\n%s", impact.Summary())
}
