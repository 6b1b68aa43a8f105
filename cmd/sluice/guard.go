package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/host/api"
	"github.com/sluice/sluice/host/work"
)

func (a *app) guardCommand() *cobra.Command {
	var (
		paths  []string
		editor work.Editor
		token  string
	)
	cmd := &cobra.Command{
		Use: "guard --path PATH", Short: "Ask whether a file may be edited", Args: arguments(),
		Long: `Exit 0 if the path is free or yours, and 4 if another task has leased it or a task
in review has reserved it. Without --owner or a claim token, no lease is yours.`,
		Example: "  sluice guard --path src/api.go --owner alice",
		RunE: a.withClient(func(ctx context.Context, client *api.Client, _ []string) (err error) {
			if token != "" || editor.Owner == "" {
				if editor.Token, err = a.readToken(token); err != nil {
					return err
				}
			}
			permit, err := api.Guard(ctx, client, api.Editing{Editor: editor, Paths: a.fromRoot(client, paths...)})
			return a.showResult(permit, err, func(c *console) { c.line("%s %s may be edited.", green("✓"), joined(permit.Paths)) })
		}),
	}
	cmd.Flags().StringArrayVar(&paths, "path", nil, "the `PATH`, "+pathUsage)
	cmd.Flags().StringVar(&editor.Owner, "owner", "", "the `NAME` of whoever would edit it")
	cmd.Flags().StringVar(&token, "claim-token", "", "go by this claim's `TOKEN`, or @stdin, instead of a name (or set SLUICE_CLAIM_TOKEN)")
	required(cmd, "path")
	return cmd
}
