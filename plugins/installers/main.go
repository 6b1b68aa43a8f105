// Installers is the module that holds Sluice's built-in installers, which
// docs/guides/agents.md describes. It is not a public API; only sdk/... is.
package main

import (
	"github.com/sluice/sluice/plugins/wiring"
	"github.com/sluice/sluice/sdk"
	"github.com/sluice/sluice/sdk/abi"
)

// block names what Sluice keeps in a TOML or Markdown file.
const block = "sluice"

func init() {
	register("opencode", "OpenCode 1 and 2", sdk.InstallerMethods{Locate: locateOpenCode, Install: installOpenCode},
		"~/.config/opencode", "$XDG_CONFIG_HOME/opencode", "~/.claude/CLAUDE.md",
		"./.opencode", "./AGENTS.md", "./CLAUDE.md")
	register("claude", "Claude Code", sdk.InstallerMethods{Locate: locateClaude, Install: installClaude},
		"~/.claude", "~/.claude.json", "$CLAUDE_CONFIG_DIR", "./.claude")
	register("codex", "Codex", sdk.InstallerMethods{Locate: locateCodex, Install: installCodex},
		"~/.codex", "$CODEX_HOME", "./.codex", "./AGENTS.md", "./AGENTS.override.md")
}

func main() {}

func register(agent, title string, methods sdk.InstallerMethods, places ...string) {
	options := []sdk.Option{sdk.Version("1.0.0"), sdk.Description("Sets up " + title + ".")}
	for _, place := range places {
		options = append(options, sdk.AgentConfig.Only(place))
	}
	sdk.Installer(agent+abi.InstallerSuffix, methods, options...)
}

func sluice(s *sdk.Setup) wiring.Sluice { return wiring.Sluice{Path: s.Sluice, OS: s.OS} }

// allServers lists Sluice's MCP server for an agent, and then the user's.
func allServers(s *sdk.Setup, agent string) []sdk.MCPServer {
	return append([]sdk.MCPServer{sluice(s).Server(agent)}, s.Servers...)
}

// probe tells doctor how to try an agent's server and guard.
func probe(s *sdk.Setup, agent string, hook sdk.HookProbe) {
	hook.Command = []string{s.Sluice, "hook", agent}
	s.Probes.MCP, s.Probes.Hook = sluice(s).Serve(agent), &hook
}

// check gives doctor a finding and, since installing cannot mend it, tells the user of a problem at once.
func check(s *sdk.Setup, name string, holds bool, problem, fix string) {
	finding := sdk.InstallCheck{Name: name}
	if !holds {
		finding.Problem, finding.Fix = problem, fix
		s.Notef("%s. %s", problem, fix)
	}
	s.Probes.Checks = append(s.Probes.Checks, finding)
}
