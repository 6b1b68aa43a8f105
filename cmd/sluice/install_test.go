//go:build unix

package main

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/host/agent/install"
	"github.com/sluice/sluice/internal/gittest"
)

// usersFiles are a home in which all three agents are in use. The settings of
// Claude Code and Codex are links to files among the user's dotfiles.
var usersFiles = map[string]string{
	".claude.json":                    "{\n  \"numStartups\": 7,\n  \"mcpServers\": {\n    \"mine\": {\"command\": \"mine\"}\n  }\n}\n",
	"dotfiles/claude":                 "{\n\t\"permissions\": {\"deny\": [\"Bash(rm:*)\"]},\n\t\"hooks\": {\n\t\t\"PreToolUse\": [\n\t\t\t{\"matcher\": \"Bash\", \"hooks\": []}\n\t\t]\n\t}\n}\n",
	"dotfiles/codex":                  "# Café\nmodel = \"mine\"\n\n[mcp_servers.mine]\ncommand = \"mine\"\n",
	".codex/AGENTS.md":                "# Mine\n\nBe brief.\n",
	".config/opencode/opencode.jsonc": "// Mine\n{\n    \"model\": \"a/b\", // the good one\n    /* ask first */\n    \"permission\": {\"edit\": \"ask\",},\n}\n",
}

// usersHome writes [usersFiles] as save spells them. The project has no store.
func usersHome(t *testing.T, save func(string) string) (p *project, home string) {
	t.Helper()
	home = t.TempDir()
	for name, text := range usersFiles {
		path := filepath.Join(home, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		require.NoError(t, os.WriteFile(path, []byte(save(text)), 0o600))
		require.NoError(t, os.Chmod(path, 0o640))
	}
	require.NoError(t, os.Mkdir(filepath.Join(home, ".claude"), 0o700))
	require.NoError(t, os.Symlink("../dotfiles/claude", filepath.Join(home, ".claude", "settings.json")))
	require.NoError(t, os.Symlink("../dotfiles/codex", filepath.Join(home, ".codex", "config.toml")))
	// Go keeps counters in the home when it builds the built-in plugins, so that happens in another.
	p = &project{gittest.New(t), t, append(environment(t, t.TempDir()), "XDG_STATE_HOME="+t.TempDir())}
	p.must(nil, "install", "claude", "--dry-run")
	p.env = append(p.env, "HOME="+home)
	return p, home
}

// fileTree gives the mode and the bytes of everything in a folder.
func fileTree(t *testing.T, root string) map[string]string {
	t.Helper()
	all := map[string]string{}
	require.NoError(t, filepath.Walk(root, func(path string, info fs.FileInfo, err error) error {
		if err != nil || path == root {
			return err
		}
		var content []byte
		if info.Mode().IsRegular() {
			content, err = os.ReadFile(path)
		}
		all[path[len(root)+1:]] = fmt.Sprintf("%v\n%s", info.Mode(), content)
		return err
	}))
	return all
}

func TestInstall_KeepsAndRestoresEveryByte(t *testing.T) {
	t.Parallel()
	for name, save := range map[string]func(string) string{
		"as written":       func(text string) string { return text },
		"CRLF and BOM":     func(text string) string { return "\uFEFF" + strings.ReplaceAll(text, "\n", "\r\n") },
		"no final newline": strings.TrimSpace,
		"empty":            func(string) string { return "" },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p, home := usersHome(t, save)
			before := fileTree(t, home)
			p.must(nil, "install")
			after := fileTree(t, home)
			for file, was := range before {
				// Its mode and each of its lines are there, in order. A line may gain a comma.
				rest, found := after[file], false
				for line := range strings.Lines(was) {
					for part := range strings.SplitSeq(strings.TrimRight(line, "\r\n"), " //") {
						_, rest, found = strings.Cut(rest, part)
						require.True(t, found, "%s lost %q", file, part)
					}
				}
			}
			for file := range usersFiles {
				assert.Contains(t, after[file], "sluice", file)
				if strings.Contains(before[file], "\r\n") {
					assert.Equal(t, strings.Count(after[file], "\n")-1, strings.Count(after[file], "\r\n"), file)
				}
			}
			assert.NotContains(t, after, ".config/opencode/opencode.json")

			p.must(nil, "uninstall")
			assert.Equal(t, before, fileTree(t, home))
			p.must(nil, "rollback")
			assert.Equal(t, after, fileTree(t, home))
			p.must(nil, "rollback")
			assert.Equal(t, before, fileTree(t, home))
		})
	}
}

func TestInstall_SixteenAtOnce(t *testing.T) {
	t.Parallel()
	p, home := usersHome(t, strings.Clone)
	before := fileTree(t, home)
	var (
		all     sync.WaitGroup
		writers atomic.Int32
	)
	for range 16 {
		all.Go(func() {
			var report install.Report
			r := p.run("install")
			assert.Zero(t, r.status, r.stdout)
			assert.NoError(t, json.Unmarshal([]byte(r.stdout), &report))
			if len(report.Changes) > 0 {
				writers.Add(1)
			}
		})
	}
	all.Wait()
	assert.EqualValues(t, 1, writers.Load())
	assert.Equal(t, 1, strings.Count(fileTree(t, home)["dotfiles/claude"], "--announce"))
	p.must(nil, "rollback")
	assert.Equal(t, before, fileTree(t, home))
}
