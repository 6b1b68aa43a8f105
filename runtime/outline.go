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
	const noLocals, opUnreachable = 0, 0x00
	out := []byte(wasmHeader)
	for file := (&reader{rest: m.bytes[len(wasmHeader):]}); len(file.rest) > 0; {
		id, content := file.byte(), file.vector()
		if id == sectionCode {
			count := (&reader{rest: content}).count()
			content = append(appendNumber(nil, count), slices.Repeat([]byte{3, noLocals, opUnreachable, opEnd}, count)...)
		}
		out = append(appendNumber(append(out, id), len(content)), content...)
	}
	return &binaryModule{bytes: out, initialMemory: m.initialMemory}
}

// fileUnderOutline compiles a module into an empty cache folder, as the machine
// code of its outline.
func fileUnderOutline(ctx context.Context, dir string, module, outline *binaryModule) error {
	code, err := compileToFile(ctx, dir, module)
	if err != nil {
		return err
	}
	traps, err := compileToFile(ctx, dir, outline)
	if err != nil {
		return err
	}
	return os.Rename(code, traps)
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

// withoutCompiling lets wazero find machine code, but fails if it has to make
// any, as it would for another processor: an outline's own is only traps.
func withoutCompiling(ctx context.Context) context.Context {
	ended, end := context.WithCancel(ctx)
	end()
	return ended
}
