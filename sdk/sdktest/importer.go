package sdktest

import (
	"encoding/json"
	"testing"

	"github.com/sluice/sluice/sdk/abi"
	"github.com/sluice/sluice/sdk/internal/guest"
)

// Import gives a file's text to an importer that was registered with
// [sdk.Importer]. A refusal of the file is the result's Problem; a failure of the
// importer itself ends the test.
func Import(tb testing.TB, importer, text string) (result abi.ImportResult) {
	tb.Helper()
	check := func(encoded []byte, err error) []byte {
		tb.Helper()
		if err != nil {
			tb.Fatalf("importer %q: %v", importer, err)
		}
		return encoded
	}
	check(guest.Describe())
	input := check(json.Marshal(abi.ImportInput{Name: "stdin", Text: text}))
	call := check(json.Marshal(abi.Call{Plugin: importer, Method: abi.MethodImport, Input: input}))
	output := check(guest.Call(nil, call))
	check(nil, json.Unmarshal(output, &result))
	return result
}
