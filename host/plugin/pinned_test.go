package plugin_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/host/plugin"
	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/sys/git"
	"github.com/sluice/sluice/internal/wasmtest"
	"github.com/sluice/sluice/sdk/abi"
)

func TestVerify_RemembersOnlyABlobThatMatchedItsPin(t *testing.T) {
	shelf, tree := setup(t)
	wasm := pair(t).Wasm
	path := add(t, shelf, pair(t)).Path
	repo, err := git.Open(t.Context(), tree.Dir)
	require.NoError(t, err)
	cache := t.TempDir() // the shared one remembers earlier runs
	verify := func(commit string) (*plugin.Loader, error) {
		loader := plugin.NewLoader(cache, nil)
		t.Cleanup(func() { assert.NoError(t, loader.Close()) })
		_, err := loader.List(t.Context(), plugin.Commit(repo, commit), abi.KindGate)
		return loader, err
	}

	sound := tree.Commit("Add a plugin")
	for range 2 {
		loader, err := verify(sound)
		require.NoError(t, err)
		read, err := loader.Bytes(t.Context(), plugin.Digest(wasm))
		require.NoError(t, err)
		assert.Equal(t, plugin.Digest(wasm), plugin.Digest(read))
	}

	lock, err := os.ReadFile(tree.Path(plugin.LockPath))
	require.NoError(t, err)
	tree.Write(plugin.LockPath, strings.ReplaceAll(string(lock), plugin.Digest(wasm), plugin.Digest([]byte("other bytes"))))
	_, err = verify(tree.Commit("Pin other bytes"))
	require.ErrorIs(t, err, fault.DigestMismatch)
	tree.Write(plugin.LockPath, string(lock))

	tree.Write(path, "other bytes")
	tree.Write(path+".staged", string(wasm))
	_, err = verify(tree.Commit("Stop an upgrade halfway"))
	require.NoError(t, err)
	require.NoError(t, os.Remove(tree.Path(path+".staged")))
	swapped := tree.Commit("Leave only other bytes")
	for range 2 {
		_, err = verify(swapped)
		require.ErrorIs(t, err, fault.DigestMismatch)
	}

	// A false memory yields no bytes but the pinned ones.
	blobAt := func(commit string) string {
		files, err := repo.Lookup(t.Context(), commit, []string{path})
		require.NoError(t, err)
		return files[path].ID
	}
	require.NoError(t, os.WriteFile(filepath.Join(cache, "matches", blobAt(swapped)+"-"+plugin.Digest(wasm)), nil, 0o600))
	misled, err := verify(swapped)
	require.NoError(t, err)
	_, err = misled.Bytes(t.Context(), plugin.Digest(wasm))
	require.ErrorIs(t, err, fault.DigestMismatch)

	// With other bytes under the blob's id, only what was remembered can vouch for it.
	object := func(blob string) string { return filepath.Join(repo.GitDir, "objects", blob[:2], blob[2:]) }
	require.NoError(t, os.Rename(object(blobAt(swapped)), object(blobAt(sound))))
	loader, err := verify(sound)
	require.NoError(t, err)
	_, err = loader.Bytes(t.Context(), plugin.Digest(wasm))
	require.ErrorIs(t, err, fault.DigestMismatch)
}

func TestVerifyGates_CompilesOnlyWhatIsNamed(t *testing.T) {
	_, tree := setup(t)
	const unusable = "no Wasm at all"
	tree.Write(plugin.ModulePath("other"), unusable)
	tree.Write(plugin.LockPath, `{"format": 1, "modules": {"other": {"sha256": "`+plugin.Digest([]byte(unusable))+`", "plugins": {"mine": {"grants": []}}}}}`)
	repo, err := git.Open(t.Context(), tree.Dir)
	require.NoError(t, err)
	files := plugin.Worktree(repo)
	lock, err := plugin.ReadLock(t.Context(), files)
	require.NoError(t, err)
	loader := plugin.NewLoader(wasmtest.CacheDir(t), nil)
	defer loader.Close()

	_, err = loader.VerifyGates(t.Context(), files, lock, []string{"size"})
	require.NoError(t, err)
	_, err = loader.VerifyGates(t.Context(), files, lock, []string{"size", "mine"})
	require.ErrorIs(t, err, fault.InvalidPlugin)

	tree.Write(plugin.ModulePath("other"), "other bytes")
	_, err = loader.VerifyGates(t.Context(), files, lock, []string{"size"})
	require.ErrorIs(t, err, fault.DigestMismatch, "every pin is still checked")
}
