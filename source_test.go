//go:build !prebuilt

package sluice_test

import (
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice"
)

func TestBuiltin_NeedsGoOnlyOnceAndNoNetwork(t *testing.T) {
	t.Setenv("GOPROXY", "off")
	t.Setenv("GOFLAGS", "-race") // the user's own flags must not apply
	cache := t.TempDir()
	var builds sync.WaitGroup
	for range 3 {
		builds.Go(func() {
			_, err := sluice.Builtin(t.Context(), cache, "gates")
			assert.NoError(t, err)
		})
	}
	builds.Wait()
	left, err := filepath.Glob(filepath.Join(cache, "builtin", "*"))
	require.NoError(t, err)
	assert.Len(t, left, 3, "the module, its digest and its lock")

	t.Setenv("PATH", t.TempDir())
	_, err = sluice.Builtin(t.Context(), cache, "gates")
	require.NoError(t, err)
	_, err = sluice.Builtin(t.Context(), t.TempDir(), "gates")
	require.ErrorIs(t, err, sluice.ErrNoGo)
}
