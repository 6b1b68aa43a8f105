package wiring

import "strings"

// HookEvent is the event, in Claude Code and Codex, that comes before a tool runs.
const HookEvent = "PreToolUse"

// HookGroup is one entry under [HookEvent].
type HookGroup struct {
	// Matcher is a regular expression for the names of tools.
	Matcher string         `json:"matcher"`
	Hooks   [1]CommandHook `json:"hooks"`
}

// CommandHook is a line that the agent gives to a shell.
type CommandHook struct {
	Type    string `json:"type"`
	Command string `json:"command"`
	Seconds int    `json:"timeout"`
}

// ClaudeHooks returns the hooks of Claude Code. The first judges edits, and the
// second tells Sluice which sub-agent calls its tools or starts another. On
// Windows they run in Git's Bash.
func (s Sluice) ClaudeHooks() []HookGroup {
	return []HookGroup{
		group("Write|Edit|MultiEdit|NotebookEdit", s.shellLine("hook claude")),
		group("^(mcp__"+ServerName+"__.*|Agent|Task|Skill|Workflow)$", s.shellLine("hook claude --announce")),
	}
}

// CodexHooks returns the like of [Sluice.ClaudeHooks] for Codex. On Windows they
// run in PowerShell.
func (s Sluice) CodexHooks() []HookGroup {
	line := s.shellLine
	if s.OS == "windows" {
		line = s.powerShellLine
	}
	return []HookGroup{
		group("apply_patch", line("hook codex")),
		group("^(mcp__"+ServerName+"__.*|.*spawn_agent)$", line("hook codex --announce")),
	}
}

func group(matcher, command string) HookGroup {
	return HookGroup{matcher, [1]CommandHook{{"command", command, hookSeconds}}}
}

// shellLine turns every failure into the only one that stops a tool: status 2,
// with a reason on stderr. Codex ignores the status if there is no reason.
func (s Sluice) shellLine(arguments string) string {
	program := s.Path
	if s.OS == "windows" {
		program = strings.ReplaceAll(program, `\`, "/")
	}
	return "'" + strings.ReplaceAll(program, "'", `'\''`) + "' " + arguments + " || { echo '" + guardFailed + "' >&2; exit 2; }"
}

func (s Sluice) powerShellLine(arguments string) string {
	// PowerShell also ends a string at a typographic quote.
	program := strings.NewReplacer("'", "''", "‘", "‘‘", "’", "’’", "‚", "‚‚", "‛", "‛‛").Replace(s.Path)
	return "& '" + program + "' " + arguments + "; if (-not $?) { [Console]::Error.WriteLine('" + guardFailed + "'); exit 2 }"
}
