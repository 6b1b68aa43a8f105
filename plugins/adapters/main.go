// Adapters is the module that holds Sluice's built-in adapters, which
// docs/reference/abi.md describes. A denial waits for it to load, so it stays small.
// It is not a public API; only sdk/... is.
package main

import (
	"github.com/sluice/sluice/sdk"
	"github.com/sluice/sluice/sdk/abi"
)

const version = sdk.Version("1.0.0")

func init() {
	sdk.Adapter("opencode", sdk.AdapterMethods{
		Profile: abi.Profile{
			Clients: []string{"opencode"},
			// This id may be a sub-agent's, so alone it names no session.
			Call:    []abi.Source{{Meta: "ai.opencode/sessionID"}},
			Session: []abi.Source{{Variable: "SLUICE_SESSION"}, {Variable: "OPENCODE_SESSION_ID"}},
			// Version 1 names no session by itself.
			Shell: []abi.Mark{{Variable: "OPENCODE_PID", Unless: "OPENCODE_TERMINAL"}},
			Edits: []abi.EditForm{ofFiles(openCodeForm, openCodeEditors, "args.filePath", "args.path"), ofPatch(openCodeForm, openCodePatchers, "args.patchText")},
		},
		Hook: openCodeHook, Turns: openCodeTurns,
	}, openCodeNeeds.options("Guards and runs OpenCode 1 and 2.")...)

	sdk.Adapter("claude", sdk.AdapterMethods{
		Profile: abi.Profile{
			Clients: []string{"claude-code"},
			Call:    []abi.Source{{Meta: "claudecode/toolUseId"}},
			Session: []abi.Source{{Variable: "CLAUDE_CODE_SESSION_ID"}},
			// Not CLAUDECODE, which the extensions for editors set in a person's terminal.
			Shell: []abi.Mark{{Variable: "CLAUDE_CODE_CHILD_SESSION"}},
			Edits: []abi.EditForm{ofFiles(preToolUseForm, claudeEditors, "tool_input.file_path", "tool_input.notebook_path")},

			Transcripts: []string{"$CLAUDE_CONFIG_DIR/projects", "~/.claude/projects"},
		},
		Hook: claudeHook, Deny: denyToolUse, Transcript: claudeTranscript, Turns: claudeTurns,
	}, claudeNeeds.options("Guards and runs Claude Code.")...)

	sdk.Adapter("codex", sdk.AdapterMethods{
		Profile: abi.Profile{
			Clients: []string{"codex-mcp-client"},
			Call:    []abi.Source{{Meta: "callId"}},
			Session: []abi.Source{{Meta: "sessionId"}, {Variable: "CODEX_SESSION_ID"}, {Variable: "CODEX_THREAD_ID"}},
			Edits:   []abi.EditForm{ofPatch(preToolUseForm, codexPatchers, "tool_input.command")},

			Transcripts: []string{"$CODEX_HOME/sessions", "$CODEX_HOME/archived_sessions", "~/.codex/sessions", "~/.codex/archived_sessions"},
		},
		Hook: codexHook, Deny: denyToolUse, Transcript: codexTranscript, Turns: codexTurns,
	}, codexNeeds.options("Guards and runs Codex.")...)

	sdk.Adapter("command", sdk.AdapterMethods{Turns: commandTurns}, version, sdk.Description("Runs any program as an agent."))
}

func main() {}
