package runtime

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"
	"github.com/tetratelabs/wazero/sys"

	"github.com/sluice/sluice/sdk/abi"
)

// Call is one use of a plugin's method.
type Call struct {
	Plugin string
	Method string
	// Config and Input are JSON. Empty means null.
	Config json.RawMessage
	Input  json.RawMessage
	// Grants are all that the plugin may ask of Host.
	Grants []abi.Capability
	// Host serves granted requests. If nil, they are answered "unavailable".
	Host   Host
	Limits Limits
}

// Result is what a call left behind.
type Result struct {
	// Output is the method's result: valid JSON, or nil if the call failed.
	Output json.RawMessage
	// Exchanges are the plugin's requests and their replies, in order.
	Exchanges []Exchange
	// Log is what the plugin printed to stdout and stderr.
	Log string
}

// Call runs a method in a fresh instance. If the plugin is at fault the error
// is an [*Error]; otherwise it is the context's or the [Host]'s. The Result's
// Exchanges and Log are set in either case.
func (m *Module) Call(ctx context.Context, call Call) (Result, error) {
	message := abi.Call{Plugin: call.Plugin, Method: call.Method, Config: orNull(call.Config), Input: orNull(call.Input)}
	input, err := json.Marshal(message)
	if err != nil {
		return Result{}, fmt.Errorf("encode the input of plugin %q: %w", call.Plugin, err)
	}
	return m.run(ctx, callExport, input, call)
}

func orNull(value json.RawMessage) json.RawMessage {
	if len(value) == 0 {
		return nil
	}
	return value
}

// instance is the host's side of one call.
type instance struct {
	call Call // with its limits filled in
	// stop ends the call. The first cause given is the call's error.
	stop   context.CancelCauseFunc
	clock  *clock
	memory *arena
	kernel kernel

	log       []byte
	mark      string // the place that the guest named last
	exchanges []Exchange
	recorded  int // bytes in exchanges
}

type instanceKey struct{}

func (m *Module) run(ctx context.Context, export string, input []byte, call Call) (Result, error) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	if m.compiled == nil {
		return Result{}, errors.New("the module is closed")
	}

	call.Limits = call.Limits.withDefaults()
	limited, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	in := &instance{call: call, stop: stop, clock: startClock(call.Limits, len(input), stop)}
	defer in.clock.end()

	output, err := in.run(limited, m, export, input)
	result := Result{Exchanges: in.exchanges, Log: string(in.log)}
	if ctx.Err() != nil {
		return result, ctx.Err()
	}
	// What a stopped guest reports is only a consequence of the stop.
	if cause := context.Cause(limited); cause != nil {
		err = cause
	}
	if blame, ok := errors.AsType[*Error](err); ok {
		blame.Plugin, blame.Log = call.Plugin, excerpt(in.log)
		if in.mark != "" && blame.Cause != CauseReported {
			blame.Detail += " at " + clip(in.mark, maxDetailBytes)
		}
	}
	if err == nil {
		result.Output = output
	}
	return result, err
}

func (in *instance) run(ctx context.Context, m *Module, export string, input []byte) ([]byte, error) {
	limits := in.call.Limits
	if len(input) > limits.Input {
		return nil, failure(CauseInput, "cannot be given %d bytes of input: the limit is %s", len(input), size(limits.Input))
	}
	memory, err := newArena(limits.Memory, func() { in.stop(in.outOfMemory()) })
	if err != nil {
		return nil, err
	}
	defer memory.release()

	in.memory, in.kernel = memory, kernel{memory: memory.kernel(), variables: map[string][]byte{}}
	in.kernel.input = span{in.kernel.put(input), uint64(len(input))}
	// wazero finds the memory made, since it does not cope with a refusal of the first bytes.
	start := memory.guest().Reallocate(uint64(m.initialMemory))
	if start == nil {
		return nil, in.outOfMemory()
	}
	if m.memoryFile == nil || !mapMemory(start[:len(m.memory)], m.memoryFile, m.memoryAt) {
		copy(start, m.memory)
	}

	// wazero's defaults are the sandbox: no environment, arguments or files,
	// a fake clock, instant sleep and random bytes from a fixed seed.
	config := wazero.NewModuleConfig().WithName("").WithStartFunctions().WithStdout(in).WithStderr(in)
	ctx = context.WithValue(experimental.WithMemoryAllocator(ctx, memory), instanceKey{}, in)
	guest, err := m.engine.InstantiateModule(ctx, m.compiled, config)
	if err != nil {
		return nil, failure(CauseInvalidModule, "could not start: %s", firstLine(err.Error()))
	}
	defer guest.Close(ctx)

	status, err := callGuest(ctx, guest, export)
	output := in.kernel.memory.view(in.kernel.output)
	if blame := in.diagnose(status, output, err); blame != nil {
		return nil, blame
	}
	return bytes.Clone(output), nil
}

// callGuest starts the runtime of the guest's language, and then calls an export.
func callGuest(ctx context.Context, guest api.Module, export string) (status uint32, err error) {
	for _, name := range []string{"_initialize", "__wasm_call_ctors"} {
		if initialize := guest.ExportedFunction(name); initialize != nil {
			if _, err := initialize.Call(ctx); err != nil {
				return 0, err
			}
			break
		}
	}
	if haskell := guest.ExportedFunction("hs_init"); haskell != nil {
		if _, err := haskell.Call(ctx, 0, 0); err != nil {
			return 0, err
		}
	}
	results, err := guest.ExportedFunction(export).Call(ctx)
	switch {
	case err != nil || len(results) == 0:
		return 0, err
	case len(results) > 1:
		return 0, fmt.Errorf("%s has %d results instead of one", export, len(results))
	}
	return api.DecodeU32(results[0]), nil
}

// diagnose returns nil only for a guest that returned 0, with no error and
// with JSON for its answer.
func (in *instance) diagnose(status uint32, output []byte, err error) *Error {
	exit, exited := errors.AsType[*sys.ExitError](err)
	message := in.kernel.block(in.kernel.errorHandle)
	var report string
	if err != nil {
		report = err.Error()
	}
	_, trap, trapped := strings.Cut(firstLine(report), "wasm error: ")
	switch {
	case err != nil && panicStart(in.log) >= 0:
		return failure(CausePanic, "panicked")
	case exited:
		return failure(CauseExit, "exited with status %d instead of answering", exit.ExitCode())
	case report == "stack overflow":
		return failure(CauseStack, "ran out of stack")
	case trapped:
		return failure(CauseTrap, "trapped: %s", trap)
	case strings.Contains(report, "(recovered by wazero)"):
		return failure(CauseTrap, "trapped in an import: %s", strings.TrimSuffix(firstLine(report), " (recovered by wazero)"))
	case err != nil:
		return failure(CauseReported, "failed: %s", report)
	case len(message) > 0:
		return failure(CauseReported, "failed: %s", message[:min(len(message), maxDetailBytes)])
	case status != 0:
		return failure(CauseReported, "failed with status %d and no message", status)
	case len(output) > in.call.Limits.Output:
		return failure(CauseOutput, "answered %d bytes, past its output limit of %s", len(output), size(in.call.Limits.Output))
	case len(output) == 0:
		return failure(CauseNonsense, "gave no answer")
	case !json.Valid(output):
		return failure(CauseNonsense, "answered something that is not JSON: %.60q", output)
	}
	return nil
}

func (in *instance) outOfMemory() *Error {
	return failure(CauseMemory, "ran past its memory limit of %s", size(in.call.Limits.Memory))
}

// Write takes the guest's stdout and stderr.
func (in *instance) Write(text []byte) (int, error) {
	if place, marks := bytes.CutPrefix(text, []byte(abi.MarkPrefix)); marks {
		in.mark = string(place[:min(len(place), maxDetailBytes)])
		return len(text), nil
	}
	room := in.call.Limits.Log - len(in.log)
	in.log = append(in.log, text[:min(room, len(text))]...)
	if len(text) > room {
		in.stop(failure(CauseOutput, "printed more than its limit of %s", size(in.call.Limits.Log)))
	}
	return len(text), nil
}
