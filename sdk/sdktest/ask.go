package sdktest

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/sluice/sluice/sdk/abi"
	"github.com/sluice/sluice/sdk/internal/guest"
)

// ask sends a plugin the message that Sluice would, and decodes its answer.
func ask[Result any](host guest.Host, call abi.Call, input any) (result Result, err error) {
	// Sluice would not load a module that cannot describe itself.
	if _, err := guest.Describe(); err != nil {
		return result, err
	}
	if call.Input, err = json.Marshal(input); err != nil {
		return result, err
	}
	encoded, err := json.Marshal(call)
	if err != nil {
		return result, fmt.Errorf("the case's Config is not JSON: %w", err)
	}
	output, err := guest.Call(host, encoded)
	if err == nil {
		err = json.Unmarshal(output, &result)
	}
	return result, err
}

// endOn ends the test if a plugin has broken.
func endOn(tb testing.TB, kind abi.Kind, name string, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatalf("%s %q: %v", kind, name, err)
	}
}
