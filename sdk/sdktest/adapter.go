package sdktest

import (
	"encoding/json"
	"testing"

	"github.com/sluice/sluice/sdk/abi"
)

// Hook gives a payload to an adapter that was registered with [sdk.Adapter]. On
// an error, Sluice would deny the tool.
func Hook(adapter, payload string) (abi.ToolUse, error) {
	return ask[abi.ToolUse](nil, abi.Call{Plugin: adapter, Method: abi.MethodHook}, abi.HookInput{Payload: json.RawMessage(payload)})
}

// Deny returns an adapter's wording of a refusal. A failure ends the test.
func Deny(tb testing.TB, adapter, reason string) abi.HookAnswer {
	tb.Helper()
	answer, err := ask[abi.HookAnswer](nil, abi.Call{Plugin: adapter, Method: abi.MethodDeny}, abi.Denial{Reason: reason})
	endOn(tb, abi.KindAdapter, adapter, err)
	return answer
}

// Turn gives an adapter what its agent printed, a line at a time, and then its exit.
// It returns the events. A failure ends the test.
func Turn(tb testing.TB, adapter string, exit abi.Exit, lines ...string) (events []abi.Event) {
	tb.Helper()
	var state json.RawMessage
	parse := func(output abi.Output) {
		tb.Helper()
		parsed, err := ask[abi.Parsed](nil, abi.Call{Plugin: adapter, Method: abi.MethodParse}, output)
		endOn(tb, abi.KindAdapter, adapter, err)
		events, state = append(events, parsed.Events...), parsed.State
	}
	for _, line := range lines {
		parse(abi.Output{State: state, Lines: []string{line}})
	}
	parse(abi.Output{State: state, Exit: &exit})
	return events
}
