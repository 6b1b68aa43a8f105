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
	content := bytes.Repeat(noise(1001), frameBytes/1000)
	packed, err := Split(content, nil)
	require.NoError(t, err)
	file, err := os.Create(filepath.Join(t.TempDir(), "unpacked"))
	require.NoError(t, err)
	defer file.Close()

	frames, err := Open(bytes.NewReader(packed), nil)
	require.NoError(t, err)
	require.NoError(t, frames.Unpack(file))
	unpacked, err := os.ReadFile(file.Name())
	require.NoError(t, err)
	assert.True(t, bytes.Equal(content, unpacked))
	unpacked, err = frames.Bytes()
	require.NoError(t, err)
	assert.True(t, bytes.Equal(content, unpacked))

	frames, err = Open(bytes.NewReader(packed[:len(packed)-1]), nil)
	require.NoError(t, err)
	assert.Error(t, frames.Unpack(file))
}

func TestFrames_LeaveOutTheirBase(t *testing.T) {
	open := func(packed []byte, base *Frames) *Frames {
		frames, err := Open(bytes.NewReader(packed), base)
		require.NoError(t, err)
		return frames
	}
	split := func(content []byte, base *Frames) []byte {
		packed, err := Split(content, base)
		require.NoError(t, err)
		return packed
	}
	base, content := open(split(noise(10_000), nil), nil), append([]byte("own"), noise(9_000)...)
	packed := split(content, base)
	assert.Less(t, len(packed), 100)
	unpacked, err := open(packed, base).Bytes()
	require.NoError(t, err)
	assert.Equal(t, content, unpacked)

	_, err = open(packed, open(split(noise(10_001), nil), nil)).Bytes()
	assert.Error(t, err, "another base would give other bytes")
}

func FuzzRejoin(f *testing.F) {
	f.Add(noise(100_000))
	for _, cut := range []string{"\x10", "\x41\x80", "\x42\x80\x00\x42\xff\xff\xff\xff\x7f\x42\xff\xff\xff\xff\xff\x01", "\x10\x41\x42\x85\x10\x85"} {
		f.Add([]byte(cut))
	}
	f.Fuzz(func(t *testing.T, wasm []byte) {
		rejoined, err := rejoin(separate(wasm))
		require.NoError(t, err)
		require.True(t, bytes.Equal(wasm, rejoined))
	})
}
