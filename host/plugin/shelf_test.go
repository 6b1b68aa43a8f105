package plugin_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice"
	"github.com/sluice/sluice/host/plugin"
	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/sys/git"
	"github.com/sluice/sluice/internal/gittest"
	"github.com/sluice/sluice/internal/wasmtest"
	"github.com/sluice/sluice/sdk/abi"
)

func setup(t *testing.T) (*plugin.Shelf, *gittest.Repo) {
	t.Helper()
	tree := gittest.New(t)
	repo, err := git.Open(t.Context(), tree.Dir)
	require.NoError(t, err)
	return plugin.NewShelf(repo, newLoader(t, nil)), tree
}

func pair(t *testing.T, grants ...abi.Capability) plugin.Candidate {
	t.Helper()
	return plugin.Candidate{Wasm: wasmtest.Build(t, "testdata/pair"), Source: "file:build/Pair.wasm", Grants: grants}
}

func add(t *testing.T, shelf *plugin.Shelf, c plugin.Candidate) *plugin.Addition {
	t.Helper()
	addition, err := shelf.Plan(t.Context(), c)
	require.NoError(t, err)
	require.NoError(t, shelf.Add(t.Context(), addition))
	return addition
}

func readLock(t *testing.T, tree *gittest.Repo) string {
	t.Helper()
	text, err := os.ReadFile(tree.Path(plugin.LockPath))
	require.NoError(t, err)
	return string(text)
}

func reader(t *testing.T, a *plugin.Addition) plugin.PlannedPlugin {
	t.Helper()
	i := slices.IndexFunc(a.Plugins, func(p plugin.PlannedPlugin) bool { return p.Name == "reader" })
	require.NotEqual(t, -1, i)
	return a.Plugins[i]
}

func TestShelf_AddListRemove(t *testing.T) {
	shelf, tree := setup(t)
	addition, err := shelf.Plan(t.Context(), pair(t, "repo.read:docs/**"))
	require.NoError(t, err)
	assert.Empty(t, tree.Git("status", "--porcelain"))
	require.NoError(t, shelf.Add(t.Context(), addition))
	assert.Equal(t, "?? .sluice/plugins.lock\n?? .sluice/plugins/pair.wasm", tree.Git("status", "--porcelain", "--untracked-files=all"))
	assert.Equal(t, strings.Split(`{
  "format": 1,
  "modules": {
    "pair": {
      "sha256": "`+plugin.Digest(pair(t).Wasm)+`",
      "source": "file:build/Pair.wasm",
      "plugins": {
        "idler": {
          "grants": []
        },
        "reader": {
          "grants": [
            "change.read",
            "repo.read:docs/**"
          ]
        }
      }
    }
  }
}
`, "\n"), strings.Split(readLock(t, tree), "\n"))

	plugins, err := shelf.List(t.Context())
	require.NoError(t, err)
	sources := map[string]string{}
	for _, p := range plugins {
		sources[p.Name] = p.Source
	}
	assert.Subset(t, sources, map[string]string{"secrets": "builtin", "reader": "file:build/Pair.wasm"})
	assert.True(t, add(t, shelf, pair(t)).Unchanged)

	_, err = shelf.Remove(t.Context(), "reader")
	require.ErrorContains(t, err, "one of 2 in module pair")
	_, err = shelf.Remove(t.Context(), "secrets")
	require.ErrorIs(t, err, fault.NotFound)
	removal, err := shelf.Remove(t.Context(), "pair")
	require.NoError(t, err)
	assert.Equal(t, plugin.Removal{Module: "pair", Plugins: []string{"idler", "reader"}}, removal)
	assert.NoFileExists(t, tree.Path(addition.Path))
	assert.JSONEq(t, `{"format": 1, "modules": {}}`, readLock(t, tree))
}

func TestShelf_Upgrade(t *testing.T) {
	shelf, _ := setup(t)
	first := add(t, shelf, pair(t, "repo.read:docs/**"))
	assert.Equal(t, []abi.Capability{"change.read", "repo.read:docs/**"}, reader(t, first).NewGrants)

	second := add(t, shelf, rebuilt(pair(t)))
	assert.Equal(t, first.Digest, second.Replaces)
	assert.Equal(t, reader(t, first).Grants, reader(t, second).Grants, "the narrowing stays")
	assert.Empty(t, reader(t, second).NewGrants)

	assert.Equal(t, []abi.Capability{"repo.read"}, reader(t, add(t, shelf, pair(t, "repo.read"))).NewGrants)
	other := add(t, shelf, plugin.Candidate{Wasm: wasmtest.Build(t, "../../examples/no-todo"), Name: "pair"})
	assert.Equal(t, []string{"idler", "reader"}, other.Dropped)
}

func TestShelf_PlanRefusals(t *testing.T) {
	shelf, _ := setup(t)
	add(t, shelf, pair(t))
	wasm := pair(t).Wasm
	builtin, err := sluice.Builtin(t.Context(), wasmtest.CacheDir(t), "gates")
	require.NoError(t, err)
	for _, test := range []struct {
		candidate plugin.Candidate
		code      fault.Code
		want      string
	}{
		{plugin.Candidate{Wasm: []byte("package main"), Source: "file:main.go"}, fault.InvalidPlugin, "file:main.go is not a usable plugin module"},
		{plugin.Candidate{Wasm: wasm, SHA256: strings.Repeat("0", 64)}, fault.DigestMismatch, "has SHA-256"},
		{plugin.Candidate{Wasm: wasm, Name: "../up"}, fault.InvalidPlugin, "cannot name a module"},
		{plugin.Candidate{Wasm: wasm, Name: "twin"}, fault.Exists, "and so has module pair"},
		{plugin.Candidate{Wasm: builtin, Name: "mine"}, fault.Exists, "the name of a built-in"},
		{pair(t, "state"), fault.Invalid, `does not request "state"`},
		{pair(t, "repo.raed:docs"), fault.Invalid, `did you mean "repo.read"?`},
		{pair(t, "repo.read:../x"), fault.Invalid, `".." segment`},
		{pair(t, "repo.read:"), fault.Invalid, "cannot be empty"},
	} {
		_, err := shelf.Plan(t.Context(), test.candidate)
		require.ErrorIs(t, err, test.code)
		require.ErrorContains(t, err, test.want)
	}
}

func TestShelf_AddRefusesAStalePlan(t *testing.T) {
	shelf, tree := setup(t)
	stale, err := shelf.Plan(t.Context(), pair(t))
	require.NoError(t, err)
	add(t, shelf, pair(t, "repo.read:docs"))
	require.ErrorIs(t, shelf.Add(t.Context(), stale), fault.Conflict)
	assert.Contains(t, readLock(t, tree), "repo.read:docs")
}

func TestShelf_ChangedBytes(t *testing.T) {
	shelf, tree := setup(t)
	path := add(t, shelf, pair(t)).Path
	tree.Write(path, "other bytes")
	_, err := shelf.List(t.Context())
	require.ErrorIs(t, err, fault.DigestMismatch)

	assert.False(t, add(t, shelf, pair(t)).Unchanged)
	_, err = shelf.List(t.Context())
	require.NoError(t, err)
}

func TestShelf_EditedLock(t *testing.T) {
	shelf, tree := setup(t)
	add(t, shelf, pair(t))
	lock := readLock(t, tree)
	for edited, want := range map[string]string{
		"": "plugins.lock is empty",
		strings.Replace(lock, `"format": 1`, `"format": 2, "new": 0`, 1): "plugins.lock:2: format: the lock has format 2",
		strings.Replace(lock, `"pair"`, `"../pair"`, 1):                  "cannot name a module",
		strings.Replace(lock, `"sha256": "`, `"sha256": "../`, 1):        "plugins.lock:5: modules.pair.sha256: want 64",
		strings.Replace(lock, `"idler"`, `"idle"`, 1):                    `unknown plugin "idle"; did you mean "idler"?`,
		strings.Replace(lock, `[]`, `["state"]`, 1):                      `plugins.lock:9: modules.pair.plugins.idler.grants[0]: the plugin does not request "state"`,
	} {
		tree.Write(plugin.LockPath, edited)
		_, err := shelf.List(t.Context())
		require.ErrorIs(t, err, fault.InvalidPolicy)
		require.ErrorContains(t, err, want)
	}
	tree.Write(plugin.LockPath, "\ufeff"+strings.ReplaceAll(lock, "\n", "\r\n"))
	_, err := shelf.List(t.Context())
	require.NoError(t, err)
}

func TestShelf_ReadCandidate(t *testing.T) {
	shelf, tree := setup(t)
	tree.Write("build/in.wasm", "in")
	outside := filepath.Join(t.TempDir(), "out.wasm")
	require.NoError(t, os.WriteFile(outside, []byte("out"), 0o600))
	for path, want := range map[string]plugin.Candidate{
		tree.Path("build/in.wasm"): {Wasm: []byte("in"), Source: "file:build/in.wasm"},
		outside:                    {Wasm: []byte("out"), Source: "file:out.wasm"},
	} {
		got, err := shelf.ReadCandidate(path)
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}

	require.NoError(t, os.Truncate(outside, 32<<20+1))
	for path, code := range map[string]fault.Code{tree.Path("none"): fault.NotFound, tree.Dir: fault.InvalidPlugin, outside: fault.TooLarge} {
		_, err := shelf.ReadCandidate(path)
		require.ErrorIs(t, err, code)
	}
}

func TestVerify_KeepsAPinWhoseNameABuiltinHasTaken(t *testing.T) {
	shelf, tree := setup(t)
	add(t, shelf, pair(t))
	builtin, err := sluice.Builtin(t.Context(), wasmtest.CacheDir(t), "importers")
	require.NoError(t, err)
	tree.Write(plugin.ModulePath("mine"), string(builtin))
	tree.Write(plugin.LockPath, `{"format": 1, "modules": {"mine": {"sha256": "`+plugin.Digest(builtin)+`", "source": "file:mine.wasm",
		"plugins": {"beads": {"grants": []}, "taskmaster": {"grants": []}}}}}`)

	plugins, err := shelf.List(t.Context())
	require.NoError(t, err)
	plugins = slices.DeleteFunc(plugins, func(p plugin.Plugin) bool { return p.Name != "beads" })
	require.Len(t, plugins, 1)
	assert.Equal(t, "mine", plugins[0].Module)
	assert.True(t, plugins[0].ReplacesBuiltin)
	add(t, shelf, plugin.Candidate{Wasm: builtin, Name: "mine", Source: "file:newer.wasm"})
}
