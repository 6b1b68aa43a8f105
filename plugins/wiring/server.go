package wiring

import (
	"maps"
	"slices"
	"strings"

	"github.com/sluice/sluice/sdk/abi"
)

// Server is Sluice's own MCP server, for an agent.
func (s Sluice) Server(agent string) abi.MCPServer {
	return abi.MCPServer{Name: ServerName, Command: s.Serve(agent)}
}

// ClaudeServer is a value of Claude Code's mcpServers.
type ClaudeServer struct {
	Type    string            `json:"type"`
	Command string            `json:"command,omitempty"`
	Args    []string          `json:"args,omitempty"`
	Env     map[string]string `json:"env,omitempty"`
	URL     string            `json:"url,omitempty"`
	Headers map[string]string `json:"headers,omitempty"`
}

// ForClaude puts a server in Claude Code's form.
func ForClaude(server abi.MCPServer) ClaudeServer {
	if len(server.Command) == 0 {
		return ClaudeServer{Type: "http", URL: server.URL, Headers: headers(server, "${", "}")}
	}
	return ClaudeServer{Type: "stdio", Command: server.Command[0], Args: server.Command[1:], Env: server.Env}
}

// OpenCodeServer is a value of OpenCode's mcp, in the form that both versions read.
type OpenCodeServer struct {
	Type    string            `json:"type"`
	Command []string          `json:"command,omitempty"`
	Env     map[string]string `json:"environment,omitempty"`
	URL     string            `json:"url,omitempty"`
	Headers map[string]string `json:"headers,omitempty"`
}

// ForOpenCode puts a server in OpenCode's form.
func ForOpenCode(server abi.MCPServer) OpenCodeServer {
	if len(server.Command) == 0 {
		return OpenCodeServer{Type: "remote", URL: server.URL, Headers: headers(server, "{env:", "}")}
	}
	return OpenCodeServer{Type: "local", Command: server.Command, Env: server.Env}
}

// headers adds the bearer token, as a reference that the agent expands.
func headers(server abi.MCPServer, before, after string) map[string]string {
	if server.TokenEnv == "" {
		return server.Headers
	}
	all := map[string]string{"Authorization": "Bearer " + before + server.TokenEnv + after}
	maps.Copy(all, server.Headers)
	return all
}

// codexVariables must be the same for the server as for the guard and the
// user's own commands. Codex passes a server few others than those named.
var codexVariables = []string{
	"SLUICE_AGENT", "SLUICE_ROLE", "SLUICE_TASK", "SLUICE_CREDENTIAL", "SLUICE_DB", "SLUICE_SERVER", "SLUICE_TOKEN",
	"SLUICE_CACHE_DIR", "SLUICE_MAX_CHECKS",
	"XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME",
}

// ForCodex puts a server in Codex's form: the "key = value" pairs of its table
// under mcp_servers.
func ForCodex(server abi.MCPServer) (pairs []string) {
	if len(server.Command) == 0 {
		pairs = append(pairs, "url = "+Quote(server.URL))
	} else {
		pairs = append(pairs, "command = "+Quote(server.Command[0]), "args = "+tomlArray(server.Command[1:]))
	}
	if len(server.Env) > 0 {
		pairs = append(pairs, "env = "+tomlTable(server.Env))
	}
	if len(server.Headers) > 0 {
		pairs = append(pairs, "http_headers = "+tomlTable(server.Headers))
	}
	if server.TokenEnv != "" {
		pairs = append(pairs, "bearer_token_env_var = "+Quote(server.TokenEnv))
	}
	if server.Name == ServerName {
		// Without approval, every call fails where nobody is there to ask.
		pairs = append(pairs, "env_vars = "+tomlArray(codexVariables), `default_tools_approval_mode = "approve"`)
	}
	return pairs
}

func tomlArray(texts []string) string {
	var items []string
	for _, text := range texts {
		items = append(items, Quote(text))
	}
	return "[" + strings.Join(items, ", ") + "]"
}

func tomlTable(texts map[string]string) string {
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(texts)) {
		pairs = append(pairs, Quote(key)+" = "+Quote(texts[key]))
	}
	return "{ " + strings.Join(pairs, ", ") + " }"
}
