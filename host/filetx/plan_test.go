package filetx

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestMoveAndWrite(t *testing.T) {
	j := Journal{Dir: filepath.Join(t.TempDir(), "j"), Root: t.TempDir()}
	_, err := j.Update(t.Context(), func(p *Plan) error { return p.Write("a/b/c", []byte("x"), 0o666) })
	require.NoError(t, err)
	_, err = j.Update(t.Context(), func(p *Plan) error { return p.Move("a/b", "d/e") })
	require.NoError(t, err)
	got, err := os.ReadFile(filepath.Join(j.Root, "d/e/c"))
	require.NoError(t, err)
	require.Equal(t, "x", string(got))
	require.NoDirExists(t, j.Dir)
}
