package runtime

import (
	"cmp"
	"context"
	"encoding/json"
	"io/fs"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tetratelabs/wazero"

	"github.com/sluice/sluice/sdk/abi"
)

// FuzzMessage sends what a guest might, both as a request and as its manifest.
func FuzzMessage(f *testing.F) {
	f.Add(`{"method":"repo.read","params":{"path":"docs/a","paths":["docs/../key"]},"raw":true}`)
	f.Add(`{"method":"repo.read","Params":{"PATH":"DOCS/a","path":"docs/b"}}`)
	f.Add(`{"abi":1,"plugins":[{"name":"a","kind":"gate","version":"1","capabilities":["http:a.example:8","agent.config:~/.a"],"config_schema":true}]}`)
	f.Fuzz(func(t *testing.T, message string) {
		host := func(_ context.Context, request abi.Request, _ Scope) (any, error) {
			require.Equal(t, abi.RepoRead, request.Method.Capability())
			if params, _ := Params[abi.RepoReadParams](request); request.Method == abi.HostRepoRead {
				for _, path := range append(params.Paths, cmp.Or(params.Path, "docs")) {
					top, _, _ := strings.Cut(path, "/")
					require.True(t, fs.ValidPath(path) && strings.EqualFold(top, "docs"), path)
				}
			}
			return abi.PathList{}, nil
		}
		in := &instance{call: Call{Grants: []abi.Capability{"repo.read:docs"}, Host: host, Limits: Limits{}.withDefaults()}}
		in.clock = &clock{}
		reply, err := in.answer(t.Context(), []byte(message))
		require.NoError(t, err)
		require.True(t, json.Valid(reply))
		_, err = json.Marshal(in.exchanges)
		require.NoError(t, err, "a decision must be able to keep it")

		if manifest, err := parseManifest([]byte(message)); err == nil {
			for _, plugin := range manifest.Plugins {
				require.True(t, fs.ValidPath(plugin.Name) && !strings.ContainsAny(plugin.Name, `/\`), plugin.Name)
			}
		}
	})
}

func FuzzModule(f *testing.F) {
	const exports = "\x07\x13\x02\x08describe\x00\x00\x04call\x00\x00"
	const dispatch = "\x01\x01\x7f\x03\x40\x02\x40\x02\x40\x20\x00\x0e\x01\x00\x01\x0b\x41\x01\x21\x00\x0c\x01\x0b\x0b\x10\x00\x0b"
	f.Add([]byte(wasmHeader + "\x01\x05\x01\x60\x00\x01\x7f\x03\x02\x01\x00\x04\x04\x01\x70\x00\x01\x05\x03\x01\x00\x01" + exports +
		"\x0a\x1e\x01\x1c" + dispatch + "\x0b\x0d\x02\x00\x41\x00\x0b\x01a\x00\x41\x04\x0b\x01b"))
	engine := wazero.NewRuntimeWithConfig(f.Context(), wazero.NewRuntimeConfigInterpreter())
	validate := func(module *binaryModule) error {
		compiled, err := engine.CompileModule(context.Background(), module.bytes)
		if err != nil {
			return err
		}
		return compiled.Close(context.Background())
	}
	f.Fuzz(func(t *testing.T, wasm []byte) {
		prepared, err := prepare(wasm)
		if err != nil {
			return
		}
		if outline := prepared.outline(); validate(prepared) == nil {
			require.NoError(t, validate(outline))
		}
	})
}
