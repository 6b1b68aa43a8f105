package sdktest

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/sdk"
)

func init() {
	sdk.Gate("ruled", func(in *sdk.Input, _ struct{}) (sdk.Result, error) {
		return sdk.Fail(sdk.Findingf("no").Under(in.Task.Title)), nil
	}, sdk.Rules{"ruled.listed": "It is listed."})
}

func TestEvaluate_RefusesARuleThatIsNotListed(t *testing.T) {
	assert.Equal(t, "ruled.listed", Run(t, "ruled", Case{Task: sdk.Task{Title: "ruled.listed"}}).Findings[0].Rule)
	_, err := Evaluate("ruled", Case{Task: sdk.Task{Title: "ruled.other"}})
	require.ErrorContains(t, err, `"ruled.other"; add it to the gate's sdk.Rules`)
}
