package main

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/sluice/sluice/sdk"
	"github.com/sluice/sluice/sdk/abi"
)

var (
	// preToolUseForm tells the host what [readPreToolUse] does.
	preToolUseForm = abi.EditForm{Tool: "tool_name", Session: "session_id", Subagent: "agent_id", Dir: "cwd"}
	claudeEditors  = []string{"Write", "Edit", "MultiEdit", "NotebookEdit"}
	// A patch that is sent through the shell comes again under this name.
	codexPatchers = []string{"apply_patch"}
)

// readPreToolUse reads the hook payload of Claude Code and of Codex. Each names a
// sub-agent, but not who started it.
func readPreToolUse(payload []byte) (tool string, input sdk.Object, use abi.ToolUse, err error) {
	event, err := sdk.ParseObject(payload)
	if tool = event.Text("tool_name"); err == nil && tool == "" {
		err = errNoTool
	}
	use = abi.ToolUse{Session: event.Text("session_id"), Subagents: texts(event, "agent_id"), Call: event.Text("tool_use_id"), Dir: event.Text("cwd")}
	return tool, event.Object("tool_input"), use, err
}

func claudeHook(payload []byte) (abi.ToolUse, error) {
	tool, input, use, err := readPreToolUse(payload)
	if err != nil {
		return use, err
	}
	if slices.Contains(claudeEditors, tool) {
		use.Paths = texts(input, "file_path", "notebook_path")
		return use, requirePaths(tool, use.Paths)
	}
	switch tool {
	case "Agent", "Task", "Skill", "Workflow": // a skill may run in a sub-agent
		use.Nests = len(use.Subagents) > 0
	}
	return use, nil
}

func codexHook(payload []byte) (abi.ToolUse, error) {
	tool, input, use, err := readPreToolUse(payload)
	if err != nil {
		return use, err
	}
	if slices.Contains(codexPatchers, tool) {
		use.Paths = patched(input.Text("command"))
		return use, requirePaths(tool, use.Paths)
	}
	use.Nests = len(use.Subagents) > 0 && strings.HasSuffix(tool, "spawn_agent")
	return use, nil
}

func denyToolUse(reason string) abi.HookAnswer {
	quoted, _ := json.Marshal(reason) // a string always encodes
	return abi.HookAnswer{
		Stdout: `{"hookSpecificOutput":{"hookEventName":"PreToolUse","permissionDecision":"deny","permissionDecisionReason":` + string(quoted) + "}}\n",
	}
}
