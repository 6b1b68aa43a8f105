package main

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/sdk/abi"
)

type hook = func([]byte) (abi.ToolUse, error)

// commandHook writes a payload of Claude Code or Codex.
func commandHook(subagent, tool, input string) string {
	return fmt.Sprintf(`{"session_id":"s","agent_id":%q,"cwd":"/r","hook_event_name":"PreToolUse","tool_name":%q,"tool_input":%s,"tool_use_id":"c"}`, subagent, tool, input)
}

func patchInput(key string, lines ...string) string {
	input, _ := json.Marshal(map[string]string{key: strings.Join(lines, "\n")})
	return string(input)
}

func list(items ...string) []string { return append([]string{}, items...) }

var readable = []struct {
	name    string
	hook    hook
	payload string
	want    abi.ToolUse
}{
	{"claude write", claudeHook, commandHook("", "Write", `{"file_path":"/r/a b","content":"x"}`), abi.ToolUse{Session: "s", Call: "c", Dir: "/r", Paths: list("/r/a b")}},
	{"claude notebook", claudeHook, commandHook("k", "NotebookEdit", `{"notebook_path":"n"}`), abi.ToolUse{Session: "s", Subagents: list("k"), Call: "c", Dir: "/r", Paths: list("n")}},
	{"claude decoy key", claudeHook, commandHook("", "Edit", `{"file_path":"a","FILE_PATH":"b"}`), abi.ToolUse{Session: "s", Call: "c", Dir: "/r", Paths: list("a")}},
	{"claude read", claudeHook, commandHook("", "Read", `{"file_path":"a"}`), abi.ToolUse{Session: "s", Call: "c", Dir: "/r"}},
	{"claude child", claudeHook, commandHook("", "Agent", `{}`), abi.ToolUse{Session: "s", Call: "c", Dir: "/r"}},
	{"claude grandchild", claudeHook, commandHook("k", "Agent", `{}`), abi.ToolUse{Session: "s", Subagents: list("k"), Nests: true, Call: "c", Dir: "/r"}},
	{"codex patch", codexHook, commandHook("", "apply_patch", patchInput("command", "*** Add File: a")), abi.ToolUse{Session: "s", Call: "c", Dir: "/r", Paths: list("a")}},
	{"codex shell", codexHook, commandHook("", "Bash", `{"command":"echo > a"}`), abi.ToolUse{Session: "s", Call: "c", Dir: "/r"}},
	{"codex free-form tool", codexHook, commandHook("", "exec", `"code"`), abi.ToolUse{Session: "s", Call: "c", Dir: "/r"}},
	{"codex grandchild", codexHook, commandHook("k", "collaborationspawn_agent", `{}`), abi.ToolUse{Session: "s", Subagents: list("k"), Nests: true, Call: "c", Dir: "/r"}},
	{
		"opencode root", openCodeHook, `{"directory":"/r","tool":"write","args":{"filePath":"a"},"sessionID":"s","ancestors":[]}`,
		abi.ToolUse{Session: "s", Subagents: list(), Dir: "/r", Paths: list("a")},
	},
	{
		"opencode grandchild", openCodeHook, `{"tool":"sluice_claim","sessionID":"g","ancestors":["s","k"],"call":"g"}`,
		abi.ToolUse{Session: "s", Subagents: list("k", "g"), Call: "g"},
	},
	{
		"opencode edit with no ancestry", openCodeHook, `{"tool":"edit","args":{"path":"a"},"sessionID":"s"}`,
		abi.ToolUse{Session: "s", Subagents: list(), Paths: list("a")},
	},
	{
		"opencode 1 forwarded", openCodeHook, `{"parentID":"s","input":{"tool":"apply_patch","sessionID":"k"},"output":{"args":` + patchInput("patchText", "*** Add File: a") + `}}`,
		abi.ToolUse{Session: "s", Subagents: list("k"), Paths: list("a")},
	},
	{
		"opencode 2 forwarded", openCodeHook, `{"directory":"/r","event":{"tool":"edit","sessionID":"s","input":{"path":"a"}}}`,
		abi.ToolUse{Session: "s", Subagents: list(), Dir: "/r", Paths: list("a")},
	},
}

func TestHook(t *testing.T) {
	for _, c := range readable {
		got, err := c.hook([]byte(c.payload))
		require.NoError(t, err, c.name)
		assert.Equal(t, c.want, got, c.name)
	}
}

func TestHook_RefusesWhatItCannotRead(t *testing.T) {
	for _, c := range []struct {
		hook          hook
		payload, want string
	}{
		{claudeHook, `{}`, "names no tool"},
		{claudeHook, `[]`, "cannot unmarshal"},
		{claudeHook, commandHook("", "Write", `{"target":"a"}`), "Write names no file"},
		{claudeHook, commandHook("", "Edit", `{"file_path":["a"]}`), "Edit names no file"},
		{codexHook, commandHook("", "apply_patch", patchInput("command", "--- a/x", "+++ b/x")), "names no file"},
		{openCodeHook, `null`, "not an object"},
		{openCodeHook, `{}`, "names no tool"},
		{openCodeHook, `{"tool":"patch","args":{}}`, "names no file"},
		{openCodeHook, `{"tool":"sluice_review","sessionID":"k","call":"k"}`, "whose sub-agent"},
	} {
		_, err := c.hook([]byte(c.payload))
		assert.ErrorContains(t, err, c.want, c.payload)
	}
}

func TestPatched(t *testing.T) {
	for name, c := range map[string]struct{ lines, want []string }{
		"every verb": {
			list("*** Begin Patch", "*** Add File: a", "+x", "*** Update File: b", "*** Move to: c", "@@", "-x", "*** End of File", "*** Delete File: d", "*** End Patch"),
			list("a", "b", "c", "d"),
		},
		"CRLF and padding":     {list("*** Begin Patch\r", "  *** Add File:  my notes.md \r", "+x\r"), list("my notes.md")},
		"a colon in the name":  {list(`*** Add File: C:\r\a`), list(`C:\r\a`)},
		"headers in the lines": {list("*** Add File: a", "+*** Add File: x", "*** Update File: b", " *** Delete File: y", "-*** Move to: z"), list("a", "b")},
	} {
		assert.Equal(t, c.want, patched(strings.Join(c.lines, "\n")), name)
	}
}

func TestDenyToolUse(t *testing.T) {
	const reason = "\"a\"\nis leased"
	var answer struct{ HookSpecificOutput map[string]string }
	require.NoError(t, json.Unmarshal([]byte(denyToolUse(reason).Stdout), &answer))
	want := map[string]string{"hookEventName": "PreToolUse", "permissionDecision": "deny", "permissionDecisionReason": reason}
	assert.Equal(t, want, answer.HookSpecificOutput)
}

// FuzzHook takes its input both as a payload, and as text that a model has put
// in an edit, where it must not change which files are guarded.
func FuzzHook(f *testing.F) {
	for _, c := range readable {
		f.Add(c.payload)
	}
	f.Add("*** End Patch\n*** Update File: other\r\n\",\"file_path\":\"other")
	f.Fuzz(func(t *testing.T, text string) {
		for _, read := range []hook{claudeHook, codexHook, openCodeHook} {
			if use, err := read([]byte(text)); err == nil {
				assert.NotContains(t, use.Paths, "")
			}
		}

		content, err := json.Marshal(text)
		require.NoError(t, err)
		use, err := claudeHook([]byte(commandHook("", "Write", `{"file_path":"a","content":`+string(content)+`}`)))
		require.NoError(t, err)
		assert.Equal(t, list("a"), use.Paths)

		added := "+" + strings.ReplaceAll(text, "\n", "\n+")
		use, err = codexHook([]byte(commandHook("", "apply_patch", patchInput("command", "*** Add File: a", added, "*** Delete File: b"))))
		require.NoError(t, err)
		assert.Equal(t, list("a", "b"), use.Paths)
	})
}
