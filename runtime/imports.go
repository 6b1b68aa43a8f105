package runtime

import (
	"context"
	"encoding/binary"
	"math"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"
	"github.com/tetratelabs/wazero/imports/wasi_snapshot_preview1"
)

// signature is a function's parameters and results, as a [api.ValueType] in each byte.
type signature struct{ params, results string }

const i32, i64 = string(rune(api.ValueTypeI32)), string(rune(api.ValueTypeI64))

// kernelFunction finds its arguments on the stack, and leaves its result there.
type kernelFunction struct {
	name string
	signature
	serve func(k *kernel, stack []uint64)
}

// kernelFunctions are the imports of Extism's calling convention, but for those of HTTP.
var kernelFunctions = []kernelFunction{
	{"alloc", signature{i64, i64}, func(k *kernel, s []uint64) { s[0] = k.alloc(s[0]) }},
	{"free", signature{i64, ""}, func(k *kernel, s []uint64) { k.free(s[0]) }},
	{"length", signature{i64, i64}, blockLength},
	{"length_unsafe", signature{i64, i64}, blockLength},
	{"load_u8", signature{i64, i32}, func(k *kernel, s []uint64) { s[0] = uint64(k.memory.at(s[0], 1)[0]) }},
	{"load_u64", signature{i64, i64}, func(k *kernel, s []uint64) { s[0] = binary.LittleEndian.Uint64(k.memory.at(s[0], 8)) }},
	{"store_u8", signature{i64 + i32, ""}, func(k *kernel, s []uint64) { k.memory.at(s[0], 1)[0] = byte(s[1]) }},
	{"store_u64", signature{i64 + i64, ""}, func(k *kernel, s []uint64) { binary.LittleEndian.PutUint64(k.memory.at(s[0], 8), s[1]) }},
	{"input_length", signature{"", i64}, func(k *kernel, s []uint64) { s[0] = k.input.size }},
	{"input_offset", signature{"", i64}, func(k *kernel, s []uint64) { s[0] = k.input.offset }},
	{"input_load_u8", signature{i64, i32}, inputByte},
	{"input_load_u64", signature{i64, i64}, func(k *kernel, s []uint64) { s[0] = binary.LittleEndian.Uint64(k.memory.at(k.input.offset+s[0], 8)) }},
	{"input_set", signature{i64 + i64, ""}, func(k *kernel, s []uint64) { k.input = span{s[0], s[1]} }},
	{"output_length", signature{"", i64}, func(k *kernel, s []uint64) { s[0] = k.output.size }},
	{"output_offset", signature{"", i64}, func(k *kernel, s []uint64) { s[0] = k.output.offset }},
	{"output_set", signature{i64 + i64, ""}, func(k *kernel, s []uint64) { k.output = span{s[0], s[1]} }},
	{"error_get", signature{"", i64}, func(k *kernel, s []uint64) { s[0] = k.errorHandle }},
	{"error_set", signature{i64, ""}, func(k *kernel, s []uint64) { k.errorHandle = s[0] }},
	{"memory_bytes", signature{"", i64}, func(k *kernel, s []uint64) { s[0] = uint64(len(k.memory.bytes)) }},
	{"reset", signature{}, func(k *kernel, _ []uint64) { k.reset() }},
	{"config_get", signature{i64, i64}, func(_ *kernel, s []uint64) { s[0] = 0 }},
	{"var_get", signature{i64, i64}, func(k *kernel, s []uint64) { s[0] = k.put(k.variables[k.take(s[0])]) }},
	{"var_set", signature{i64 + i64, ""}, func(k *kernel, s []uint64) { k.setVariable(s[0], s[1]) }},
	{"get_log_level", signature{"", i32}, func(_ *kernel, s []uint64) { s[0] = math.MaxInt32 }}, // which means off
	{"log_trace", signature{i64, ""}, dropMessage},
	{"log_debug", signature{i64, ""}, dropMessage},
	{"log_info", signature{i64, ""}, dropMessage},
	{"log_warn", signature{i64, ""}, dropMessage},
	{"log_error", signature{i64, ""}, dropMessage},
}

func blockLength(k *kernel, stack []uint64) { stack[0] = uint64(len(k.block(stack[0]))) }
func dropMessage(k *kernel, stack []uint64) { k.free(stack[0]) }

// inputByte gives 0 past the end of the input.
func inputByte(k *kernel, stack []uint64) {
	index := stack[0]
	if stack[0] = 0; index < k.input.size {
		stack[0] = uint64(k.memory.at(k.input.offset+index, 1)[0])
	}
}

// provideImports gives an engine all that a prepared module may import.
func provideImports(ctx context.Context, engine wazero.Runtime) error {
	export := func(module wazero.HostModuleBuilder, name string, s signature, serve api.GoFunc) wazero.HostModuleBuilder {
		return module.NewFunctionBuilder().WithGoFunction(serve, []api.ValueType(s.params), []api.ValueType(s.results)).Export(name)
	}
	kernel := engine.NewHostModuleBuilder(kernelModule)
	for _, f := range kernelFunctions {
		export(kernel, f.name, f.signature, func(ctx context.Context, stack []uint64) { f.serve(&enter(ctx).kernel, stack) })
	}
	door := export(engine.NewHostModuleBuilder(hostModule), hostImport, signature{i64, i64}, sluiceCall)
	export(door, loadImport, signature{i64 + i32 + i32, ""}, func(ctx context.Context, stack []uint64) {
		guest, kernel := enter(ctx).bothSides(stack)
		copy(guest, kernel)
	})
	export(door, storeImport, signature{i64 + i32 + i32, ""}, func(ctx context.Context, stack []uint64) {
		guest, kernel := enter(ctx).bothSides(stack)
		copy(kernel, guest)
	})
	meter := export(engine.NewHostModuleBuilder(meterModule), refuelImport, signature{"", i64}, func(ctx context.Context, stack []uint64) {
		enter(ctx)
		stack[0] = tank
	})
	for _, module := range []wazero.HostModuleBuilder{kernel, door, meter} {
		if _, err := module.Instantiate(ctx); err != nil {
			return err
		}
	}
	_, err := wasi_snapshot_preview1.Instantiate(experimental.WithFunctionListenerFactory(ctx, enterWASI), engine)
	return err
}

// bothSides returns the bytes that an offset in the kernel, an address in the guest and a size name.
func (in *instance) bothSides(stack []uint64) (guest, kernel []byte) {
	size := uint64(api.DecodeU32(stack[2]))
	return in.memory.guest().at(uint64(api.DecodeU32(stack[1])), size), in.memory.kernel().at(stack[0], size)
}

// enter starts every import, because one may take long and burns no fuel. It returns the
// call's instance, or unwinds the guest if the call has been stopped.
func enter(ctx context.Context) *instance {
	if err := ctx.Err(); err != nil {
		panic(err)
	}
	return ctx.Value(instanceKey{}).(*instance)
}

var enterWASI experimental.FunctionListenerFactoryFunc = func(api.FunctionDefinition) experimental.FunctionListener {
	return experimental.FunctionListenerFunc(func(ctx context.Context, _ api.Module, _ api.FunctionDefinition, _ []uint64, _ experimental.StackIterator) {
		enter(ctx)
	})
}
