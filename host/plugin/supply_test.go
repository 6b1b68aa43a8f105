package plugin_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/host/plugin"
	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/internal/wasmtest"
	"github.com/sluice/sluice/runtime"
	"github.com/sluice/sluice/sdk/abi"
)

// rebuilt adds an empty custom section, which changes only the digest.
func rebuilt(c plugin.Candidate) plugin.Candidate {
	c.Wasm = slices.Concat(c.Wasm, []byte{0, 2, 1, 'x'})
	return c
}

func TestShelf_MovedSource(t *testing.T) {
	shelf, _ := setup(t)
	first := pair(t)
	first.Source, first.Remote = "https://a.example/pair.wasm", true
	assert.True(t, add(t, shelf, first).Unverified)
	assert.False(t, add(t, shelf, first).Unverified)

	second := rebuilt(first)
	_, err := shelf.Plan(t.Context(), second)
	require.ErrorIs(t, err, fault.DigestMismatch)
	second.SHA256 = "sha256:" + strings.ToUpper(plugin.Digest(second.Wasm))
	upgrade := add(t, shelf, second)
	assert.Equal(t, plugin.Digest(first.Wasm), upgrade.Replaces)
	assert.False(t, upgrade.Unverified)
}

func TestShelf_CrashDuringUpgrade(t *testing.T) {
	before, after := pair(t), rebuilt(pair(t))
	for _, pinned := range []plugin.Candidate{before, after} { // a crash on each side of the lock's rename
		shelf, tree := setup(t)
		path := add(t, shelf, pinned).Path
		tree.Write(path, string(before.Wasm))
		tree.Write(path+".staged", string(after.Wasm))

		plugins, err := shelf.List(t.Context())
		require.NoError(t, err)
		assert.Equal(t, plugin.Digest(pinned.Wasm), plugins[len(plugins)-1].Digest)

		_, err = shelf.Remove(t.Context(), "another")
		require.ErrorIs(t, err, fault.NotFound)
		settled, err := os.ReadFile(tree.Path(path))
		require.NoError(t, err)
		assert.Equal(t, plugin.Digest(pinned.Wasm), plugin.Digest(settled))
		assert.NoFileExists(t, tree.Path(path+".staged"))
	}
}

func TestShelf_HTTPGrants(t *testing.T) {
	shelf, _ := setup(t)
	caller := func(grants ...abi.Capability) plugin.Candidate {
		return plugin.Candidate{Wasm: wasmtest.Build(t, "testdata/caller"), Source: "file:caller.wasm", Grants: grants}
	}
	for want, c := range map[string]plugin.Candidate{
		"leaves its hosts to you": caller(),
		"name one host":           caller("http:*.example"),
		"SLUICE_SECRET_":          caller("http:a.example,bearer=hunter2"),
		"does not request":        pair(t, "http:a.example"),
	} {
		_, err := shelf.Plan(t.Context(), c)
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "hunter2")
	}

	const withKey = abi.Capability("http:a.example,bearer=SLUICE_SECRET_A")
	add(t, shelf, caller("http:a.example"))
	assert.Equal(t, []abi.Capability{withKey}, add(t, shelf, caller(withKey)).Plugins[0].NewGrants)
	assert.True(t, add(t, shelf, caller()).Unchanged, "the credential stays")
	_, err := shelf.List(t.Context())
	require.NoError(t, err)

	assert.True(t, plugin.Covers([]abi.Capability{"http:A.example:443"}, withKey))
	assert.False(t, plugin.Covers([]abi.Capability{"http:b.example"}, withKey))
	require.ErrorContains(t, runtime.CheckCapability(withKey), "only an operator's grant")
}
