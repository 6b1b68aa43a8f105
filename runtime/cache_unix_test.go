//go:build unix

package runtime_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/runtime"
)

func TestLoad_CacheIsPrivate(t *testing.T) {
	dir, wasm := t.TempDir(), tiny{}.assemble()
	load(t, dir, wasm)
	cache := filepath.Join(dir, "compiled")
	info, err := os.Stat(cache)
	require.NoError(t, err)
	require.Equal(t, fs.FileMode(0o700), info.Mode().Perm())

	require.NoError(t, os.Chmod(cache, 0o777))
	_, err = runtime.New(dir).Load(t.Context(), wasm)
	require.ErrorContains(t, err, "other users can write")
}
