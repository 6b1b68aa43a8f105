package plugin_test

import (
	"context"
	"io/fs"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/host/fault"
	"github.com/sluice/sluice/host/git"
	"github.com/sluice/sluice/host/plugin"
	"github.com/sluice/sluice/internal/wasmtest"
	"github.com/sluice/sluice/sdk/abi"
)

func newLoader(t *testing.T, source plugin.Source) *plugin.Loader {
	t.Helper()
	loader := plugin.NewLoader(wasmtest.CacheDir(t), source)
	t.Cleanup(func() { assert.NoError(t, loader.Close()) })
	return loader
}

func TestLoader_LoadsOnceForAllCallers(t *testing.T) {
	wasm := pair(t).Wasm
	var reads atomic.Int32
	release := make(chan struct{})
	loader := newLoader(t, func(context.Context, string) ([]byte, error) {
		reads.Add(1)
		<-release
		return wasm, nil
	})
	digest := plugin.Digest(wasm)
	loader.Preload(digest)

	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := loader.Module(cancelled, digest)
	close(release)
	require.ErrorIs(t, err, context.Canceled)

	var callers sync.WaitGroup
	for range 8 {
		callers.Go(func() {
			_, err := loader.Module(t.Context(), digest)
			assert.NoError(t, err)
		})
	}
	callers.Wait()
	assert.EqualValues(t, 1, reads.Load())
}

func TestLoader_RechecksItsSource(t *testing.T) {
	wasm := pair(t).Wasm
	served := wasm[:len(wasm)-1]
	loader := newLoader(t, func(context.Context, string) ([]byte, error) { return served, nil })
	_, err := loader.Module(t.Context(), plugin.Digest(wasm))
	require.ErrorIs(t, err, fault.DigestMismatch)

	served = wasm
	_, err = loader.Module(t.Context(), plugin.Digest(wasm))
	require.NoError(t, err, "a failure is not remembered")
}

func TestLoader_ExpectingAModuleChangesNoAnswer(t *testing.T) {
	shelf, tree := setup(t)
	path := add(t, shelf, pair(t)).Path
	files := plugin.Worktree(&git.Repo{Root: tree.Dir})
	lock, err := plugin.ReadLock(t.Context(), files)
	require.NoError(t, err)

	loader := newLoader(t, nil)
	loader.Expect(lock, "reader")
	_, err = loader.Module(t.Context(), plugin.Digest(pair(t).Wasm))
	require.NoError(t, err, "the cache has it, so no bytes are needed")
	tree.Write(path, "other bytes")
	_, err = loader.Verify(t.Context(), files, lock, abi.KindGate)
	require.ErrorIs(t, err, fault.DigestMismatch)

	uncached := plugin.NewLoader(t.TempDir(), func(context.Context, string) ([]byte, error) { return nil, fs.ErrClosed })
	defer uncached.Close()
	uncached.Expect(lock, "reader")
	_, err = uncached.Module(t.Context(), plugin.Digest(pair(t).Wasm))
	require.ErrorIs(t, err, fs.ErrClosed, "what the cache lacks is asked of the source")
}
