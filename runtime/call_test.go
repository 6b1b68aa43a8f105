package runtime_test

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/runtime"
)

// brief is a time limit for guests that never end.
var brief = runtime.Limits{Time: 300 * time.Millisecond}

func TestCall_PassesTheMessage(t *testing.T) {
	guest := loadGuest(t)
	for n := range 9 { // every length of the tail after the last word
		input := `"é` + strings.Repeat("x", n) + `"`
		result, err := guest.Call(t.Context(), runtime.Call{Plugin: "echo", Method: "m", Input: json.RawMessage(input)})
		require.NoError(t, err)
		assert.JSONEq(t, `{"plugin":"echo","method":"m","config":null,"input":`+input+`}`, string(result.Output))
	}
}

func TestCall_InstancesAreFresh(t *testing.T) {
	guest := loadGuest(t)
	var calls sync.WaitGroup
	for range 4 {
		calls.Go(func() {
			for range 3 {
				_, err := guest.Call(t.Context(), runtime.Call{Plugin: "wild-load"})
				assert.Contains(t, fmt.Sprint(err), "trapped")
				result, err := guest.Call(t.Context(), runtime.Call{Plugin: "count"})
				assert.Equal(t, "[true,1,false]", string(result.Output), "initialized, calls, remembered; error: %v", err)
			}
		})
	}
	calls.Wait()
}

func TestCall_SeesNoWorld(t *testing.T) {
	guest := loadGuest(t)
	first, err := guest.Call(t.Context(), runtime.Call{Plugin: "world"}) // it sleeps past its time limit
	require.NoError(t, err)
	assert.Regexp(t, `^{"args":0,"config":false,"day":"2022-01-01","env":0,"files":false,"random":"\w+","stdin":0}$`, string(first.Output))

	second, err := guest.Call(t.Context(), runtime.Call{Plugin: "world"})
	require.NoError(t, err)
	assert.Equal(t, first.Output, second.Output)
}

func TestCall_KeepsWhatIsPrinted(t *testing.T) {
	result, err := loadGuest(t).Call(t.Context(), runtime.Call{Plugin: "print"})
	require.NoError(t, err)
	assert.Equal(t, "to stdout\nto stderr\n", result.Log)
}

func TestCall_HostileGuest(t *testing.T) {
	guest := loadGuest(t)
	small := runtime.Limits{Memory: 32 << 20}
	for _, test := range []struct {
		plugin string
		script script
		limits runtime.Limits
		cause  runtime.Cause
		want   string
	}{
		{"loop", script{}, brief, runtime.CauseTimeout, "time limit of 300ms"},
		{"recurse", script{}, small, runtime.CauseMemory, "memory limit of 32 MiB"},
		{"hoard", script{}, runtime.Limits{}, runtime.CauseMemory, "memory limit of 256 MiB"},
		{"hoard-kernel", script{Size: 40 << 20}, small, runtime.CauseMemory, "memory limit"},
		{"hoard-both", script{Size: 16 << 20}, small, runtime.CauseMemory, "memory limit"},
		{"hoard-variables", script{}, small, runtime.CauseTrap, "variables are past their limit of 1 MiB"},
		{"echo", script{}, runtime.Limits{Memory: 1 << 20}, runtime.CauseMemory, "memory limit of 1 MiB"},
		{"echo", script{}, runtime.Limits{Input: 10}, runtime.CauseInput, "the limit is 10 bytes"},
		{"flood-output", script{Size: 17 << 20}, runtime.Limits{}, runtime.CauseOutput, "output limit of 16 MiB"},
		{"flood-log", script{}, runtime.Limits{}, runtime.CauseOutput, "printed more than its limit of 1 MiB"},
		{"flood-calls", script{Say: "{}"}, runtime.Limits{}, runtime.CauseHostCalls, "10000 host calls"},
		{"flood-calls", script{Say: "{}"}, runtime.Limits{Record: 1 << 10}, runtime.CauseHostCalls, "1 KiB of recorded"},
		{"huge-request", script{Size: 5 << 20}, runtime.Limits{}, runtime.CauseHostCalls, "past the limit of 4 MiB"},
		{"wild-load", script{}, small, runtime.CauseTrap, "could not read"},
		{"wild-output", script{}, small, runtime.CauseNonsense, "gave no answer"},
		{"exit", script{}, small, runtime.CauseExit, "exited with status 0"},
		{"exit", script{Size: 3}, small, runtime.CauseExit, "exited with status 3"},
		{"status", script{}, small, runtime.CauseReported, "status 7 and no message"},
		{"error", script{Say: "no such rule"}, small, runtime.CauseReported, "failed: no such rule"},
		{"error", script{Say: strings.Repeat("x", 1<<16)}, small, runtime.CauseReported, "x…"},
		{"freed-error", script{}, small, runtime.CauseReported, "status 1 and no message"},
		{"say", script{}, small, runtime.CauseNonsense, "gave no answer"},
		{"say", script{Say: "LGTM"}, small, runtime.CauseNonsense, `not JSON: "LGTM"`},
	} {
		t.Run(test.plugin, func(t *testing.T) {
			result, err := guest.Call(t.Context(), runtime.Call{Plugin: test.plugin, Config: test.script.config(), Limits: test.limits})
			requireBlame(t, err, test.cause, test.want)
			require.ErrorContains(t, err, `plugin "`+test.plugin+`"`)
			assert.Less(t, len(err.Error()), 5<<10)
			assert.Nil(t, result.Output)
		})
	}
}

func TestCall_HostileAssembly(t *testing.T) {
	forever := []byte{loop, void, br, 0, end}
	descend := []byte{localGet, 0, i32Const, 1, i32Sub, callFunc, funcHelper}
	copying := func(name string, offset, address int) tiny {
		return tiny{
			imports: [][]byte{importOf("extism:host/user", name, typeI64I32I32)}, memoryPages: 1,
			call: slices.Concat(constant(i64Const, offset), constant(i32Const, address), []byte{i32Const, 2, callFunc, funcCall}),
		}
	}
	const tableGrow, refNull = "\xfc\x0f\x00", "\xd0\x70"
	for name, test := range map[string]struct {
		module tiny
		limits runtime.Limits
		cause  runtime.Cause
		want   string
	}{
		"start section loops": {tiny{start: forever}, brief, runtime.CauseTimeout, "time limit"},
		"initializer loops":   {tiny{call: forever, exports: []string{"describe", "call", "_initialize"}}, brief, runtime.CauseTimeout, "time limit"},
		"start section traps": {tiny{start: []byte{unreachable}}, runtime.Limits{}, runtime.CauseInvalidModule, "unreachable"},
		"recursion with no loop": {tiny{
			call:   []byte{i32Const, 60, callFunc, funcHelper},
			helper: slices.Concat([]byte{localGet, 0, ifThen, void}, descend, descend, []byte{end}),
		}, brief, runtime.CauseTimeout, "time limit"},
		"endless recursion":   {tiny{call: []byte{callFunc, funcCall, drop}}, runtime.Limits{}, runtime.CauseStack, "ran out of stack"},
		"trap":                {tiny{call: append(say("1"), unreachable)}, runtime.Limits{}, runtime.CauseTrap, "trapped: unreachable"},
		"huge initial memory": {tiny{memoryPages: 1 << 16}, runtime.Limits{}, runtime.CauseMemory, "memory limit"},
		"ignored refusal to grow": {
			tiny{call: slices.Concat(say("1"), constant(i32Const, 1<<13), []byte{memoryGrow, 0, drop})},
			runtime.Limits{}, runtime.CauseMemory, "memory limit",
		},
		// table.grow yields the old size, 0, or else -1, on which this traps.
		"growing table": {tiny{
			tables: [][]byte{table(0)},
			call:   slices.Concat([]byte(refNull), constant(i32Const, 1<<21), []byte(tableGrow), []byte{ifThen, void, unreachable, end}, say("1")),
		}, runtime.Limits{}, runtime.CauseTrap, "unreachable"},
		"load past the guest's memory":   {copying("sluice_load", 0, 1<<16-1), runtime.Limits{}, runtime.CauseTrap, "2 bytes at offset 65535"},
		"store past the kernel's memory": {copying("sluice_store", 1<<20, 0), runtime.Limits{}, runtime.CauseTrap, "2 bytes at offset 1048576"},
		"import of the wrong type": {
			tiny{imports: [][]byte{importOf("extism:host/user", "sluice_call", typeVoid)}},
			runtime.Limits{}, runtime.CauseInvalidModule, "signature mismatch",
		},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := load(t, "", test.module.assemble()).Call(t.Context(), runtime.Call{Limits: test.limits})
			requireBlame(t, err, test.cause, test.want)
		})
	}
}

func TestCall_PanicShowsFileAndLine(t *testing.T) {
	_, err := loadGuest(t).Call(t.Context(), runtime.Call{Plugin: "panic"})
	requireBlame(t, err, runtime.CausePanic, "plugin \"panic\" panicked\npanic: runtime error: index out of range")
	assert.Regexp(t, `guest/main\.go:\d+`, err.Error())
}

func TestCall_CallerIsNotBlamedOnThePlugin(t *testing.T) {
	guest := loadGuest(t)
	for _, wait := range []time.Duration{0, 100 * time.Millisecond} {
		ctx, cancel := context.WithTimeout(t.Context(), wait)
		_, err := guest.Call(ctx, runtime.Call{Plugin: "loop"})
		cancel()
		assert.Equal(t, context.DeadlineExceeded, err)
	}
}
