package main

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/host/api"
)

func (a *app) policyDiff() *cobra.Command {
	return &cobra.Command{
		Use: "diff [FROM] [TO]", Short: "Compare the edited policy, or two versions", Args: arguments("[FROM]", "[TO]"),
		Long: `Show what changes from version FROM to version TO, with new commands, plugins and
grants. FROM defaults to the version in force, and TO to the worktree's files.`,
		Example: "  sluice policy diff\n  sluice policy diff 2 3",
		RunE: a.withStore(func(ctx context.Context, local api.Local, args []string) (err error) {
			var versions [2]int64
			for i, arg := range args {
				if versions[i], err = serial("version", arg); err != nil {
					return err
				}
			}
			plan, err := local.ComparePolicies(ctx, versions[0], versions[1])
			return a.showResult(plan, err, func(c *console) {
				if printPlan(c, plan); plan.Diff == "" {
					c.line("No difference from version %d.", plan.Base)
				}
			})
		}),
	}
}

func (a *app) policyLog() *cobra.Command {
	return &cobra.Command{
		Use: "log", Short: "List the versions that were applied", Args: arguments(), Example: "  sluice policy log",
		RunE: a.withStore(func(ctx context.Context, local api.Local, _ []string) error {
			log, err := local.PolicyLog(ctx)
			return a.showResult(log, err, func(c *console) {
				t := c.table("VERSION", "APPLIED", "BY", "GATES")
				for _, entry := range log {
					version, gates := strconv.FormatInt(entry.Version, 10), make([]string, len(entry.Gates))
					if entry.SameAs > 0 {
						version += fmt.Sprintf(" (as %d)", entry.SameAs)
					}
					for i, g := range entry.Gates {
						gates[i] = withMode(g.Name, g.Mode)
					}
					t.row(bold(version), plain(entry.AppliedAt.Std().Local().Format(time.DateTime)), plain(entry.AppliedBy), plain(joined(gates)))
				}
				t.flush()
			})
		}),
	}
}
