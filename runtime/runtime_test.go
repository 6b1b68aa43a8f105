package runtime_test

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/wasmtest"
	"github.com/sluice/sluice/runtime"
	"github.com/sluice/sluice/sdk/abi"
)

func load(tb testing.TB, cacheDir string, wasm []byte) *runtime.Module {
	tb.Helper()
	module, err := runtime.New(cacheDir).Load(tb.Context(), wasm)
	require.NoError(tb, err)
	tb.Cleanup(func() { assert.NoError(tb, module.Close(context.Background())) })
	return module
}

func loadGuest(tb testing.TB) *runtime.Module {
	tb.Helper()
	return load(tb, wasmtest.CacheDir(tb), wasmtest.Build(tb, "testdata/guest"))
}

// script is the test guest's config.
type script struct {
	Ask  []string `json:"ask"`
	Say  string   `json:"say"`
	Size int      `json:"size"`
}

func (s script) config() json.RawMessage {
	config, _ := json.Marshal(s)
	return config
}

func requireBlame(t *testing.T, err error, cause runtime.Cause, text string) {
	t.Helper()
	var blame *runtime.Error
	require.ErrorAs(t, err, &blame)
	require.Equal(t, cause, blame.Cause, "%v", err)
	require.ErrorContains(t, err, text)
}

func TestLoad_Refuses(t *testing.T) {
	valid := tiny{}.assemble()
	importing := func(imported []byte) []byte { return tiny{imports: [][]byte{imported}}.assemble() }
	for name, test := range map[string]struct {
		wasm []byte
		want string
	}{
		"nothing":          {nil, "not a WebAssembly core module"},
		"Extism manifest":  {[]byte(`{"wasm":[{"path":"other.wasm"}]}`), "not a WebAssembly core module"},
		"too large":        {make([]byte, runtime.MaxModuleBytes+1), "past the limit of 32 MiB"},
		"cut short":        {valid[:len(valid)-3], "cut short"},
		"false count":      {slices.Concat(valid[:8], section(1, unsigned(1<<32-1))), "cut short"},
		"ill-typed":        {tiny{call: []byte{drop}}.assemble(), "not valid WebAssembly"},
		"no call":          {tiny{exports: []string{"describe"}}.assemble(), `does not export the function "call"`},
		"no describe":      {tiny{exports: []string{"call"}}.assemble(), `does not export the function "describe"`},
		"command":          {tiny{exports: []string{"describe", "call", "_start"}}.assemble(), "-buildmode=c-shared"},
		"foreign import":   {importing(importOf("env", "abort", typeVoid)), `imports "abort" from "env"`},
		"misspelt import":  {importing(importOf("extism:host/user", "sluice", typeI64ToI64)), `imports "sluice"`},
		"Extism's HTTP":    {importing(importOf("extism:host/env", "http_request", typeI64ToI64)), `imports "http_request"`},
		"browser build":    {importing(importOf("gojs", "runtime.wasmExit", typeI32)), "GOOS=wasip1"},
		"huge table":       {tiny{tables: [][]byte{table(1 << 27)}}.assemble(), "table of 134217728 entries"},
		"too many tables":  {tiny{tables: slices.Repeat([][]byte{table(1)}, 5)}.assemble(), "5 tables"},
		"a bomb of locals": {tiny{locals: 1 << 31}.assemble(), "50000 locals"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := runtime.New(t.TempDir()).Load(t.Context(), test.wasm)
			requireBlame(t, err, runtime.CauseInvalidModule, test.want)
		})
	}
}

func TestLoad_SurvivesEveryTruncation(t *testing.T) {
	wasm := tiny{call: say("1"), tables: [][]byte{table(1)}}.assemble()
	for n := range wasm {
		_, err := runtime.New("").Load(t.Context(), wasm[:n])
		requireBlame(t, err, runtime.CauseInvalidModule, "the module")
	}
}

func TestLoad_IgnoresCustomSections(t *testing.T) {
	// A name section that claims four billion names.
	names := section(0, slices.Concat(sized([]byte("name")), section(1, unsigned(1<<32-1))))
	requireAnswers(t, load(t, "", append(tiny{call: say("1")}.assemble(), names...)))
}

func requireAnswers(t *testing.T, module *runtime.Module) {
	t.Helper()
	result, err := module.Call(t.Context(), runtime.Call{})
	require.NoError(t, err)
	require.Equal(t, "1", string(result.Output))
}

func TestLoad_Cache(t *testing.T) {
	wasm := tiny{call: say("1")}.assemble()
	digest := fmt.Sprintf("%x", sha256.Sum256(wasm))
	entry := func(dir string) string { return filepath.Join(dir, runtime.CompiledDir, runtime.ImageName(digest)) }

	t.Run("is shared and then only read", func(t *testing.T) {
		dir := t.TempDir()
		var loads sync.WaitGroup
		for range 8 {
			loads.Go(func() {
				module, err := runtime.New(dir).Load(t.Context(), wasm)
				if assert.NoError(t, err) {
					assert.NoError(t, module.Close(t.Context()))
				}
			})
		}
		loads.Wait()

		before, err := os.Stat(entry(dir))
		require.NoError(t, err)
		requireAnswers(t, load(t, dir, wasm))
		after, err := os.Stat(entry(dir))
		require.NoError(t, err)
		assert.True(t, os.SameFile(before, after))
	})

	t.Run("heals, wherever it is damaged", func(t *testing.T) {
		dir := t.TempDir()
		load(t, dir, wasm)
		sound, err := os.ReadFile(entry(dir))
		require.NoError(t, err)
		flipped := func(at int) []byte {
			damaged := slices.Clone(sound)
			damaged[at]++
			return damaged
		}
		for _, damaged := range [][]byte{nil, sound[:40], sound[:len(sound)-1], make([]byte, len(sound)), flipped(0), flipped(100), flipped(len(sound) - 1)} {
			require.NoError(t, os.Remove(entry(dir)))
			require.NoError(t, os.WriteFile(entry(dir), damaged, 0o600))
			require.Nil(t, runtime.New(dir).Compiled(t.Context(), digest))
			requireAnswers(t, load(t, dir, wasm))
			healed, err := os.ReadFile(entry(dir))
			require.NoError(t, err)
			assert.True(t, slices.Equal(sound, healed))
		}
	})

	t.Run("answers to a digest while it has the code", func(t *testing.T) {
		dir := t.TempDir()
		require.Nil(t, runtime.New(dir).Compiled(t.Context(), digest))
		load(t, dir, wasm)
		module := runtime.New(dir).Compiled(t.Context(), digest)
		require.NotNil(t, module)
		requireAnswers(t, module)
		require.NoError(t, module.Close(t.Context()))
		require.NoError(t, os.Remove(entry(dir)))
		require.Nil(t, runtime.New(dir).Compiled(t.Context(), digest))
	})

	t.Run("tells apart modules that have one outline", func(t *testing.T) {
		dir := t.TempDir()
		load(t, dir, tiny{call: say("2")}.assemble())
		requireAnswers(t, load(t, dir, wasm))
		_, err := runtime.New(dir).Load(t.Context(), tiny{call: []byte{drop}}.assemble())
		requireBlame(t, err, runtime.CauseInvalidModule, "not valid WebAssembly")
	})

	t.Run("is optional", func(t *testing.T) {
		file := filepath.Join(t.TempDir(), "file")
		require.NoError(t, os.WriteFile(file, nil, 0o600))
		requireAnswers(t, load(t, file, wasm))
	})
}

func TestModule_Close(t *testing.T) {
	dir, wasm := t.TempDir(), tiny{call: say("1")}.assemble()
	closed, open := load(t, dir, wasm), load(t, dir, wasm)
	require.NoError(t, closed.Close(t.Context()))

	_, err := closed.Call(t.Context(), runtime.Call{})
	require.ErrorContains(t, err, "closed")
	requireAnswers(t, open)
}

func TestModule_Describe(t *testing.T) {
	manifest, err := loadGuest(t).Describe(t.Context())
	require.NoError(t, err)
	assert.Equal(t, abi.Manifest{ABI: 1, Plugins: []abi.Plugin{
		{Name: "say", Kind: abi.KindGate, Version: "1.0.0", Capabilities: []abi.Capability{"repo.read:docs/**"}},
	}}, manifest)
}

func TestModule_DescribeRefuses(t *testing.T) {
	describe := func(text string) error {
		_, err := load(t, "", tiny{call: say(text)}.assemble()).Describe(t.Context())
		return err
	}
	requireBlame(t, describe(`{"abi":2,"plugins":{}}`), runtime.CauseABI, "speaks ABI 2, but this Sluice speaks ABI 1")

	const gate = `{"name":"a","kind":"gate","version":"1"}`
	with := func(field string) string {
		return `{"abi":1,"plugins":[` + strings.TrimSuffix(gate, "}") + "," + field + `}]}`
	}
	require.NoError(t, describe(with(`"config_schema":null,"unknown":1`)))
	for text, want := range map[string]string{
		`[]`:        "without a version",
		`{"abi":1}`: "no plugins",
		`{"abi":1,"plugins":[` + gate + "," + gate + `]}`: "twice",
		with(`"name":"../a"`):                             "a name has",
		with(`"name":"a/b"`):                              "a name has",
		with(`"kind":""`):                                 "needs a kind",
		with(`"version":""`):                              "needs a version",
		with(`"config_schema":"x"`):                       "config_schema",
		with(`"capabilities":["repo.write"]`):             `unknown capability "repo.write"`,
		with(`"capabilities":["state:a"]`):                "cannot be narrowed",
		with(`"capabilities":["repo.read:"]`):             "cannot be empty",
	} {
		requireBlame(t, describe(text), runtime.CauseNonsense, want)
	}
}

func BenchmarkLoad(b *testing.B) {
	loadGuest(b)
	wasm, rt := wasmtest.Build(b, "testdata/guest"), runtime.New(wasmtest.CacheDir(b))
	for b.Loop() {
		module, err := rt.Load(b.Context(), wasm)
		require.NoError(b, err)
		require.NoError(b, module.Close(b.Context()))
	}
}

func BenchmarkCall(b *testing.B) {
	guest := loadGuest(b)
	for b.Loop() {
		_, err := guest.Call(b.Context(), runtime.Call{Plugin: "echo"})
		require.NoError(b, err)
	}
}
