package main

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sluice/sluice/sdk"
	"github.com/sluice/sluice/sdk/abi"
)

// What tools have answered is left out of a transcript, as it is of a turn's. So is what the agent's
// own program has put into the person's mouth.

// entries are the events of one line of a transcript.
type entries []abi.Event

func (e *entries) add(kind abi.EventKind, text string) {
	if text = strings.TrimSpace(text); text != "" {
		*e = append(*e, abi.Event{Kind: kind, Text: text})
	}
}

// say adds a block of a message, unless it is no part of the conversation.
func (e *entries) say(role, text string) {
	tagged := strings.HasPrefix(strings.TrimSpace(text), "<") && strings.HasSuffix(strings.TrimSpace(text), ">")
	switch {
	case role == "assistant":
		e.add(abi.EventText, text)
	case role == "user" && !tagged && !strings.HasPrefix(text, "# AGENTS.md instructions"):
		e.add(abi.EventPrompt, text)
	}
}

func claudeTranscript(line string) []abi.Event {
	var all entries
	entry := readEvent(line)
	all.add(abi.EventSession, entry.Text("sessionId"))
	all.add(abi.EventFolder, entry.Text("cwd"))
	if slices.ContainsFunc([]string{"isMeta", "isCompactSummary", "isApiErrorMessage"}, func(key string) bool { return string(entry[key]) == "true" }) {
		return all
	}
	role, message := entry.Text("type"), entry.Object("message")
	all.say(role, message.Text("content"))
	for _, block := range message.Objects("content") {
		switch block.Text("type") {
		case "text":
			all.say(role, block.Text("text"))
		case "tool_use":
			all.add(abi.EventTool, block.Text("name")+" "+subject(block.Object("input")))
		}
	}
	return all
}

func codexTranscript(line string) []abi.Event {
	var all entries
	entry := readEvent(line)
	switch payload := entry.Object("payload"); entry.Text("type") {
	case "session_meta":
		all.add(abi.EventSession, cmp.Or(payload.Text("session_id"), payload.Text("id")))
		all.add(abi.EventFolder, payload.Text("cwd"))
	case "turn_context":
		all.add(abi.EventFolder, payload.Text("cwd"))
	case "response_item":
		switch payload.Text("type") {
		case "message":
			for _, block := range payload.Objects("content") {
				all.say(payload.Text("role"), block.Text("text"))
			}
		case "function_call", "custom_tool_call":
			arguments, _ := sdk.ParseObject([]byte(payload.Text("arguments"))) // a custom tool has none
			all.add(abi.EventTool, payload.Text("name")+" "+cmp.Or(arguments.Text("cmd"), subject(arguments)))
		}
	}
	return all
}
