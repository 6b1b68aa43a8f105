package wiring_test

import (
	"encoding/json"
	"regexp"
	"strings"
	"testing"

	"github.com/pelletier/go-toml/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/plugins/wiring"
	"github.com/sluice/sluice/sdk/abi"
)

const awkward = "a \"b\" 'c' \\d $e <f>&\n\t\x01\x7f é 🙂 \u2028"

func TestQuote_ReadsAlikeInJSONAndTOML(t *testing.T) {
	var fromJSON, fromTOML struct{ Text string }
	require.NoError(t, json.Unmarshal([]byte(`{"Text":`+wiring.Quote(awkward)+`}`), &fromJSON))
	require.NoError(t, toml.Unmarshal([]byte(`Text = `+wiring.Quote(awkward)), &fromTOML))
	assert.Equal(t, awkward, fromJSON.Text)
	assert.Equal(t, awkward, fromTOML.Text)
}

func TestServers(t *testing.T) {
	local := abi.MCPServer{Name: "db", Command: []string{"db-mcp", awkward}, Env: map[string]string{"A.B": "1"}}
	remote := abi.MCPServer{Name: "docs", URL: "https://example.com/mcp", Headers: map[string]string{"X-Team": "a"}, TokenEnv: "KEY"}
	argument := wiring.Quote(awkward)
	forCodex := func(server abi.MCPServer) (table map[string]any) {
		require.NoError(t, toml.Unmarshal([]byte(strings.Join(wiring.ForCodex(server), "\n")), &table))
		return table
	}
	for want, got := range map[string]any{
		`{"type":"stdio","command":"db-mcp","args":[` + argument + `],"env":{"A.B":"1"}}`:                               wiring.ForClaude(local),
		`{"type":"local","command":["db-mcp",` + argument + `],"environment":{"A.B":"1"}}`:                              wiring.ForOpenCode(local),
		`{"command":"db-mcp","args":[` + argument + `],"env":{"A.B":"1"}}`:                                              forCodex(local),
		`{"type":"http","url":"https://example.com/mcp","headers":{"X-Team":"a","Authorization":"Bearer ${KEY}"}}`:      wiring.ForClaude(remote),
		`{"type":"remote","url":"https://example.com/mcp","headers":{"X-Team":"a","Authorization":"Bearer {env:KEY}"}}`: wiring.ForOpenCode(remote),
		`{"url":"https://example.com/mcp","http_headers":{"X-Team":"a"},"bearer_token_env_var":"KEY"}`:                  forCodex(remote),
	} {
		encoded, err := json.Marshal(got)
		require.NoError(t, err)
		assert.JSONEq(t, want, string(encoded))
	}
	assert.Equal(t, "approve", forCodex(wiring.Sluice{Path: "/bin/sluice"}.Server("codex"))["default_tools_approval_mode"])
}

func TestHooks_AnnounceSluicesToolsAndSubagents(t *testing.T) {
	var sluice wiring.Sluice
	for matcher, tools := range map[string][]string{
		sluice.ClaudeHooks()[1].Matcher: {"mcp__sluice__claim", "Agent", "Task", "Skill"},
		sluice.CodexHooks()[1].Matcher:  {"mcp__sluice__claim", "spawn_agent", "collaborationspawn_agent"},
	} {
		pattern := regexp.MustCompile(matcher)
		for _, tool := range tools {
			assert.Regexp(t, pattern, tool)
		}
		for _, tool := range []string{"Bash", "TaskList", "mcp__sluice-two__claim", "mcp__other__mcp__sluice__claim"} {
			assert.NotRegexp(t, pattern, tool)
		}
	}
}

func TestHooks_OnWindows(t *testing.T) {
	sluice := wiring.Sluice{Path: `C:\Users\O'Neil\sluice.exe`, OS: "windows"}
	assert.Contains(t, sluice.ClaudeHooks()[0].Hooks[0].Command, `'C:/Users/O'\''Neil/sluice.exe' hook claude || `)
	assert.Contains(t, sluice.CodexHooks()[0].Hooks[0].Command, `& 'C:\Users\O''Neil\sluice.exe' hook codex; `)
}

// Codex 0.177.3 gives this hash for this group in its hooks/list.
func TestCodexHash(t *testing.T) {
	group := wiring.HookGroup{Matcher: "apply_patch", Hooks: [1]wiring.CommandHook{{Type: "command", Command: `'/é' "a\b" || { echo >&2; }`, Seconds: 60}}}
	assert.Equal(t, "sha256:f0f7058b14cfb2d2cc29ff06de5175edf5fd631daa2721f78b65d130f837c6c4", group.CodexHash())
}

func TestOpenCodePlugin_TakesThePathAsText(t *testing.T) {
	plugin := wiring.Sluice{Path: `/opt/$SECONDS/"/sluice`}.OpenCodePlugin()
	const command = `["/opt/$SECONDS/\"/sluice", "mcp", "serve", "--agent", "opencode"]`
	assert.Contains(t, plugin, command)
	assert.NotRegexp(t, `\$[A-Z]`, strings.Replace(plugin, command, "", 1), "a placeholder is left")
}
