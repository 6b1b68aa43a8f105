package main

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/host/api"
	"github.com/sluice/sluice/host/automation/chat"
	"github.com/sluice/sluice/host/sys/safetext"
)

func (a *app) chatCommand() *cobra.Command {
	return a.group("chat", "Look after the chat that tells people what needs them",
		&cobra.Command{
			Use: "status", Short: "Show what waits to be posted, what fails, and who may act or is ignored", Args: arguments(),
			Long: "It reads only the store. For operators.", Example: "  sluice chat status",
			RunE: a.withClient(func(ctx context.Context, client *api.Client, _ []string) error {
				health, err := api.ChatStatus(ctx, client)
				return a.showResult(health, err, func(c *console) { printChat(c, health) })
			}),
		},
		&cobra.Command{
			Use: "test", Short: "Post a message now, to try the token and the channel", Args: arguments(),
			Long: "It uses the token of this shell, and also registers /sluice where the service needs\nthat. For operators.", Example: "  sluice chat test",
			RunE: a.withStore(func(ctx context.Context, local api.Local, _ []string) error {
				return a.showChatOutcome(local.TestChat(ctx))
			}),
		},
		&cobra.Command{
			Use: "pardon ACCOUNT", Short: "Stop ignoring an account that kept being refused", Args: arguments("ACCOUNT"),
			Long: "ACCOUNT is the id that `sluice chat status` shows. A pardon gives no authority: only\nthe policy does. For operators.", Example: "  sluice chat pardon U012AB3CD",
			RunE: a.withClient(func(ctx context.Context, client *api.Client, args []string) error {
				return a.showChatOutcome(api.Pardon(ctx, client, api.ChatAccount{Account: args[0]}))
			}),
		})
}

func (a *app) showChatOutcome(outcome api.ChatOutcome, err error) error {
	return a.showResult(outcome, err, func(c *console) { c.line("%s %s", green("✓"), outcome.Message) })
}

func printChat(c *console, h chat.Condition) {
	c.line("%s", h.Text)
	if h.Use == "" {
		c.line("%s", dim(`Add "chat" to the policy, as docs/guides/chat.md shows.`))
		return
	}
	for _, t := range h.Troubles {
		c.line("%s %s (since %s). %s", red("Cannot "+t.Duty+":"), strings.TrimSuffix(safetext.Fold(t.Message), "."), t.Since.String(), t.Hint)
	}
	if h.PostedAt != 0 {
		c.line("Last post: %s", h.PostedAt.String())
	}
	if h.NextDigest != 0 {
		c.line("Next digest: %s", h.NextDigest.String())
	}
	if h.Acts > 0 {
		c.line("For the conductor: %s", count(h.Acts, "command"))
	}
	if !h.Commands {
		c.line(`Buttons and commands are off, since the policy has no "secret_env".`)
	}
	c.line("The policy maps %s to operators, and has %s.", count(len(h.Operators), "account"), count(h.Triggers, "trigger"))
	for _, account := range slices.Sorted(maps.Keys(h.Operators)) {
		c.line("  %s is %s", account, bold(h.Operators[account]))
	}
	for _, s := range h.Ignored {
		c.line("Ignored until %s: %s %s", s.Until.String(), bold(s.Account), dim(s.Name))
	}
	if len(h.Ignored) > 0 {
		printNext(c, "sluice chat pardon ACCOUNT")
	}
}
