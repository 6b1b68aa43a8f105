package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/host/api"
	"github.com/sluice/sluice/host/work"
)

const leasePathUsage = "a file, folder or `GLOB`, " + pathUsage

func (a *app) workClaim() *cobra.Command {
	var (
		request  work.ClaimRequest
		next     bool
		revision func() int64
	)
	cmd := &cobra.Command{
		Use: "claim (ID | --next) --owner NAME", Short: "Take a task and lease its files",
		Long: `Take a ready task, in the worktree where you will do it. The claim leases the
paths given, or else the task's own files, together or not at all.

The token that it prints is the ownership. It is shown only once.`,
		Example: `  sluice work claim api --owner alice
  sluice work claim --next --owner bob --ttl 1h --json`,
		ValidArgsFunction: firstArgument(a.completeTasks()),
		Args: cobra.MatchAll(arguments("[ID]"), func(_ *cobra.Command, args []string) error {
			if next == (len(args) == 1) || len(args) == 1 && args[0] == "" {
				return errors.New("give either a task's ID or --next")
			}
			if !next && request.Board != "" {
				return errors.New("--board is only for --next")
			}
			return nil
		}),
		RunE: a.withClient(func(ctx context.Context, client *api.Client, args []string) error {
			if err := a.requireName(client, "owner", request.Owner, !client.Remote()); err != nil {
				return err
			}
			if !next {
				request.Ref = work.Ref{ID: args[0], Revision: revision()}
			}
			request.Paths = a.fromRoot(client, request.Paths...)
			claim, err := api.Claim(ctx, client, request)
			if err != nil {
				return err
			}
			a.warn(claim.Warnings)
			return a.show(claim, func(c *console) {
				c.line("%s %s claimed task %s: %s", green("✓"), claim.Owner, bold(claim.ID), claim.Title)
				t := c.table()
				t.field("Token", string(claim.Token))
				addHolding(t, claim.Holding)
				addBrief(t, claim.Task)
				t.flush()
				printNext(c, "sluice work transition "+claim.ID+" --claim-token "+string(claim.Token)+" --to in_review")
			})
		}),
	}
	claim := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		defer a.env.BeginClaim(cmd.Context(), &request)()
		return claim(cmd, args)
	}
	flags := cmd.Flags()
	flags.BoolVar(&next, "next", false, "take the best ready task whose files are free")
	flags.StringVar(&request.Owner, "owner", "", "your `NAME`, unless a server knows it")
	flags.StringVar(&request.Board, "board", "", "with --next, only from `BOARD`")
	flags.StringArrayVar(&request.Paths, "path", nil, leasePathUsage)
	flags.DurationVar(&request.TTL, "ttl", work.DefaultTTL, "how long the claim lasts unless it is renewed")
	revision = revisionFlag(cmd)
	cmd.MarkFlagsMutuallyExclusive("next", "revision")
	completeFlag(cmd, "board", a.completeBoards())
	return cmd
}

func (a *app) workRenew() *cobra.Command {
	cmd := &cobra.Command{
		Use: "renew ID", Short: "Make a claim and its leases last longer",
		Example: "  sluice work renew api --claim-token TOKEN --ttl 1h",
	}
	ttl := cmd.Flags().Duration("ttl", work.DefaultTTL, "how long it lasts from now")
	paths := cmd.Flags().StringArray("path", nil, "also lease "+leasePathUsage)
	return a.onClaim(cmd, func(ctx context.Context, client *api.Client, proof work.Proof) error {
		if len(*paths) > 0 {
			return a.showHolding(api.Lease(ctx, client, api.Held{Proof: proof, Paths: a.fromRoot(client, *paths...), TTL: *ttl}))
		}
		return a.showHolding(api.Renew(ctx, client, api.Held{Proof: proof, TTL: *ttl}))
	})
}

func (a *app) workLease() *cobra.Command {
	cmd := &cobra.Command{
		Use: "lease ID --path GLOB", Short: "Lease more files for a task that you hold",
		Example: "  sluice work lease api --claim-token TOKEN --path docs/api.md",
	}
	paths := cmd.Flags().StringArray("path", nil, leasePathUsage)
	ttl := cmd.Flags().Duration("ttl", 0, "also renew the claim, for this long")
	return a.onClaim(cmd, func(ctx context.Context, client *api.Client, proof work.Proof) error {
		return a.showHolding(api.Lease(ctx, client, api.Held{Proof: proof, Paths: a.fromRoot(client, *paths...), TTL: *ttl}))
	})
}

func (a *app) workRelease() *cobra.Command {
	cmd := &cobra.Command{
		Use: "release ID", Short: "Give up a claim, or only some of its leases",
		Example: `  sluice work release api --claim-token TOKEN
  sluice work release api --claim-token TOKEN --path docs/api.md`,
	}
	paths := cmd.Flags().StringArray("path", nil, "give up only the lease on this `GLOB` (repeatable)")
	given := cmd.Flags().StringArray("lease-token", nil, "give up only the lease with this `TOKEN` (repeatable)")
	return a.onClaim(cmd, func(ctx context.Context, client *api.Client, proof work.Proof) error {
		tokens := make([]work.Token, len(*given))
		for i, token := range *given {
			tokens[i] = work.Token(token)
		}
		return a.showHolding(api.Release(ctx, client, api.Held{Proof: proof, Paths: a.fromRoot(client, *paths...), Leases: tokens}))
	})
}

func (a *app) showHolding(holding work.Holding, err error) error {
	return a.showResult(holding, err, func(c *console) {
		c.line("%s Task %s is %s.", green("✓"), bold(holding.ID), styledStatus(holding.Status))
		t := c.table()
		addHolding(t, holding)
		t.flush()
	})
}

func (a *app) workRetry() *cobra.Command {
	cmd := &cobra.Command{Use: "retry ID", Short: "Open a task again that is in review, blocked or cancelled", Example: "  sluice work retry api"}
	return a.onRef(cmd, func(ctx context.Context, client *api.Client, ref work.Ref) error {
		task, err := api.Retry(ctx, client, ref)
		return a.showTask("Reopened", task, err)
	})
}

func (a *app) workCancel() *cobra.Command {
	cmd := &cobra.Command{
		Use: "cancel ID", Short: "Drop a task; what depends on it keeps waiting",
		Example: `  sluice work cancel api --reason "The old endpoint will do"`,
	}
	reason := cmd.Flags().String("reason", "", "`TEXT` for the log")
	return a.onRef(cmd, func(ctx context.Context, client *api.Client, ref work.Ref) error {
		task, err := api.Cancel(ctx, client, api.Subject{Ref: ref, Reason: *reason})
		return a.showTask("Dropped", task, err)
	})
}

func (a *app) workRecover() *cobra.Command {
	cmd := &cobra.Command{
		Use: "recover ID --reason TEXT", Short: "End a claim whose token is lost",
		Long:    "Void the token and make the task ready. Its files stay as they are, and count\ntowards its change when it is claimed again. For operators.",
		Example: `  sluice work recover api --reason "The agent crashed"`,
	}
	reason := cmd.Flags().String("reason", "", "`TEXT` for the log")
	required(cmd, "reason")
	return a.onRef(cmd, func(ctx context.Context, client *api.Client, ref work.Ref) error {
		task, err := api.Recover(ctx, client, api.Subject{Ref: ref, Reason: *reason})
		return a.showTask("Recovered", task, err)
	})
}
