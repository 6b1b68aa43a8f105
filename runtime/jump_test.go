package runtime_test

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/runtime"
)

const (
	block, brIf, brTable, returns         = 0x02, 0x0d, 0x0e, 0x0f
	i32Load, i32Store, i32Add, i32Mul     = 0x28, 0x36, 0x6a, 0x6c
	i32LtU, i32RemU, i32And, i32ShrU, nop = 0x49, 0x70, 0x71, 0x76, 0x01
)

// switchOf is a function body in the shape that Go compiles. Each case is told
// the label of the loop.
func switchOf(table []byte, cases ...func(loopLabel byte) []byte) []byte {
	code := slices.Concat([]byte{loop, void}, slices.Repeat([]byte{block, void}, len(cases)),
		[]byte{localGet, 0, brTable, byte(len(table) - 1)}, table)
	for i, body := range cases {
		code = slices.Concat(code, []byte{end}, body(byte(len(cases)-1-i)))
	}
	return append(code, end)
}

func goTo(value, label byte) []byte { return []byte{i32Const, value, localSet, 0, br, label} }

// A leading nop hides the shape, so the same program runs with its jumps as
// they were written. Both must visit the same cases in the same order.
func TestLoad_KeepsJumps(t *testing.T) {
	const trail, steps, digits = 0, 4, 6 // two addresses, and the length of the answer
	read := func(address byte) []byte { return []byte{i32Const, address, i32Load, 0, 0} }
	update := func(address, factor, term byte) []byte {
		return slices.Concat([]byte{i32Const, address}, read(address), []byte{i32Const, factor, i32Mul, i32Const, term, i32Add, i32Store, 0, 0})
	}
	answer := say(strconv.Quote("      "))
	for i := range byte(digits) {
		answer = slices.Concat(answer, []byte{localGet, 0, i64Const, 1 + i, i64Add},
			read(trail), []byte{i32Const, 4 * i, i32ShrU, i32Const, 7, i32And, i32Const, '0', i32Add, callFunc, funcStoreU8})
	}

	random := rand.New(rand.NewPCG(3, 4))
	trails := map[string]bool{}
	for range 60 {
		cases := make([]func(byte) []byte, 2+random.IntN(6))
		table := make([]byte, 1+random.IntN(10))
		for i := range table {
			table[i] = byte(random.IntN(len(cases)))
		}
		for i := range cases {
			value := []byte{byte(random.IntN(12)), 0x7f}[random.IntN(10)/9] // past the table, or -1, is the default
			cases[i] = func(label byte) []byte {
				visit := slices.Concat(update(trail, 31, byte(i+1)), update(steps, 1, 1))
				mayGoOn := slices.Concat(read(steps), []byte{i32Const, 40, i32LtU})
				switch random.IntN(4) {
				case 0:
					return visit
				case 1:
					return slices.Concat(visit, []byte{i32Const, value, localSet, 0}, mayGoOn, []byte{brIf, label})
				case 2:
					return slices.Concat(visit, mayGoOn, []byte{ifThen, void}, goTo(value, label+1), []byte{end})
				}
				return slices.Concat(visit, mayGoOn, []byte{ifThen, void}, read(trail), []byte{i32Const, 3, i32RemU, ifThen, void},
					goTo(value, label+2), []byte{end, end})
			}
		}
		program := switchOf(table, cases...)
		run := func(helper []byte) string {
			module := tiny{call: slices.Concat([]byte{i32Const, 0, callFunc, funcHelper}, answer), helper: helper, memoryPages: 1}
			result, err := load(t, "", module.assemble()).Call(t.Context(), runtime.Call{})
			require.NoError(t, err)
			return string(result.Output)
		}
		want := run(append([]byte{nop}, program...))
		require.Equal(t, want, run(program), "%x", program)
		trails[want] = true
	}
	require.Greater(t, len(trails), 30, "the programs differ")
}

func TestCall_StopsShortenedJumps(t *testing.T) {
	skip := func(label byte) []byte { return goTo(1, label) }
	recurse := []byte{i32Const, 0, i32Const, 0, i32Load, 0, 0, i32Const, 1, i32Add, i32Store, 0, 0, // one deeper
		i32Const, 0, i32Load, 0, 0, i32Const, 60, i32LtU, ifThen, void,
		i32Const, 0, callFunc, funcHelper, i32Const, 0, callFunc, funcHelper, end,
		i32Const, 0, i32Const, 0, i32Load, 0, 0, i32Const, 1, i32Sub, i32Store, 0, 0, returns}
	for name, last := range map[string]func(byte) []byte{
		"a jump back":                      func(label byte) []byte { return goTo(0, label) },
		"a jump to its own case":           skip,
		"a tree of calls that has no loop": func(byte) []byte { return recurse },
	} {
		t.Run(name, func(t *testing.T) {
			module := tiny{call: []byte{i32Const, 0, callFunc, funcHelper}, helper: switchOf([]byte{0, 1}, skip, last), memoryPages: 1}
			_, err := load(t, "", module.assemble()).Call(t.Context(), runtime.Call{Limits: runtime.Limits{Time: 20 * time.Millisecond}})
			var failed *runtime.Error
			require.ErrorAs(t, err, &failed)
			require.Equal(t, runtime.CauseTimeout, failed.Cause)
		})
	}
}
