// Package pack compresses what the binary embeds, in two forms: [Frames] for one large file
// that must unpack fast, and a solid archive for Wasm modules, which share most of their bytes.
// Equal input gives equal output. What it unpacks is trusted, so it states no limits.
//
// It is not a public API; only sdk/... is.
package pack

import (
	"encoding/binary"
	"fmt"
	"io"
	"io/fs"

	"github.com/klauspost/compress/zstd"
)

// solidWindow is how far back an archive looks for a match, which is over several files.
const solidWindow = 32 << 20

// File is a member of an archive.
type File struct {
	Name    string
	Content []byte
}

// Solid returns an archive of files. The earlier a file is, the sooner [Extract] has it.
func Solid(files []File) ([]byte, error) {
	var plain []byte
	for _, f := range files {
		plain = appendField(appendField(plain, []byte(f.Name)), separate(f.Content))
	}
	encoder, err := newEncoder(solidWindow)
	if err != nil {
		return nil, err
	}
	return encoder.EncodeAll(plain, nil), nil
}

// Extract returns one file of a solid archive.
func Extract(archive io.Reader, name string) ([]byte, error) {
	plain, err := zstd.NewReader(archive, zstd.WithDecoderConcurrency(1), zstd.WithDecoderLowmem(false))
	if err != nil {
		return nil, err
	}
	defer plain.Close()
	var member, content []byte
	for {
		if member, err = readField(plain, member); err == io.EOF { //nolint:errorlint // Only this one is the end.
			return nil, fmt.Errorf("%s: %w", name, fs.ErrNotExist)
		} else if err != nil {
			return nil, err
		}
		if content, err = readField(plain, content); err != nil {
			return nil, err
		} else if string(member) == name {
			return rejoin(content)
		}
	}
}

func newEncoder(window int, options ...zstd.EOption) (*zstd.Encoder, error) {
	return zstd.NewWriter(nil, append(options, zstd.WithEncoderLevel(zstd.SpeedBestCompression), zstd.WithWindowSize(window),
		zstd.WithEncoderConcurrency(1), zstd.WithEncoderCRC(false), zstd.WithSingleSegment(false))...)
}

// A field is its length and its bytes.
func appendField(out, content []byte) []byte {
	return append(binary.BigEndian.AppendUint32(out, uint32(len(content))), content...)
}

// readField reuses the buffer, if that is large enough.
func readField(from io.Reader, buffer []byte) ([]byte, error) {
	var prefix [4]byte
	if _, err := io.ReadFull(from, prefix[:]); err != nil {
		return nil, err
	}
	length := int(binary.BigEndian.Uint32(prefix[:]))
	if length > cap(buffer) {
		buffer = make([]byte, length)
	}
	_, err := io.ReadFull(from, buffer[:length])
	return buffer[:length], err
}
