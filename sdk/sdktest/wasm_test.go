package sdktest

import (
	"context"
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/wasmtest"
	"github.com/sluice/sluice/runtime"
	"github.com/sluice/sluice/sdk"
	"github.com/sluice/sluice/sdk/abi"
)

// module is a package built to Wasm and loaded into the real sandbox, which
// checks capabilities and encodes replies. A case supplies only the data.
type module struct {
	*runtime.Module
	plugins map[string]abi.Plugin
}

func load(t *testing.T, dir string) module {
	t.Helper()
	loaded, err := runtime.New(wasmtest.CacheDir(t)).Load(t.Context(), wasmtest.Build(t, dir))
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, loaded.Close(context.WithoutCancel(t.Context()))) })
	manifest, err := loaded.Describe(t.Context())
	require.NoError(t, err)
	m := module{loaded, map[string]abi.Plugin{}}
	for _, plugin := range manifest.Plugins {
		m.plugins[plugin.Name] = plugin
	}
	return m
}

func (m module) evaluate(ctx context.Context, gate string, c Case) (Outcome, error) {
	h, err := newHost(c, m.plugins[gate].Capabilities)
	if err != nil {
		return Outcome{}, err
	}
	call, err := h.call(gate)
	if err != nil {
		return Outcome{}, err
	}
	result, err := m.Call(ctx, runtime.Call{
		Plugin: call.Plugin, Method: call.Method, Config: call.Config, Input: call.Input, Grants: h.grants,
		Host: func(_ context.Context, request abi.Request, scope runtime.Scope) (any, error) {
			return h.serve(request, scope.Allows)
		},
	})
	if err != nil {
		return Outcome{}, err
	}
	outcome := Outcome{State: h.State}
	err = json.Unmarshal(result.Output, &outcome.Result)
	return outcome, err
}

func TestWasm(t *testing.T) {
	m := load(t, "testdata/module")
	suite(t, func(c Case) (Outcome, error) { return m.evaluate(t.Context(), "probe", c) })

	t.Run("every length of a word's tail", func(t *testing.T) {
		for n := range 9 {
			name := strings.Repeat("x", n+1)
			got, err := m.evaluate(t.Context(), "probe", Case{Config: `{"do":"read","paths":["` + name + `"]}`, After: Files{name: name[1:]}})
			require.NoError(t, err)
			assert.Equal(t, []sdk.Finding{{Message: `"` + name[1:] + `"`}}, got.Findings)
		}
	})
}

func TestBuiltInGatesAsWasm(t *testing.T) {
	m := load(t, "../../plugins/gates")
	c := Case{
		Before: Files{"a_test.go": "package a\n"},
		After: Files{
			"a_test.go":            "package a\nfunc TestA(t *testing.T) { t.Skip() }\n",
			".sluice/policy.jsonc": "\n\n// AKIA" + "Q7ZP3WN5" + "RT2KM6VD\n",
		},
		Task:   sdk.Task{Leases: []string{".sluice"}},
		Checks: []sdk.Check{{Name: "test", Status: sdk.CheckFailed}},
	}
	for gate, want := range map[string]struct {
		verdict sdk.Verdict
		path    string
		line    int
	}{
		"approvals":       {sdk.VerdictPending, "", 0},
		"checks":          {sdk.VerdictFail, "", 0},
		"scope":           {sdk.VerdictFail, "a_test.go", 0},
		"protected-paths": {sdk.VerdictFail, ".sluice/policy.jsonc", 0},
		"secrets":         {sdk.VerdictFail, ".sluice/policy.jsonc", 3},
		"test-integrity":  {sdk.VerdictFail, "a_test.go", 2},
	} {
		t.Run(gate, func(t *testing.T) {
			assert.NotEmpty(t, m.plugins[gate].Description)
			assert.Contains(t, string(m.plugins[gate].ConfigSchema), `"additionalProperties":false`)
			got, err := m.evaluate(t.Context(), gate, c)
			require.NoError(t, err)
			assert.Equal(t, want.verdict, got.Verdict)
			require.Len(t, got.Findings, 1)
			assert.Equal(t, want.path, got.Findings[0].Path)
			assert.Equal(t, want.line, got.Findings[0].Line)
		})
	}
}

func TestExampleAsWasm(t *testing.T) {
	m := load(t, "../../examples/no-todo")
	assert.Equal(t, []abi.Capability{abi.ChangeRead}, m.plugins["no-todo"].Capabilities)
	got, err := m.evaluate(t.Context(), "no-todo", Case{Config: `{"marker":"WIP"}`, After: Files{"a": "done\nWIP\n"}})
	require.NoError(t, err)
	assert.Equal(t, sdk.Fail(sdk.Finding{Path: "a", Line: 2, Message: "WIP left in; finish the work, or file a task for it"}), got.Result)
}
