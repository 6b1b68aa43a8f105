package sdktest

import (
	"testing"

	"github.com/sluice/sluice/sdk/abi"
)

// Import gives a file's text to an importer that was registered with
// [sdk.Importer]. A refusal of the file is the result's Problem; a failure of the
// importer itself ends the test.
func Import(tb testing.TB, importer, text string) abi.ImportResult {
	tb.Helper()
	result, err := ask[abi.ImportResult](nil, abi.Call{Plugin: importer, Method: abi.MethodImport}, abi.ImportInput{Name: "stdin", Text: text})
	endOn(tb, abi.KindImporter, importer, err)
	return result
}
