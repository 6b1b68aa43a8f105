package main

import (
	"path"
	"strings"

	"github.com/sluice/sluice/plugins/wiring"
	"github.com/sluice/sluice/sdk"
)

const openCodeProbe = `{"directory":"` + sdk.ProbeDir + `","sessionID":"doctor","ancestors":[],` +
	`"tool":"write","args":{"filePath":"` + sdk.ProbeFile + `","content":""}}`

func openCodeHome(s *sdk.Setup) string {
	return path.Join(s.Folder("XDG_CONFIG_HOME", ".config"), "opencode")
}

func locateOpenCode(s *sdk.Setup) sdk.Signs {
	return sdk.Signs{Programs: []string{"opencode"}, Paths: []string{openCodeHome(s)}}
}

func installOpenCode(s *sdk.Setup) error {
	root, folder, servers := openCodeHome(s), openCodeHome(s), allServers(s, "opencode")
	fallback, fallbackName := path.Join(s.Home, ".claude", "CLAUDE.md"), "~/.claude/CLAUDE.md"
	if s.Scope == sdk.ScopeProject {
		// A team may commit either opencode.json, so the plugin alone adds Sluice's server.
		root, folder, servers = s.Project, path.Join(s.Project, ".opencode"), s.Servers
		fallback, fallbackName = path.Join(s.Project, "CLAUDE.md"), "CLAUDE.md"
	}

	if err := addOpenCodeServers(s, folder, servers); err != nil {
		return err
	}
	s.File(folder, "plugins", "sluice.js").Local().Write(sluice(s).OpenCodePlugin())
	if err := keepFallback(s, path.Join(root, "AGENTS.md"), fallback, fallbackName); err != nil {
		return err
	}
	s.File(root, "AGENTS.md").MarkdownBlock(block, instructions)
	for _, r := range roles {
		s.File(folder, "agents", r.agent+".md").Write(r.subAgent())
		s.File(folder, "commands", r.command+".md").Write(markdown(r.commandPrompt(), "description", r.purpose))
	}

	probe(s, "opencode", sdk.HookProbe{Payload: openCodeProbe, DenyExitCode: 2})
	return nil
}

// addOpenCodeServers edits the configuration that is there. Of two, that is the
// one that OpenCode reads last.
func addOpenCodeServers(s *sdk.Setup, folder string, servers []sdk.MCPServer) error {
	file := path.Join(folder, "opencode.jsonc")
	_, found, err := s.Read(file)
	if !found {
		file = path.Join(folder, "opencode.json")
	}
	for _, server := range servers {
		s.File(file).Local().Set(wiring.ForOpenCode(server), "mcp", server.Name)
	}
	return err
}

// keepFallback saves the user's instructions from being dropped: OpenCode 1
// reads CLAUDE.md only while there is no AGENTS.md.
func keepFallback(s *sdk.Setup, file, fallback, name string) error {
	pointer := "Read " + name + " before you start, and follow it too.\n"
	text, _, err := s.Read(file)
	if err != nil || hasOwnText(text) && !strings.Contains(text, strings.TrimSpace(pointer)) {
		return err
	}
	// The same text is, as a rule, the same file through a link.
	if theirs, found, err := s.Read(fallback); err != nil || !found || theirs == text {
		return err
	}
	s.File(file).MarkdownBlock(block+"-fallback", pointer)
	return nil
}

// hasOwnText reports whether Markdown holds anything outside Sluice's blocks.
func hasOwnText(text string) bool {
	inBlock := false
	for line := range strings.Lines(text) {
		switch line = strings.TrimSpace(line); {
		case strings.HasPrefix(line, "<!-- sluice:"):
			inBlock = !inBlock
		case line != "" && !inBlock:
			return true
		}
	}
	return false
}
