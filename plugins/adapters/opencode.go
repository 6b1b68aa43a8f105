package main

import (
	"cmp"
	"encoding/json"

	"github.com/sluice/sluice/sdk/abi"
)

// openCodeEvent is what Sluice's plugin for OpenCode sends, in either version.
type openCodeEvent struct {
	Dir     string    `json:"directory"`
	Tool    string    `json:"tool"`
	Args    arguments `json:"args"`
	Session string    `json:"sessionID"`
	// Ancestors come root first. They are nil if the plugin could not read them.
	Ancestors []string `json:"ancestors"`
	Call      string   `json:"call"`
}

// readOpenCode also takes a hook's own parameters, as a plugin that only
// forwards them sends them: input and output in version 1, event in version 2.
func readOpenCode(payload []byte) (openCodeEvent, error) {
	type call struct {
		Tool    string    `json:"tool"`
		Session string    `json:"sessionID"`
		Input   arguments `json:"input"`
		Args    arguments `json:"args"`
	}
	var sent struct {
		openCodeEvent
		Input  call   `json:"input"`
		Output call   `json:"output"`
		Event  call   `json:"event"`
		Parent string `json:"parentID"`
	}
	err := json.Unmarshal(payload, &sent)
	event := sent.openCodeEvent
	if err != nil || event.Tool != "" {
		return event, err
	}
	event.Tool, event.Session = cmp.Or(sent.Input.Tool, sent.Event.Tool), cmp.Or(sent.Input.Session, sent.Event.Session)
	if event.Args = sent.Output.Args; event.Args == nil {
		event.Args = sent.Event.Input
	}
	if event.Ancestors = []string{}; sent.Parent != "" {
		event.Ancestors = []string{sent.Parent}
	}
	if event.Tool == "" {
		return event, errNoTool
	}
	return event, nil
}

func openCodeHook(payload []byte) (abi.ToolUse, error) {
	event, err := readOpenCode(payload)
	if err != nil {
		return abi.ToolUse{}, err
	}
	use := abi.ToolUse{Call: event.Call, Dir: event.Dir}
	// A session whose ancestors are unknown may be anyone's sub-agent.
	if event.Ancestors != nil && event.Session != "" {
		event.Ancestors = append(event.Ancestors, event.Session)
		use.Session, use.Subagents = event.Ancestors[0], event.Ancestors[1:]
	}
	switch event.Tool {
	case "write", "edit", "multiedit":
		use.Paths = event.Args.texts("filePath", "path")
	case "apply_patch", "patch":
		use.Paths = event.Args.patched("patchText")
	default:
		return use, nil
	}
	return use, requirePaths(event.Tool, use.Paths)
}
