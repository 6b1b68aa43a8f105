package install

import (
	"cmp"
	"context"
	"maps"
	"net/url"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/sys/jsonc"
	"github.com/sluice/sluice/sdk/abi"
)

// Server is an MCP server other than Sluice's own.
type Server = abi.MCPServer

// ListedServer describes a server without the values that may be secret.
type ListedServer struct {
	Name string `json:"name"`
	// Added is false for a server that is only in the catalogue.
	Added  bool     `json:"added"`
	Scope  Scope    `json:"scope,omitempty"`
	Agents []string `json:"agents"`

	Command []string `json:"command,omitempty"`
	URL     string   `json:"url,omitempty"`
	// Env and Headers are names.
	Env      []string `json:"env,omitempty"`
	Headers  []string `json:"headers,omitempty"`
	TokenEnv string   `json:"token_env,omitempty"`
}

// Servers lists those added for the user and for this worktree, and then the rest
// of the catalogue.
func (s *Service) Servers(ctx context.Context) (listed []ListedServer, err error) {
	if err := s.Journal.Recover(ctx); err != nil {
		return nil, err
	}
	r, err := readRecord(s.Journal.Plan(), s.recordPath())
	if err != nil {
		return nil, err
	}
	listed = []ListedServer{}
	list := func(server Server, scope Scope, agents []string) {
		listed = append(listed, ListedServer{
			Name: server.Name, Added: scope != "", Scope: scope, Agents: append([]string{}, agents...),
			Command: server.Command, URL: server.URL, TokenEnv: server.TokenEnv,
			Env: slices.Sorted(maps.Keys(server.Env)), Headers: slices.Sorted(maps.Keys(server.Headers)),
		})
	}
	for _, at := range s.sites() {
		for _, server := range r.servers(at) {
			list(server, at.Scope, r.agents(at))
		}
	}
	catalogue, err := s.Catalogue()
	if err != nil {
		return nil, err
	}
	for _, server := range catalogue {
		if !slices.ContainsFunc(listed, func(l ListedServer) bool { return l.Name == server.Name }) {
			list(server, "", nil)
		}
	}
	return listed, nil
}

// AddServer gives a server to every agent that is, or will be, installed in the
// scope, in place of one added under that name before. With neither a command nor
// a URL it is the catalogue's.
func (s *Service) AddServer(ctx context.Context, server Server, options Options) (Report, error) {
	server, err := s.complete(server)
	if err != nil {
		return Report{}, err
	}
	return s.change(ctx, "mcp add "+server.Name, options, func(d *draft) error {
		if at := d.findServer(server.Name); at >= 0 {
			d.record.Servers[at].MCPServer = server
		} else {
			d.record.Servers = append(d.record.Servers, addedServer{d.site, server})
		}
		return d.syncAll(ctx)
	})
}

// RemoveServer takes a server that [Service.AddServer] added from every agent.
func (s *Service) RemoveServer(ctx context.Context, name string, options Options) (Report, error) {
	name = strings.ToLower(name)
	return s.change(ctx, "mcp remove "+name, options, func(d *draft) error {
		at := d.findServer(name)
		if at < 0 {
			return fault.NotFound.New("no server %q was added in %s scope", name, d.site.Scope).
				WithHint("See `sluice mcp list`. Sluice removes only what it added; its own server goes with `sluice uninstall`.")
		}
		d.record.Servers = slices.Delete(d.record.Servers, at, at+1)
		return d.sync(ctx, d.record.agents(d.site), true)
	})
}

func (d *draft) findServer(name string) int {
	return slices.IndexFunc(d.record.Servers, func(s addedServer) bool { return s.site == d.site && s.Name == name })
}

// complete fills a server in from the catalogue, and checks it.
func (s *Service) complete(server Server) (Server, error) {
	server.Name = strings.ToLower(server.Name)
	if len(server.Command) == 0 && server.URL == "" {
		catalogue, err := s.Catalogue()
		if err != nil {
			return server, err
		}
		var names []string
		for _, known := range catalogue {
			if names = append(names, known.Name); known.Name == server.Name {
				server.Command, server.URL = known.Command, known.URL
				return server, check(server)
			}
		}
		return server, fault.NotFound.New("the catalogue has no server %q%s", server.Name, jsonc.Suggest(server.Name, names)).
			WithHint("It has %s. For another, give --url URL, or its command after --.", cmp.Or(strings.Join(names, ", "), "none"))
	}
	return server, check(server)
}

// check quotes no value, since any may be a secret.
func check(s Server) error {
	refuse := func(cause, hint string) error {
		return fault.Invalid.New("server %.80q %s", s.Name, cause).WithHint("%s", hint)
	}
	local := len(s.Command) > 0
	address, err := url.Parse(s.URL)
	variables := slices.Collect(maps.Keys(s.Env))
	if s.TokenEnv != "" {
		variables = append(variables, s.TokenEnv)
	}
	headers := slices.Collect(maps.Keys(s.Headers))
	values := slices.Concat(s.Command, slices.Collect(maps.Values(s.Env)), slices.Collect(maps.Values(s.Headers)), []string{s.URL})
	switch {
	case s.Name == "sluice":
		return refuse("is Sluice's own", "Run `sluice install` for it, or choose another name.")
	case !isWord(s.Name, "-_") || len(s.Name) > 64:
		return refuse("has a name that agents would refuse", `Use up to 64 letters, digits, "-" and "_".`)
	case local && (s.URL != "" || len(s.Headers) > 0 || s.TokenEnv != "") || !local && len(s.Env) > 0:
		return refuse("is both local and remote", "Give a command, with --env; or --url, with --header and --token-env.")
	case local && s.Command[0] == "":
		return refuse("has an empty command", "Give its program after --.")
	case !local && (err != nil || address.Hostname() == "" || address.Scheme != "https" && address.Scheme != "http"):
		return refuse("has no http or https URL", "Give one such as https://example.com/mcp.")
	case !local && address.User != nil:
		return refuse("has credentials in its URL", "Use --token-env or --header.")
	case slices.ContainsFunc(variables, func(name string) bool { return !isWord(name, "_") }):
		return refuse("has a variable whose name is not one", `Give the name, of letters, digits and "_", without "$".`)
	case slices.ContainsFunc(headers, func(name string) bool { return !isWord(name, "-_") }):
		return refuse("has a header whose name is not one", "Write it as 'Name: value'.")
	case s.TokenEnv != "" && slices.ContainsFunc(headers, func(name string) bool { return strings.EqualFold(name, "Authorization") }):
		return refuse("has both a token and an Authorization header", "Give one of them.")
	case slices.ContainsFunc(values, func(v string) bool { return !utf8.ValidString(v) || strings.ContainsFunc(v, unicode.IsControl) }):
		return refuse("has a value that is not one line of text", "Remove line breaks and control characters.")
	}
	return nil
}

// isWord tells whether text is made of ASCII letters, digits and the given marks.
func isWord(text, marks string) bool {
	return text != "" && strings.Trim(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"+marks) == ""
}
