package change_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/host/policy/change"
	"github.com/sluice/sluice/host/sys/fault"
)

func TestUnready(t *testing.T) {
	t.Parallel()
	w := newTree(t, files{"f": text("0", "0")})
	a := w.do("a", files{"f": text("a", "0"), "other": "o"})
	b := w.do("b", files{"f": text("a", "b")}, a)
	unready := func() []string {
		paths, err := change.Unready(t.Context(), w.repo, "main", b.Base, b.Head)
		require.NoError(t, err)
		return paths
	}
	assert.Equal(t, []string{"f"}, unready())
	w.Git("reset", "--quiet", a.Head)
	assert.Empty(t, unready())
}

func TestBundle(t *testing.T) {
	t.Parallel()
	w := newTree(t, files{"f": "0"})
	file := filepath.Join(t.TempDir(), "changes.bundle")
	require.NoError(t, change.Bundle(t.Context(), w.repo, file))
	require.NoError(t, change.Unbundle(t.Context(), w.repo, file))

	task := w.do("t", files{"f": "1"})
	require.NoError(t, change.Bundle(t.Context(), w.repo, file))
	for _, restored := range []tree{newTree(t, nil), w.clone(), w} {
		require.NoError(t, change.Unbundle(t.Context(), restored.repo, file))
		assert.Equal(t, task.Head, restored.Git("for-each-ref", "--format=%(objectname)", "refs/sluice/"))
		assert.Equal(t, files{"f": "0"}, restored.contents(task.Base))
	}

	info, err := os.Stat(file)
	require.NoError(t, err)
	require.NoError(t, os.Truncate(file, info.Size()-30))
	damaged := newTree(t, nil)
	require.ErrorIs(t, change.Unbundle(t.Context(), damaged.repo, file), fault.Invalid)
	assert.Empty(t, damaged.Git("for-each-ref"))
}

func TestBundle_ShallowClone(t *testing.T) {
	t.Parallel()
	full := newTree(t, files{"f": "0"})
	full.Commit("second")
	shallow := full.clone("--depth=1")
	task := shallow.do("t", files{"f": "1"})
	file := filepath.Join(t.TempDir(), "changes.bundle")
	require.NoError(t, change.Bundle(t.Context(), shallow.repo, file))
	for _, restored := range []tree{full, full.clone("--depth=1")} {
		require.NoError(t, change.Unbundle(t.Context(), restored.repo, file))
		restored.Git("fsck")
		assert.Equal(t, files{"f": "1"}, restored.contents(task.Head))
	}
	empty := newTree(t, nil)
	require.ErrorIs(t, change.Unbundle(t.Context(), empty.repo, file), fault.Invalid)
	assert.Empty(t, empty.Git("for-each-ref"))
}
