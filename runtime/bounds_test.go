package runtime

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tetratelabs/wazero"
)

// Random programs, some of which stray past either end of the memory, must trap or
// leave the same bytes whether their checks are shared or not.
func TestShareChecks_KeepsBehaviour(t *testing.T) {
	const (
		pointer, wide, locals                       = 0, 1, 2 // an i32 and an i64
		i32Load, i64Load8U, i64Store, i64Store16    = 0x28, 0x31, 0x37, 0x3d
		i32And, i32Eqz, i64Popcnt, i64Xor, i32Store = 0x71, 0x45, 0x7b, 0x85, 0x36
	)
	random := rand.New(rand.NewPCG(5, 6))
	small := func() byte { return byte(random.IntN(24)) }
	pick := func(choices ...func() []byte) []byte { return choices[random.IntN(len(choices))]() }
	var address, number func() []byte
	address = func() []byte {
		return pick(
			func() []byte { return []byte{opLocalGet, pointer} },
			func() []byte { return []byte{opLocalGet, wide, opI32Wrap} },
			func() []byte { return []byte{opLocalGet, wide, opI64Const, small(), opI64Add, opI32Wrap} },
			func() []byte { return []byte{opI32Const, small()} },
			func() []byte { return append(address(), opI32Const, small(), opI32Sub, opLocalTee, pointer) },
			func() []byte { return slices.Concat([]byte{opI32Const, small()}, address(), []byte{i32Eqz, opI32Add}) },
			func() []byte { return append(address(), i32Load, 0, small(), opI32Const, 63, i32And) },
		)
	}
	number = func() []byte {
		return pick(
			func() []byte { return []byte{opI64Const, byte(random.IntN(128))} },
			func() []byte { return append(address(), i64Load8U, 0, small()) },
			func() []byte { return append(address(), opI64ExtendU, opLocalTee, wide) },
			func() []byte { return slices.Concat(number(), number(), []byte{i64Popcnt, i64Xor}) },
		)
	}
	statement := func() []byte {
		return pick(
			func() []byte { return slices.Concat(address(), number(), []byte{i64Store, 0, small()}) },
			func() []byte { return slices.Concat(address(), number(), []byte{i64Store16, 0, small()}) },
			func() []byte { return slices.Concat(address(), []byte{opNop}, address(), []byte{i32Store, 0, small()}) },
			func() []byte { return append(address(), opI32Const, small(), opI32Add, opLocalSet, pointer) },
			func() []byte { return append(address(), i32Load, 0, small(), opBrIf, 0) },
		)
	}

	engine := wazero.NewRuntimeWithConfig(t.Context(), wazero.NewRuntimeConfigInterpreter())
	defer engine.Close(t.Context())
	run := func(code []byte, start uint64) (memory []byte) {
		body := append([]byte{1, spareLocals, typeI32}, code...)
		body = append(appendNumber([]byte{1}, len(body)), body...)
		const head = wasmHeader + "\x01\x06\x01\x60\x02\x7f\x7e\x00\x03\x02\x01\x00\x05\x03\x01\x00\x01\x07\x05\x01\x01f\x00\x00\x0a"
		module, err := engine.Instantiate(t.Context(), append(appendNumber([]byte(head), len(body)), body...))
		require.NoError(t, err)
		defer module.Close(t.Context())
		if _, err := module.ExportedFunction("f").Call(t.Context(), start, start+1<<32); err != nil {
			require.ErrorContains(t, err, "out of bounds")
			return nil
		}
		memory, _ = module.Memory().Read(0, pageBytes)
		return bytes.Clone(memory)
	}
	trapped, ended := 0, 0
	for range 500 {
		code := slices.Concat(statement(), statement(), statement(), statement(), statement(), []byte{opEnd})
		shared, start := shareChecks(code, locals), []uint64{20, 200, pageBytes - 30}[random.IntN(3)]
		want := run(code, start)
		require.True(t, bytes.Equal(want, run(shared, start)), "%x from %d", code, start)
		switch {
		case bytes.Equal(code, shared):
		case want == nil:
			trapped++
		default:
			ended++
		}
	}
	require.Greater(t, min(trapped, ended), 100)
}
