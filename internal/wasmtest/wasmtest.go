// Package wasmtest builds real Wasm modules for tests.
//
// It is not a public API; only sdk/... is.
package wasmtest

import (
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice"
)

var (
	mu    sync.Mutex
	built = make(map[string][]byte)

	// Read before any test can move HOME.
	userCache, errUserCache = os.UserCacheDir()
)

// Build returns the module that the Go main package in dir compiles to. Each
// folder is built once in a process; callers must not change the bytes.
func Build(tb testing.TB, dir string) []byte {
	tb.Helper()
	dir, err := filepath.Abs(dir)
	require.NoError(tb, err)

	mu.Lock()
	defer mu.Unlock()
	if wasm, ok := built[dir]; ok {
		return wasm
	}
	// Listing the folder tells go test that its cached result depends on it.
	_, err = os.ReadDir(dir)
	require.NoError(tb, err)

	out := filepath.Join(tb.TempDir(), "plugin.wasm")
	require.NoError(tb, sluice.BuildPlugin(tb.Context(), dir, out))
	wasm, err := os.ReadFile(out)
	require.NoError(tb, err)
	built[dir] = wasm
	return wasm
}

// CacheDir returns a cache folder that all test processes share and that
// outlives them, so that each module is compiled once. It is safe to delete.
func CacheDir(tb testing.TB) string {
	tb.Helper()
	require.NoError(tb, errUserCache)
	dir := filepath.Join(userCache, "sluice", "test")
	require.NoError(tb, os.MkdirAll(dir, 0o700))
	return dir
}
