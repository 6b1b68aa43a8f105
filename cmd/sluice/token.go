package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/host/api"
	"github.com/sluice/sluice/host/team/auth"
)

func (a *app) tokenCommand() *cobra.Command {
	return a.group("token", "Say who may use the team's server", a.tokenCreate(), a.tokenList(), a.tokenRevoke())
}

func (a *app) tokenCreate() *cobra.Command {
	cmd := &cobra.Command{
		Use: "create NAME --role ROLE", Short: "Make a bearer token", Args: arguments("NAME"),
		Long:    "Whoever has the token claims and reviews as NAME. It is shown only once. For operators.",
		Example: "  sluice token create alice --human --role implement,review,plan\n  sluice token create review-bot --role review --ttl 720h",
	}
	roles := cmd.Flags().StringSlice("role", nil, "a `ROLE`: "+joined(auth.Grantable())+" (repeatable)")
	human := cmd.Flags().Bool("human", false, "its reviews and notes count as a person's")
	ttl := cmd.Flags().Duration("ttl", auth.DefaultTTL, "how long it lasts")
	required(cmd, "role")
	completeFlag(cmd, "role", choices(auth.Grantable()...))
	cmd.RunE = a.withStore(func(ctx context.Context, local api.Local, args []string) error {
		principal := auth.Principal{Name: args[0], Human: *human}
		for _, role := range *roles {
			principal.Roles = append(principal.Roles, auth.Role(role))
		}
		issued, err := local.IssueToken(ctx, principal, *ttl)
		return a.showResult(issued, err, func(c *console) {
			c.line("%s Token %d is for %s, until %s. It is not shown again.", green("✓"), issued.ID, bold(issued.Name), issued.ExpiresAt)
			c.line("%s", string(issued.Token))
		})
	})
	return cmd
}

func (a *app) tokenList() *cobra.Command {
	return &cobra.Command{
		Use: "list", Short: "List the tokens that have not ended", Args: arguments(), Example: "  sluice token list",
		RunE: a.withStore(func(ctx context.Context, local api.Local, _ []string) error {
			bearers, err := local.Tokens(ctx)
			return a.showResult(bearers, err, func(c *console) {
				t := c.table("TOKEN", "NAME", "ROLES", "HUMAN", "EXPIRES", "MADE BY")
				for _, b := range bearers {
					t.row(bold(fmt.Sprint(b.ID)), plain(b.Name), plain(joined(b.Roles)), plain(fmt.Sprint(b.Human)), plain(b.ExpiresAt.String()), plain(b.CreatedBy))
				}
				t.flush()
			})
		}),
	}
}

func (a *app) tokenRevoke() *cobra.Command {
	return &cobra.Command{
		Use: "revoke ID|NAME", Short: "End a token, or all of someone's", Args: arguments("ID"), Example: "  sluice token revoke 3\n  sluice token revoke alice",
		RunE: a.withStore(func(ctx context.Context, local api.Local, args []string) error {
			revoked, err := local.RevokeTokens(ctx, args[0])
			return a.showResult(revoked, err, func(c *console) {
				c.line("%s Revoked %s of %s.", green("✓"), count(len(revoked), "token"), bold(revoked[0].Name))
			})
		}),
	}
}
