//go:build unix

package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// link puts a link in the place of whatever a home has under a name.
func link(t *testing.T, home, name, target string) {
	t.Helper()
	path := filepath.Join(home, name)
	require.NoError(t, os.RemoveAll(path))
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(t, os.Symlink(filepath.Join(home, target), path))
}

// inPlace asserts that every agent that is still installed has all that it needs.
func (p *project) inPlace() {
	p.t.Helper()
	var report struct{ Diff string }
	p.must(&report, "sync", "--dry-run")
	assert.Empty(p.t, report.Diff)
}

func TestInstall_AgentsShareFilesThroughLinks(t *testing.T) {
	t.Parallel()
	for name, links := range map[string]map[string]string{
		"to one another": {
			".claude/skills": ".codex/skills", ".config/opencode/agents": ".claude/agents", ".config/opencode/commands": ".claude/commands",
			".claude/CLAUDE.md": ".codex/AGENTS.md", ".config/opencode/AGENTS.md": ".claude/CLAUDE.md",
		},
		"to nothing yet": {
			".claude/skills": ".agents/skills", ".codex/skills": ".agents/skills", ".claude/agents": ".agents/roles", ".codex/agents": ".agents/roles",
			".claude/CLAUDE.md": ".agents/AGENTS.md", ".config/opencode/AGENTS.md": ".agents/AGENTS.md",
		},
		"one folder for all": {".claude": "dotfiles", ".codex": "dotfiles", ".config/opencode": "dotfiles"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p, home := usersHome(t, strings.Clone)
			for name, target := range links {
				link(t, home, name, target)
			}
			before := fileTree(t, home)
			p.must(nil, "install", "claude", "codex", "opencode")
			atOnce := fileTree(t, home)
			for file, text := range atOnce {
				assert.LessOrEqual(t, strings.Count(text, "## Sluice"), 1, file)
				assert.NotContains(t, text, "sluice-fallback", file)
			}
			for _, agent := range []string{"claude", "codex", "opencode"} {
				p.must(nil, "uninstall", agent)
				p.inPlace()
			}
			assert.Equal(t, before, fileTree(t, home))

			for _, agent := range []string{"opencode", "codex", "claude"} {
				p.must(nil, "install", agent)
			}
			assert.Equal(t, atOnce, fileTree(t, home))
			p.must(nil, "uninstall")
			assert.Equal(t, before, fileTree(t, home))
		})
	}
}

func TestInstall_FollowsLinksMadeAndReplacedSince(t *testing.T) {
	t.Parallel()
	p, home := usersHome(t, strings.Clone)
	p.must(nil, "install")
	link(t, home, ".config/opencode/commands", ".claude/commands")
	link(t, home, ".config/opencode/AGENTS.md", ".codex/AGENTS.md")
	// An agent saves by renaming, which leaves a file in the link's place.
	config := filepath.Join(home, ".codex/config.toml")
	text, err := os.ReadFile(config)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(config+".new", text, 0o600))
	require.NoError(t, os.Rename(config+".new", config))
	// Then its whole folder joins the dotfiles.
	require.NoError(t, os.Rename(filepath.Join(home, ".codex"), filepath.Join(home, "dotfiles/.codex")))
	link(t, home, ".codex", "dotfiles/.codex")

	for _, agent := range []string{"claude", "codex", "opencode"} {
		p.must(nil, "uninstall", agent)
		p.inPlace()
	}
	left := fileTree(t, home)
	for file, text := range left {
		assert.NotContains(t, strings.ToLower(file+text), "sluice")
	}
	assert.Equal(t, "-rw-------\n"+usersFiles["dotfiles/codex"], left["dotfiles/.codex/config.toml"])
}

func TestInstall_SurvivesAgentsRewritingTheirFiles(t *testing.T) {
	t.Parallel()
	for _, command := range []string{"uninstall", "rollback"} {
		t.Run(command, func(t *testing.T) {
			t.Parallel()
			p, home := usersHome(t, strings.Clone)
			p.must(nil, "install")
			rewrite := func(name, pattern, with string) {
				path := filepath.Join(home, name)
				text, err := os.ReadFile(path)
				require.NoError(t, err)
				require.Regexp(t, pattern, string(text))
				require.NoError(t, os.WriteFile(path, regexp.MustCompile(pattern).ReplaceAll(text, []byte(with)), 0o600))
			}
			rewrite(".codex/config.toml", `(?m)^#.*\n`, "")
			rewrite(".codex/config.toml", `\z`, "\n[mcp_servers.sluice.tools.claim]\napproval_mode = 'approve'\n\n[tui]\ntheme = 'dark'\n")
			rewrite(".codex/AGENTS.md", `<!--.*\n`, "")
			rewrite(".claude.json", `"type": "stdio",`, `"env": {}, "type": "stdio",`)
			rewrite(".claude.json", `: 7,`, ": 8,")
			p.inPlace()

			var report struct{ Warnings []string }
			p.must(&report, command)
			require.Len(t, report.Warnings, 1)
			assert.Contains(t, report.Warnings[0], `"mcp_servers.sluice" goes with the keys that were added to it: "tools"`)
			left := fileTree(t, home)
			for file, text := range left {
				assert.NotContains(t, strings.ToLower(file+text), "sluice")
			}
			assert.Equal(t, "-rw-r-----\nmodel = \"mine\"\n\n[mcp_servers.mine]\ncommand = \"mine\"\n\n[tui]\ntheme = 'dark'\n", left["dotfiles/codex"])
			assert.Equal(t, "-rw-r-----\n"+usersFiles[".codex/AGENTS.md"], left[".codex/AGENTS.md"])
			assert.Equal(t, "-rw-r-----\n"+strings.Replace(usersFiles[".claude.json"], "7", "8", 1), left[".claude.json"])
		})
	}
}
