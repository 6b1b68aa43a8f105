// Package runtime is the sandbox in which plugins run. It loads Wasm modules,
// holds each call to its limits, checks capabilities and records what the host
// was asked. It knows nothing of tasks. docs/reference/abi.md is its contract with guests.
//
// It is not a public API; only sdk/... is.
package runtime

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	goruntime "runtime"
	"sync"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/experimental"
)

// MaxModuleBytes is the size of the largest module that can be loaded.
const MaxModuleBytes = 32 << 20

// Runtime loads modules. It holds no resources and is safe for concurrent use.
type Runtime struct {
	cacheDir string
}

// New returns a Runtime that keeps compiled code in a private folder beneath
// cacheDir, which many processes may share. If cacheDir is empty or cannot be
// written, modules are compiled on every load. New itself writes nothing.
func New(cacheDir string) *Runtime {
	settleVersion()
	return &Runtime{cacheDir: cacheDir}
}

// settleVersion has wazero look up its own version before two loads can: it keeps the
// answer in a variable with no lock. Asking for a cache in what is no folder does only that.
var settleVersion = sync.OnceFunc(func() { _, _ = wazero.NewCompilationCacheWithDir(os.DevNull) })

// Module is compiled code. It is safe for concurrent use, and no state passes
// from one call to another.
type Module struct {
	initialMemory int
	// memory is how the linear memory starts. It is also at an offset of memoryFile, unless that is nil.
	memory     []byte
	memoryFile *os.File
	memoryAt   int

	mu       sync.RWMutex // calls share it; Close takes it alone
	engine   wazero.Runtime
	compiled wazero.CompiledModule
	code     wazero.CompilationCache
}

// Compiled returns the module that has a SHA-256, in hex, if the cache holds it.
// Otherwise it returns nil, and [Runtime.Load] has to be given the bytes.
func (r *Runtime) Compiled(ctx context.Context, digest string) *Module {
	entry, _ := r.cacheEntry(digest) // Load says what is wrong with the cache
	return entry.load(ctx)
}

// Adopt is [Runtime.Compiled] for a module whose [Image] was made beforehand. The image must be as
// trusted as this program, since it runs outside any sandbox. Adopt works without a cache too. It
// returns nil if the image is another module's, or does not fit this runtime and processor.
func (r *Runtime) Adopt(ctx context.Context, digest string, image Packed) *Module {
	entry, err := r.cacheEntry(digest)
	if err != nil {
		return nil // Load says what is wrong with the cache
	}
	defer entry.lock(ctx)()
	if module := entry.load(ctx); module != nil {
		return module
	}
	if module := entry.keep(ctx, image); module != nil {
		return module
	}
	unpacked, err := image.Bytes()
	if err != nil {
		return nil
	}
	return linkImage(ctx, bytes.NewReader(unpacked), len(unpacked), entry.name)
}

// Load compiles a module, or finds it compiled. It runs none of its code. A
// module that is malformed or does not fit the ABI gives an [*Error].
func (r *Runtime) Load(ctx context.Context, wasm []byte) (*Module, error) {
	entry, err := r.cacheEntry(fmt.Sprintf("%x", sha256.Sum256(wasm)))
	if err != nil {
		return nil, err
	}
	if module := entry.load(ctx); module != nil {
		return module, nil
	}
	prepared, err := prepare(wasm)
	if err != nil {
		return nil, &Error{Cause: CauseInvalidModule, Detail: err.Error()}
	}
	defer entry.lock(ctx)()
	if module := entry.load(ctx); module != nil {
		return module, nil
	}
	module, image, err := compileImage(ctx, prepared, entry.name)
	if err != nil {
		return nil, cmp.Or[error](ctx.Err(), failure(CauseInvalidModule, "is not valid WebAssembly: %s", firstLine(err.Error())))
	}
	// What comes from the cache takes less memory, and processes share its code.
	if kept := entry.keep(ctx, image); kept != nil {
		return kept, module.Close(ctx)
	}
	return module, nil
}

// compile takes ownership of code.
func compile(ctx context.Context, prepared *binaryModule, code wazero.CompilationCache) (*Module, error) {
	engine := wazero.NewRuntimeWithConfig(ctx, engineConfig(code))
	compiled, err := engine.CompileModule(withWorkers(ctx), prepared.bytes)
	if err == nil {
		err = provideImports(ctx, engine)
	}
	if err != nil {
		return nil, errors.Join(err, engine.Close(ctx), code.Close(ctx))
	}
	return &Module{initialMemory: prepared.initialMemory, memory: prepared.memory, engine: engine, compiled: compiled, code: code}, nil
}

func engineConfig(code wazero.CompilationCache) wazero.RuntimeConfig {
	return wazero.NewRuntimeConfig().WithCompilationCache(code)
}

// withWorkers has wazero compile side by side, which is also the only way in
// which it heeds a context.
func withWorkers(ctx context.Context) context.Context {
	return experimental.WithCompilationWorkers(ctx, max(2, goruntime.GOMAXPROCS(0)))
}

// Close waits for calls in progress and releases the compiled code. Later
// calls fail. It may be called more than once.
func (m *Module) Close(ctx context.Context) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.compiled == nil {
		return nil
	}
	err := errors.Join(m.engine.Close(ctx), m.code.Close(ctx))
	_ = m.memoryFile.Close() // it was only read, and may be nil
	m.compiled = nil
	return err
}
