package runtime_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/runtime"
)

// Laying out data segments must leave memory as the module asked, wherever they
// lie and in whichever order they come.
func TestLoad_KeepsData(t *testing.T) {
	const window, i32Load8U = 200, 0x2d
	// The module answers a JSON string of the bytes in the window, plus '0'.
	code := say(`"` + strings.Repeat(" ", window) + `"`)
	for i := range window {
		code = slices.Concat(code, []byte{localGet, 0}, constant(i64Const, 1+i), []byte{i64Add},
			constant(i32Const, i), []byte{i32Load8U, 0, 0, i32Const, '0', i32Add, callFunc, funcStoreU8})
	}
	module := tiny{call: code, memoryPages: 1}.assemble()

	random := rand.New(rand.NewPCG(1, 2))
	for round := range 20 {
		want := []byte(strings.Repeat("0", window))
		var segments [][]byte
		for address := random.IntN(70); address < window-3; address += 3 + random.IntN(60) {
			at, digit := address, byte(1+random.IntN(9))
			if round%2 == 1 {
				at = random.IntN(window - 3)
			}
			content := slices.Repeat([]byte{digit}, random.IntN(4))
			copy(want[at:], slices.Repeat([]byte{'0' + digit}, len(content)))
			segments = append(segments, slices.Concat([]byte{0}, constant(i32Const, at), []byte{end}, sized(content)))
		}
		result, err := load(t, "", slices.Concat(module, section(11, list(segments...)))).Call(t.Context(), runtime.Call{})
		require.NoError(t, err)
		require.Equal(t, `"`+string(want)+`"`, string(result.Output))
	}
}
