package guest

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/sdk/abi"
)

func registerDouble(t *testing.T) {
	t.Helper()
	t.Cleanup(func() { plugins = nil })
	Register(Plugin{
		Plugin:  abi.Plugin{Name: "math", Kind: "calculator"},
		Schema:  func() (json.RawMessage, error) { return nil, nil },
		Methods: map[string]Method{"double": NewMethod(func(_ Host, _ json.RawMessage, n int) (int, error) { return 2 * n, nil })},
	})
}

func TestCallTakesKeysInAnyOrder(t *testing.T) {
	registerDouble(t)
	for _, call := range []string{
		`{"plugin":"math","method":"double","config":null,"input":21}`,
		` { "input": 21, "later": {"plugin": "other"}, "method": "double", "plugin": "math" }`,
	} {
		output, err := Call(nil, []byte(call))
		require.NoError(t, err)
		assert.Equal(t, "42", string(output))
	}
}

func TestCallRefuses(t *testing.T) {
	registerDouble(t)
	for call, want := range map[string]string{
		``:                                    "read the call",
		`{"plugin":7}`:                        "read the call",
		`{"plugin":"art","method":"double"}`:  `no plugin "art"`,
		`{"plugin":"math","method":"triple"}`: `calculator "math" has no method "triple"`,
		`{"plugin":"math","method":"double","input":`: "read the call",
	} {
		_, err := Call(nil, []byte(call))
		require.ErrorContains(t, err, want, call)
	}
}

func TestDescribeRefusesANameUsedTwice(t *testing.T) {
	registerDouble(t)
	registerDouble(t)
	_, err := Describe()
	require.ErrorContains(t, err, `"math" is registered twice`)
}
