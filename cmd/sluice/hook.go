package main

import (
	"io"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/host/agent/guard"
	"github.com/sluice/sluice/host/api"
	"github.com/sluice/sluice/host/work"
)

func (a *app) hookCommand() *cobra.Command {
	var (
		request  guard.Request
		deadline time.Duration
	)
	cmd := &cobra.Command{
		Use: "hook AGENT", Short: "Answer an agent's hook, denying edits to the files of others", Args: arguments("AGENT"),
		Long: `Read a hook's payload from stdin, and answer in the agent's own protocol, with or
without --json. sluice install makes the agent run this. No output and status 0
allow the tool. If the guard itself fails or is late, status 2 denies it.`,
		Example: "  sluice hook AGENT < payload.json",
		RunE: a.action(func(cmd *cobra.Command, args []string) error {
			request.Agent, request.Payload = args[0], os.Stdin
			request.Token = work.Token(strings.TrimSpace(os.Getenv("SLUICE_CLAIM_TOKEN")))
			answer := api.Hook(cmd.Context(), a.env, request, deadline)
			a.status = answer.ExitCode
			// A failure to write must not replace the status with one that allows.
			_, _ = io.WriteString(a.out, answer.Stdout)
			if answer.Stderr != "" {
				a.err.text(red("sluice:"), strings.TrimSpace(answer.Stderr))
			}
			return nil
		}),
	}
	cmd.Flags().BoolVar(&request.Strict, "strict", false, "also deny edits to files that nobody has leased")
	cmd.Flags().BoolVar(&request.Announce, "announce", false, "tell the agent's MCP server who makes this call")
	cmd.Flags().DurationVar(&deadline, "deadline", api.HookDeadline, "deny after this `TIME`, which must be less than the agent waits")
	return cmd
}
