package runtime

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tetratelabs/wazero"
)

// With a tank that is always empty, each charge comes to the host.
func TestPrepare_ChargesEveryWayOutOfACaller(t *testing.T) {
	engine := wazero.NewRuntimeWithConfig(t.Context(), wazero.NewRuntimeConfigInterpreter())
	defer engine.Close(t.Context())
	var charges int
	refuel := func() uint64 { charges++; return 0 }
	_, err := engine.NewHostModuleBuilder(meterModule).NewFunctionBuilder().WithFunc(refuel).Export(refuelImport).Instantiate(t.Context())
	require.NoError(t, err)

	for name, exit := range map[string][]byte{
		"end":      nil,
		"return":   {opBlock, typeEmpty, opReturn, opEnd, opUnreachable},
		"br":       {opBr, 0, opUnreachable},
		"br_if":    {opI32Const, 1, opBrIf, 0, opUnreachable},
		"br_table": {opI32Const, 0, opBrTable, 0, 0, opUnreachable},
	} {
		// Both exports are one function, which calls an empty one.
		const head = wasmHeader + "\x01\x04\x01\x60\x00\x00\x03\x03\x02\x00\x00\x07\x13\x02\x08describe\x00\x00\x04call\x00\x00\x0a"
		caller := slices.Concat([]byte{0, opCall, 1}, exit, []byte{opEnd})
		code := slices.Concat([]byte{2, byte(len(caller))}, caller, []byte{2, 0, opEnd})
		prepared, err := prepare(append(appendNumber([]byte(head), len(code)), code...))
		require.NoError(t, err, name)
		guest, err := engine.Instantiate(t.Context(), prepared.bytes)
		require.NoError(t, err, name)

		charges = 0
		_, err = guest.ExportedFunction(callExport).Call(t.Context())
		require.NoError(t, err, name)
		require.Equal(t, 2, charges, name)
	}
}
