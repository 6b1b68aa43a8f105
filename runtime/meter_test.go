package runtime_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/runtime"
)

// Each turn of these loops is short to write and long to run. If it were charged only
// for its size, the guest would not look up for minutes.
func TestCall_StopsCostlyTurns(t *testing.T) {
	const pages, entries = 1 << 10, 1 << 20
	zero, all := []byte{i32Const, 0}, constant(i32Const, pages<<16-1)
	forever := func(turn ...[]byte) []byte {
		return slices.Concat([]byte{loop, void}, slices.Concat(turn...), []byte{br, 0, end})
	}
	for name, module := range map[string]tiny{
		"memory.fill": {call: forever(zero, zero, all, []byte{0xfc, 11, 0})},
		"memory.copy": {call: forever([]byte{i32Const, 1}, zero, all, []byte{0xfc, 10, 0, 0})},
		"table.fill":  {call: forever(zero, []byte{0xd0, funcref}, constant(i32Const, entries), []byte{0xfc, 17, 0}), tables: [][]byte{table(entries)}},
		"an import of WASI": {
			call:    forever(zero, constant(i32Const, 4<<20), []byte{callFunc, funcCall, drop}),
			imports: [][]byte{importOf("wasi_snapshot_preview1", "random_get", typeI32I32ToI32)},
		},
	} {
		t.Run(name, func(t *testing.T) {
			module.memoryPages = pages
			_, err := load(t, "", module.assemble()).Call(t.Context(), runtime.Call{Limits: runtime.Limits{Time: 10 * time.Millisecond}})
			requireBlame(t, err, runtime.CauseTimeout, "time limit")
		})
	}
}

func TestLoad_KeepsTheMeterOutOfReach(t *testing.T) {
	const globalSet = 0x24
	for name, test := range map[string]struct {
		module tiny
		want   string
	}{
		"its fuel":                      {tiny{call: []byte{i64Const, 1, globalSet, 0}}, "a global that it does not declare"},
		"its import":                    {tiny{imports: [][]byte{importOf("sluice:meter", "refuel", typeVoid)}}, `imports "refuel"`},
		"an index that would wrap":      {tiny{call: slices.Concat([]byte{callFunc}, unsigned(1<<32-1), []byte{drop})}, "not valid WebAssembly"},
		"a branch past its last charge": {tiny{helper: []byte{br, 1}}, "a label that it does not have"},
		"code past its last charge":     {tiny{helper: []byte{end, loop, void}}, "not valid WebAssembly"},
		"a tail call":                   {tiny{call: []byte{0x12, funcCall}}, "instruction 0x12"},
		"a loop within a vector's name": {tiny{call: []byte{0xfd, 0x80, loop, void, br, 0, end}}, "instruction 0xfd80"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := runtime.New("").Load(t.Context(), test.module.assemble())
			requireBlame(t, err, runtime.CauseInvalidModule, test.want)
		})
	}
}

// The operands here would be a loop and a call if they were taken for code.
func TestLoad_LeavesOperandsAlone(t *testing.T) {
	const vector, vectorConst, extractByte, loadLane, absolute, i32Ne = 0xfd, 0x0c, 0x16, 0x54, 0xa0, 0x47
	lanes := slices.Repeat([]byte{loop, void, callFunc, 0}, 4)
	module := tiny{memoryPages: 1, call: slices.Concat(
		[]byte{i32Const, 0, vector, vectorConst}, lanes, []byte{vector, loadLane, 0, callFunc, loop, vector, absolute, 1},
		[]byte{vector, extractByte, 2, i32Const, callFunc, i32Ne, ifThen, void, unreachable, end},
		say("1"))}
	requireAnswers(t, load(t, "", module.assemble()))
}

func TestCall_ReachesFunctionsThroughEveryKindOfElement(t *testing.T) {
	const refFunc, callIndirect = 0xd2, 0x11
	offset, expression := []byte{i32Const, 0, end}, []byte{1, refFunc, funcHelper, end}
	fromSegment := []byte{i32Const, 0, i32Const, 0, i32Const, 1, 0xfc, 12, 0, 0}
	byReference := []byte{i32Const, 0, refFunc, funcHelper, 0x26, 0}
	for flags, test := range []struct{ element, fill []byte }{
		{append(offset, 1, funcHelper), nil},
		{[]byte{0, 1, funcHelper}, fromSegment},
		{slices.Concat([]byte{0}, offset, []byte{0, 1, funcHelper}), nil},
		{[]byte{0, 1, funcHelper}, byReference},
		{slices.Concat(offset, expression), nil},
		{append([]byte{funcref}, expression...), fromSegment},
		{slices.Concat([]byte{0}, offset, []byte{funcref}, expression), nil},
		{append([]byte{funcref}, expression...), byReference},
	} {
		module := tiny{
			tables: [][]byte{table(1)}, elements: [][]byte{append([]byte{byte(flags)}, test.element...)},
			call: append(test.fill, i32Const, 0, i32Const, 0, callIndirect, typeI32, 0),
			helper: slices.Concat([]byte{i64Const, 1, callFunc, funcAlloc, localSet, 1, localGet, 1, i32Const, '1', callFunc, funcStoreU8},
				[]byte{localGet, 1, i64Const, 1, callFunc, funcOutputSet}),
		}
		result, err := load(t, "", module.assemble()).Call(t.Context(), runtime.Call{})
		require.NoError(t, err, "flags %d", flags)
		require.Equal(t, "1", string(result.Output))
	}
}

func TestCall_ReturnsSeveralResults(t *testing.T) {
	const ret, i32Add = 0x0f, 0x6a
	body := func(code ...byte) []byte { return sized(slices.Concat([]byte{0}, code, []byte{end})) }
	wasm := slices.Concat([]byte("\x00asm\x01\x00\x00\x00"),
		section(1, list([]byte{0x60, 0, 1, i32}, []byte{0x60, 1, i32, 2, i32, i32})),
		section(3, list([]byte{0}, []byte{1})),
		section(7, list(append(sized([]byte("describe")), 0, 0), append(sized([]byte("call")), 0, 0))),
		section(10, list(
			body(i32Const, 40, callFunc, 1, i32Add),
			body(localGet, 0, ifThen, void, localGet, 0, i32Const, 2, ret, end, unreachable))))
	_, err := load(t, "", wasm).Call(t.Context(), runtime.Call{})
	requireBlame(t, err, runtime.CauseReported, "status 42")
}
