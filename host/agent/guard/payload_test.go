package guard

import (
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/host/sys/fault"
)

func TestReadPayload(t *testing.T) {
	payload, err := readPayload(io.MultiReader(strings.NewReader(`{"a":1}`), iotest.ErrReader(io.ErrNoProgress)))
	require.NoError(t, err, "it must not read on, since the stream may stay open")
	assert.JSONEq(t, `{"a":1}`, string(payload))

	for _, bad := range []string{"", `{"a":`, "text", strings.Repeat("[", 20_000)} {
		_, err = readPayload(strings.NewReader(bad))
		require.ErrorIs(t, err, fault.Invalid)
	}
	_, err = readPayload(strings.NewReader(`"` + strings.Repeat("x", maxPayloadBytes) + `"`))
	require.ErrorIs(t, err, fault.TooLarge)
}
