package main

import (
	"encoding/json"
	"errors"
	"slices"

	"github.com/sluice/sluice/sdk"
	"github.com/sluice/sluice/sdk/abi"
)

var (
	// openCodeForm tells the host what [openCodeHook] does with an edit that Sluice's plugin sends.
	openCodeForm = abi.EditForm{
		Tool: "tool", Ancestors: "ancestors", Session: "sessionID", Dir: "directory", Unless: []string{"input", "event", "parentID", "call"},
	}
	openCodeEditors  = []string{"write", "edit", "multiedit"}
	openCodePatchers = []string{"apply_patch", "patch"}
)

// openCodeEvent is a tool call, in either version of OpenCode.
type openCodeEvent struct {
	tool, session string
	args          sdk.Object
	// ancestors come root first. They are nil if the plugin could not read them.
	ancestors []string
}

// readOpenCode takes what Sluice's plugin sends. It also takes a hook's own
// parameters, from a plugin that only forwards them: input and output in
// version 1, event in version 2.
func readOpenCode(sent sdk.Object) (event openCodeEvent, err error) {
	call, args := sent, sent.Object("args")
	if input := sent.Object("input"); input != nil {
		call, args = input, sent.Object("output").Object("args")
	} else if forwarded := sent.Object("event"); forwarded != nil {
		call, args = forwarded, forwarded.Object("input")
	}
	event = openCodeEvent{tool: call.Text("tool"), session: call.Text("sessionID"), args: args}
	if event.tool == "" {
		return event, errNoTool
	}
	if parent := sent.Text("parentID"); parent != "" {
		event.ancestors = []string{parent}
	}
	if ancestors := sent["ancestors"]; ancestors != nil {
		err = json.Unmarshal(ancestors, &event.ancestors)
	}
	return event, err
}

func openCodeHook(payload []byte) (abi.ToolUse, error) {
	sent, err := sdk.ParseObject(payload)
	if err != nil {
		return abi.ToolUse{}, err
	}
	event, err := readOpenCode(sent)
	if err != nil {
		return abi.ToolUse{}, err
	}
	lineage := slices.Concat(event.ancestors, []string{event.session})
	use := abi.ToolUse{Session: lineage[0], Subagents: lineage[1:], Call: sent.Text("call"), Dir: sent.Text("directory")}
	// Taken for a root, a sub-agent could review its parent's work.
	if event.ancestors == nil && use.Call != "" {
		return use, errors.New("the payload does not say whose sub-agent this session is")
	}
	switch {
	case slices.Contains(openCodeEditors, event.tool):
		use.Paths = texts(event.args, "filePath", "path")
	case slices.Contains(openCodePatchers, event.tool):
		use.Paths = patched(event.args.Text("patchText"))
	default:
		return use, nil
	}
	return use, requirePaths(event.tool, use.Paths)
}
