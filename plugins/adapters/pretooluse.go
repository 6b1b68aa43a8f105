package main

import (
	"encoding/json"
	"strings"

	"github.com/sluice/sluice/sdk/abi"
)

// preToolUse is the hook payload of Claude Code and of Codex. Each names a
// sub-agent, but not who started it.
type preToolUse struct {
	Session  string    `json:"session_id"`
	Subagent string    `json:"agent_id"`
	Call     string    `json:"tool_use_id"`
	Dir      string    `json:"cwd"`
	Tool     string    `json:"tool_name"`
	Input    arguments `json:"tool_input"`
}

func readPreToolUse(payload []byte) (event preToolUse, use abi.ToolUse, err error) {
	if err = json.Unmarshal(payload, &event); err == nil && event.Tool == "" {
		err = errNoTool
	}
	use = abi.ToolUse{Session: event.Session, Call: event.Call, Dir: event.Dir}
	if event.Subagent != "" {
		use.Subagents = []string{event.Subagent}
	}
	return event, use, err
}

func claudeHook(payload []byte) (abi.ToolUse, error) {
	event, use, err := readPreToolUse(payload)
	if err != nil {
		return use, err
	}
	switch event.Tool {
	case "Write", "Edit", "MultiEdit", "NotebookEdit":
		use.Paths = event.Input.texts("file_path", "notebook_path")
		return use, requirePaths(event.Tool, use.Paths)
	case "Agent", "Task", "Skill", "Workflow": // a skill may run in a sub-agent
		use.Nests = event.Subagent != ""
	}
	return use, nil
}

func codexHook(payload []byte) (abi.ToolUse, error) {
	event, use, err := readPreToolUse(payload)
	if err != nil {
		return use, err
	}
	// A patch that is sent through the shell comes again under this name.
	if event.Tool == "apply_patch" {
		use.Paths = event.Input.patched("command")
		return use, requirePaths(event.Tool, use.Paths)
	}
	use.Nests = event.Subagent != "" && strings.HasSuffix(event.Tool, "spawn_agent")
	return use, nil
}

func denyToolUse(reason string) abi.HookAnswer {
	quoted, _ := json.Marshal(reason) // a string always encodes
	return abi.HookAnswer{
		Stdout: `{"hookSpecificOutput":{"hookEventName":"PreToolUse","permissionDecision":"deny","permissionDecisionReason":` + string(quoted) + "}}\n",
	}
}
