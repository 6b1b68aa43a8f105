package frozen

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// witness counts failures in place of the test.
type witness struct {
	testing.TB
	failures int
}

func (w *witness) Errorf(string, ...any) { w.failures++ }

func TestRequire(t *testing.T) {
	file := filepath.Join(t.TempDir(), "list.txt")
	require.NoError(t, os.WriteFile(file, []byte("a\r\nb\r\n"), 0o600))
	failures := func(present ...string) int {
		w := &witness{TB: t}
		Require(w, file, present)
		return w.failures
	}
	assert.Zero(t, failures("b", "a", "a"))
	assert.Equal(t, 1, failures("a", "b", "c"))

	*grow = true
	defer func() { *grow = false }()
	assert.Equal(t, 1, failures("a", "c"), "b is still promised")
	text, err := os.ReadFile(file)
	require.NoError(t, err)
	assert.Equal(t, "a\nb\nc\n", string(text))
}
