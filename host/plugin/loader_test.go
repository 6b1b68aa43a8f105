package plugin_test

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/host/plugin"
	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/internal/wasmtest"
	"github.com/sluice/sluice/runtime"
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

func TestTrial_StopsAtItsLimits(t *testing.T) {
	wasm := pair(t).Wasm
	enough := runtime.CompileLimitsFor(len(wasm))
	for want, limits := range map[string]runtime.CompileLimits{
		"the module took more than 50ms of processor time to compile": {Time: 50 * time.Millisecond, Memory: enough.Memory},
		"the module took more than 24 MiB of memory to compile":       {Time: enough.Time, Memory: 24 << 20},
	} {
		err := plugin.Trial(t.Context(), wasm, limits)
		require.ErrorAs(t, err, new(*runtime.Error))
		require.ErrorContains(t, err, want)
	}
}
