package main

import (
	"encoding/json"
	"strings"

	"github.com/sluice/sluice/sdk"
	"github.com/sluice/sluice/sdk/abi"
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
	switch tool {
	case "Write", "Edit", "MultiEdit", "NotebookEdit":
		use.Paths = texts(input, "file_path", "notebook_path")
		return use, requirePaths(tool, use.Paths)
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
	// A patch that is sent through the shell comes again under this name.
	if tool == "apply_patch" {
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
