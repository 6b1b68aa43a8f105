package policy

import (
	"maps"
	"slices"
	"strings"

	"github.com/sluice/sluice/sdk/abi"
)

// MCP is about MCP servers other than Sluice's own.
type MCP struct {
	Catalogue map[string]MCPServer `json:"catalogue" jsonschema:"The servers that sluice mcp add knows by name alone, in place of the usual ones."`
}

// MCPServer is an entry of the catalogue. It has a URL or a command.
type MCPServer struct {
	URL     string   `json:"url" jsonschema:"The address of a remote server."`
	Command []string `json:"command" jsonschema:"The program of a local server, and its arguments."`
}

func (p *Policy) checkMCP() error {
	taken := names{}
	for name, n := range p.root.Get("mcp").Get("catalogue").Members() {
		if server := p.MCP.Catalogue[name]; (server.URL == "") == (len(server.Command) == 0) {
			return n.Want(`either "url" or "command"`)
		}
		if err := taken.add(n, name); err != nil {
			return err
		}
	}
	return nil
}

// Catalogue returns the MCP servers that can be added by name alone. Their names are in lower case.
func (p *Policy) Catalogue() (servers []abi.MCPServer) {
	if !p.root.Get("mcp").Get("catalogue").Exists() {
		p = Fallback().Policy
	}
	for _, name := range slices.Sorted(maps.Keys(p.MCP.Catalogue)) {
		server := p.MCP.Catalogue[name]
		servers = append(servers, abi.MCPServer{Name: strings.ToLower(name), URL: server.URL, Command: server.Command})
	}
	return servers
}
