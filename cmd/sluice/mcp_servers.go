package main

import (
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/host/agent/install"
	"github.com/sluice/sluice/host/sys/fault"
)

func (a *app) mcpAddCommand() *cobra.Command {
	var (
		server       install.Server
		env, headers []string
	)
	cmd := &cobra.Command{
		Use: "add NAME [-- COMMAND...]", Short: "Give another MCP server to every installed agent",
		Long: `Add a server from the catalogue, a remote one with --url, or a local one whose
command follows "--". Agents that you install later get it too. Adding a name again
replaces it. For operators.`,
		Example: `  sluice mcp add context7
  sluice mcp add tracker --url https://tracker.example.com/mcp --token-env TRACKER_TOKEN
  sluice mcp add notes --env NOTES_DIR=/srv/notes -- notes-mcp --read-only`,
		Args: func(cmd *cobra.Command, args []string) error {
			if dash := cmd.ArgsLenAtDash(); dash >= 0 {
				args = args[:dash]
			}
			if len(args) > 1 {
				return errors.New(`put "--" between the server's name and its command`)
			}
			return arguments("NAME")(cmd, args)
		},
	}
	cmd.Flags().StringVar(&server.URL, "url", "", "the `URL` of a remote server, which speaks streamable HTTP")
	cmd.Flags().StringVar(&server.TokenEnv, "token-env", "", "have agents take a bearer token for it from this `VARIABLE`")
	cmd.Flags().StringArrayVar(&headers, "header", nil, "send it this `HEADER`, written as 'Name: value' (repeatable)")
	cmd.Flags().StringArrayVar(&env, "env", nil, "start a local server with `NAME=VALUE` (repeatable)")
	return a.changeCommand(cmd, "Added the server", "to", func(s *install.Service, ctx context.Context, args []string, options install.Options) (_ install.Report, err error) {
		server.Name, server.Command = args[0], args[1:]
		if server.Env, err = pairs("--env", "=", env); err != nil {
			return install.Report{}, err
		}
		if server.Headers, err = pairs("--header", ":", headers); err != nil {
			return install.Report{}, err
		}
		for name, value := range server.Headers {
			server.Headers[name] = strings.TrimSpace(value)
		}
		return s.AddServer(ctx, server, options)
	})
}

// pairs reads the names and values of a repeatable flag.
func pairs(flag, separator string, given []string) (map[string]string, error) {
	values := map[string]string{}
	for _, pair := range given {
		name, value, ok := strings.Cut(pair, separator)
		if _, repeated := values[name]; !ok || repeated {
			return nil, fault.Usage.New("%s has no %q, or repeats a name", flag, separator).WithHint("Give each name once, as %s 'NAME%sVALUE'.", flag, separator)
		}
		values[name] = value
	}
	return values, nil
}

func (a *app) mcpRemoveCommand() *cobra.Command {
	return a.changeCommand(&cobra.Command{
		Use: "remove NAME", Short: "Take an added MCP server from every agent", Args: arguments("NAME"), Example: "  sluice mcp remove context7",
	}, "Removed the server", "from", func(s *install.Service, ctx context.Context, args []string, options install.Options) (install.Report, error) {
		return s.RemoveServer(ctx, args[0], options)
	})
}

func (a *app) mcpListCommand() *cobra.Command {
	return &cobra.Command{
		Use: "list", Short: "List the added MCP servers, and the catalogue", Args: arguments(), Example: "  sluice mcp list",
		RunE: a.installing(func(ctx context.Context, s *install.Service, _ []string) error {
			servers, err := s.Servers(ctx)
			return a.showResult(servers, err, func(c *console) {
				t := c.table("NAME", "SCOPE", "AGENTS", "SERVER")
				for _, server := range servers {
					scope := plain(string(server.Scope))
					if !server.Added {
						scope = dim("not added")
					}
					t.row(bold(server.Name), scope, plain(joined(server.Agents)), plain(server.URL+strings.Join(server.Command, " ")))
				}
				t.flush()
			})
		}),
	}
}
