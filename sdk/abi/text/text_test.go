package text_test

import (
	"archive/tar"
	"bytes"
	"encoding/binary"
	"image"
	"image/gif"
	"image/jpeg"
	"image/png"
	"io"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
	"testing/fstest"
	"testing/iotest"
	"unicode/utf16"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/sdk/abi/text"
)

func wide(order binary.AppendByteOrder, content string) (encoded []byte) {
	for _, unit := range utf16.Encode([]rune("\ufeff" + content)) {
		encoded = order.AppendUint16(encoded, unit)
	}
	return encoded
}

func TestIs(t *testing.T) {
	picture := image.NewGray(image.Rect(0, 0, 64, 64))
	for name, write := range map[string]func(io.Writer) error{
		"a.png": func(w io.Writer) error { return png.Encode(w, picture) },
		"a.jpg": func(w io.Writer) error { return jpeg.Encode(w, picture, nil) },
		"a.gif": func(w io.Writer) error { return gif.Encode(w, picture, nil) },
		"a.tar": func(w io.Writer) error {
			return tar.NewWriter(w).AddFS(fstest.MapFS{"a.js": {Data: bytes.Repeat([]byte("code\n"), 9000)}})
		},
	} {
		var file bytes.Buffer
		require.NoError(t, write(&file))
		assert.False(t, text.Is(name, file.Bytes()), name)
		assert.True(t, text.Is("src/A.JS", file.Bytes()), "%s named as source", name)
	}
	for content, want := range map[string]bool{
		"":                                    true,
		"// a comment \x00\nrun()\n":          true,
		"#!/bin/sh\n\x00\x01\x02":             true,
		"n\x00o\x00 \x00mark\x00s at all\x00": true,
		string(wide(binary.BigEndian, "日本語\n")): true,
		"\xff\xfe\x00\xd8\x00\xd8\x01\x02":      false,
		strings.Repeat("\x00", 100):             false,
	} {
		assert.Equal(t, want, text.Is("tool", []byte(content)), "%q", content)
	}
	assert.False(t, text.Is("keys.yml", []byte("\x00GITCRYPT\x00noise")))
}

func TestDecode(t *testing.T) {
	content := strings.Repeat("é😀\r\n", 3000)
	for _, file := range [][]byte{[]byte(content), wide(binary.LittleEndian, content), wide(binary.BigEndian, content)} {
		got, err := io.ReadAll(text.Decode(iotest.OneByteReader(bytes.NewReader(file))))
		require.NoError(t, err)
		assert.Equal(t, content, string(got))
	}
	_, err := io.ReadAll(text.Decode(iotest.ErrReader(io.ErrClosedPipe)))
	require.ErrorIs(t, err, io.ErrClosedPipe)
}

func TestStrings_AgreesWithAPlainReading(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	run, nuls := regexp.MustCompile("([ -~\t]\x00?){16,}"), regexp.MustCompile("\x00+")
	parts := []string{"a", "bcdefgh", "ijklmnopqrstuvw", "\x00", "\x00\x00\x00", "\n", "\x01", "\x7f\x02\x03\x04\x05"}
	for range 3000 {
		var built strings.Builder
		for range random.IntN(40) {
			built.WriteString(parts[random.IntN(len(parts))])
		}
		file := built.String()
		var want []string
		for line := range strings.SplitSeq(nuls.ReplaceAllString(file, "\x00"), "\n") {
			want = append(want, strings.Join(run.FindAllString(line, -1), " "))
		}
		for _, source := range []io.Reader{strings.NewReader(file), iotest.OneByteReader(strings.NewReader(file))} {
			got, err := io.ReadAll(text.Strings(source))
			require.NoError(t, err)
			require.Equal(t, strings.Join(want, "\n"), strings.TrimSuffix(strings.ReplaceAll(string(got), " \n", "\n"), " "), "%q", file)
		}
	}
}
