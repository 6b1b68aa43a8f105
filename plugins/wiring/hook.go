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

// Hooks are all that an agent needs.
type Hooks struct {
	// Guard judges edits.
	Guard HookGroup
	// Announce tells Sluice which sub-agent calls its tools or starts another.
	Announce HookGroup
}

// All lists the groups in the order in which they are installed.
func (h Hooks) All() []HookGroup { return []HookGroup{h.Guard, h.Announce} }

// ClaudeHooks returns the hooks of Claude Code, which on Windows runs them in Git's Bash.
func (s Sluice) ClaudeHooks() Hooks {
	return Hooks{
		Guard:    group("Write|Edit|MultiEdit|NotebookEdit", s.shellLine("hook claude")),
		Announce: group("^(mcp__"+ServerName+"__.*|Agent|Task|Skill|Workflow)$", s.shellLine("hook claude --announce")),
	}
}

// CodexHooks returns the hooks of Codex, which on Windows runs them in PowerShell.
func (s Sluice) CodexHooks() Hooks {
	line := s.shellLine
	if s.OS == "windows" {
		line = s.powerShellLine
	}
	return Hooks{
		Guard:    group("apply_patch", line("hook codex")),
		Announce: group("^(mcp__"+ServerName+"__.*|.*spawn_agent)$", line("hook codex --announce")),
	}
}

func group(matcher, command string) HookGroup {
	return HookGroup{matcher, [1]CommandHook{{"command", command, hookSeconds}}}
}

// shellLine turns every failure into the only one that stops a tool: status 2,
// with a reason on stderr.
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
