package sdktest

import (
	"encoding/json"
	"testing"

	"github.com/sluice/sluice/sdk/abi"
	"github.com/sluice/sluice/sdk/internal/guest"
)

// Hook gives a payload to an adapter that was registered with [sdk.Adapter]. On
// an error, Sluice would deny the tool.
func Hook(adapter, payload string) (abi.ToolUse, error) {
	return callAdapter[abi.ToolUse](adapter, abi.MethodHook, abi.HookInput{Payload: json.RawMessage(payload)})
}

// Deny returns an adapter's wording of a refusal. A failure ends the test.
func Deny(tb testing.TB, adapter, reason string) abi.HookAnswer {
	tb.Helper()
	answer, err := callAdapter[abi.HookAnswer](adapter, abi.MethodDeny, abi.Denial{Reason: reason})
	if err != nil {
		tb.Fatalf("adapter %q: %v", adapter, err)
	}
	return answer
}

func callAdapter[Result any](adapter, method string, input any) (result Result, err error) {
	call := abi.Call{Plugin: adapter, Method: method}
	if call.Input, err = json.Marshal(input); err != nil {
		return result, err
	}
	encoded, err := json.Marshal(call)
	if err != nil {
		return result, err
	}
	output, err := guest.Call(nil, encoded)
	if err == nil {
		err = json.Unmarshal(output, &result)
	}
	return result, err
}
