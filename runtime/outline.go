package runtime

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	goruntime "runtime"
	"slices"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/experimental"
)

// wazero validates every function before it looks in its cache, which is most
// of the cost of a load. So a module is validated and compiled once, and its
// machine code is filed under the name of its outline: the same module with
// empty functions, which takes no time to validate. Once it has machine code,
// wazero never looks at a function's body.

// outline returns the module with a trap for the body of each function.
func (m *binaryModule) outline() *binaryModule {
	const noLocals = 0
	out := []byte(wasmHeader)
	for file := (&reader{rest: m.bytes[len(wasmHeader):]}); len(file.rest) > 0; {
		id, content := file.byte(), file.vector()
		if id == sectionCode {
			count := (&reader{rest: content}).count()
			content = append(appendNumber(nil, count), slices.Repeat([]byte{3, noLocals, opUnreachable, opEnd}, count)...)
		}
		out = append(appendNumber(append(out, id), len(content)), content...)
	}
	return &binaryModule{bytes: out, initialMemory: m.initialMemory, memory: m.memory}
}

// fileUnderOutline compiles a module into an empty cache folder, as the machine
// code of its outline. If it fails, the folder must not be used.
func fileUnderOutline(ctx context.Context, dir string, module, outline *binaryModule) error {
	traps, err := compileToFile(ctx, dir, outline)
	if err != nil {
		return err
	}
	code, err := compileToFile(ctx, dir, module)
	if err != nil {
		return err
	}
	return os.Rename(code, traps)
}

// linkOutline takes ownership of a cache, and returns nil unless that has the outline's
// machine code. To compile an outline, or to interpret it, would give only traps.
func linkOutline(ctx context.Context, outline *binaryModule, cache wazero.CompilationCache) *Module {
	// Under a context that has ended, wazero finds machine code but makes none.
	ended, end := context.WithCancel(ctx)
	end()
	// Its interpreter, which it picks where memory cannot be executable, would accept this too.
	const neverCached = wasmHeader + "\x01\x04\x01\x60\x00\x00\x03\x02\x01\x00\x0a\x04\x01\x02\x00\x0b"
	engine := wazero.NewRuntimeWithConfig(ctx, engineConfig(cache))
	defer engine.Close(ctx)
	if _, err := engine.CompileModule(withWorkers(ended), []byte(neverCached)); !errors.Is(err, context.Canceled) {
		_ = cache.Close(ctx) // nothing runs in it
		return nil
	}
	module, _ := compile(ended, outline, cache)
	return module
}

// compileToFile returns the file that compiling a module adds to a cache folder.
func compileToFile(ctx context.Context, dir string, module *binaryModule) (string, error) {
	cache, err := wazero.NewCompilationCacheWithDir(dir)
	if err != nil {
		return "", err
	}
	defer cache.Close(ctx)
	engine := wazero.NewRuntimeWithConfig(ctx, engineConfig(cache))
	defer engine.Close(ctx)

	before := codeFiles(dir)
	if _, err := engine.CompileModule(withWorkers(ctx), module.bytes); err != nil {
		return "", err
	}
	added := slices.DeleteFunc(codeFiles(dir), func(name string) bool { return slices.Contains(before, name) })
	if len(added) != 1 {
		return "", errors.New("wazero kept no machine code") // its interpreter has none
	}
	return added[0], nil
}

// codeFiles lists what wazero keeps in a cache folder, beneath one for its version.
func codeFiles(dir string) (files []string) {
	versions, _ := os.ReadDir(dir)
	for _, version := range versions {
		entries, _ := os.ReadDir(filepath.Join(dir, version.Name()))
		for _, entry := range entries {
			files = append(files, filepath.Join(dir, version.Name(), entry.Name()))
		}
	}
	return files
}

// withWorkers has wazero compile side by side, which is also the only way in
// which it heeds a context.
func withWorkers(ctx context.Context) context.Context {
	return experimental.WithCompilationWorkers(ctx, max(2, goruntime.GOMAXPROCS(0)))
}
