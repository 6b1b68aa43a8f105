package plugin_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/host/fault"
	"github.com/sluice/sluice/host/git"
	"github.com/sluice/sluice/host/plugin"
	"github.com/sluice/sluice/sdk/abi"
)

func TestVerify_RemembersOnlyABlobThatMatchedItsPin(t *testing.T) {
	shelf, tree := setup(t)
	wasm := pair(t).Wasm
	path := add(t, shelf, pair(t)).Path
	repo, err := git.Open(t.Context(), tree.Dir)
	require.NoError(t, err)
	verify := func(commit string) (*plugin.Loader, error) {
		loader := newLoader(t, nil)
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

	// With the blob gone from git, only what was remembered can vouch for it.
	files, err := repo.Lookup(t.Context(), sound, []string{path})
	require.NoError(t, err)
	blob := files[path].ID
	require.NoError(t, os.Remove(filepath.Join(repo.GitDir, "objects", blob[:2], blob[2:])))
	loader, err := verify(sound)
	require.NoError(t, err)
	_, err = loader.Bytes(t.Context(), plugin.Digest(wasm))
	require.ErrorIs(t, err, fault.InvalidPlugin)
}
