package pack

import (
	"bytes"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func noise(size int) []byte {
	content := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(content)
	return content
}

func TestSolid_StoresSharedBytesOnce(t *testing.T) {
	shared := noise(10_000)
	files := []File{{"a", append([]byte("first"), shared...)}, {"empty", nil}, {"b", shared}}
	archive, err := Solid(files)
	require.NoError(t, err)
	assert.Less(t, len(archive), len(shared)*11/10)

	for _, f := range files {
		content, err := Extract(bytes.NewReader(archive), f.Name)
		require.NoError(t, err)
		assert.True(t, bytes.Equal(f.Content, content), f.Name)
	}
	_, err = Extract(bytes.NewReader(archive), "c")
	assert.ErrorIs(t, err, fs.ErrNotExist)
	_, err = Extract(bytes.NewReader(archive[:len(archive)/2]), "b")
	assert.Error(t, err)
}

func TestFrames(t *testing.T) {
	content := bytes.Repeat(noise(1001), 2*frameBytes/1000)
	packed, err := Split(content)
	require.NoError(t, err)
	file, err := os.Create(filepath.Join(t.TempDir(), "unpacked"))
	require.NoError(t, err)
	defer file.Close()

	frames, err := Open(bytes.NewReader(packed))
	require.NoError(t, err)
	assert.Equal(t, len(content), frames.Size())
	require.NoError(t, frames.Unpack(file))
	unpacked, err := os.ReadFile(file.Name())
	require.NoError(t, err)
	assert.True(t, bytes.Equal(content, unpacked))

	frames, err = Open(bytes.NewReader(packed[:len(packed)-1]))
	require.NoError(t, err)
	assert.Error(t, frames.Unpack(file))
}
