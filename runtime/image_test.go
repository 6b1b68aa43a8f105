package runtime_test

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	goruntime "runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/runtime"
)

type packed []byte

func (p packed) Bytes() ([]byte, error) { return p, nil }

func (p packed) Unpack(to io.WriterAt) error {
	_, err := to.WriteAt(p, 0)
	return err
}

func imageOf(t *testing.T, wasm []byte) (digest string, _ packed) {
	t.Helper()
	module, image, err := runtime.Image(t.Context(), wasm)
	require.NoError(t, err)
	require.NoError(t, module.Close(t.Context()))
	return fmt.Sprintf("%x", sha256.Sum256(wasm)), image
}

func TestRuntime_Adopt(t *testing.T) {
	digest, image := imageOf(t, tiny{call: say("1")}.assemble())
	answers := func(t *testing.T, module *runtime.Module) {
		t.Helper()
		require.NotNil(t, module)
		requireAnswers(t, module)
		require.NoError(t, module.Close(t.Context()))
	}

	t.Run("fills the cache", func(t *testing.T) {
		rt := runtime.New(t.TempDir())
		answers(t, rt.Adopt(t.Context(), digest, image))
		answers(t, rt.Compiled(t.Context(), digest))
	})

	t.Run("needs no cache", func(t *testing.T) {
		answers(t, runtime.New("").Adopt(t.Context(), digest, image))
		answers(t, runtime.New(os.DevNull).Adopt(t.Context(), digest, image))
	})

	t.Run("refuses another module's image, though the outlines are equal", func(t *testing.T) {
		_, other := imageOf(t, tiny{call: say("2")}.assemble())
		assert.Nil(t, runtime.New(t.TempDir()).Adopt(t.Context(), digest, other))
	})

	// The key is what has the processor's features. Either way, wazero would compile the outline if it could.
	for name, offset := range map[string]int{"for another processor": -5, "from another wazero": len("WAZEVO") + 1} {
		t.Run("refuses an image "+name, func(t *testing.T) {
			foreign, dir := packed(bytes.Clone(image)), t.TempDir()
			head := foreign[8:][:binary.BigEndian.Uint32(foreign)]
			head[bytes.LastIndex(head, []byte("WAZEVO"))+offset]++
			binary.BigEndian.PutUint32(foreign[4:], crc32.ChecksumIEEE(head))
			assert.Nil(t, runtime.New(dir).Adopt(t.Context(), digest, foreign))
			assert.NoFileExists(t, filepath.Join(dir, runtime.CompiledDir, runtime.ImageName(digest)))
		})
	}
}

func TestLoad_MapsTheCode(t *testing.T) {
	if goruntime.GOOS != "linux" {
		t.Skip("only Linux maps it")
	}
	dir := t.TempDir()
	module := load(t, dir, tiny{call: say("1")}.assemble())
	mappings, err := os.ReadFile("/proc/self/maps")
	require.NoError(t, err)
	assert.Regexp(t, `r-xp .*/`+filepath.Base(filepath.Dir(dir))+`/`, string(mappings))

	require.NoError(t, os.RemoveAll(dir))
	requireAnswers(t, module)
}
