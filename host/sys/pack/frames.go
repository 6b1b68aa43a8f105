package pack

import (
	"encoding/binary"
	"hash/crc32"
	"io"
	"runtime"
	"slices"
	"sync"

	"github.com/klauspost/compress/zstd"
	"golang.org/x/sync/errgroup"
)

const (
	frameBytes = 8 << 20
	// baseWindow reaches from the end of a frame to the start of its base.
	baseWindow = 64 << 20
	// maxWorkers is where the fresh pages of one more buffer cost what it saves.
	maxWorkers = 4
)

// Split compresses content as frames that can be unpacked side by side. What it
// shares with a base, which may be nil, is left out.
func Split(content []byte, base *Frames) ([]byte, error) {
	window, options := frameBytes, []zstd.EOption{}
	if base != nil {
		id, shared, err := base.dictionary()
		if err != nil {
			return nil, err
		}
		window, options = baseWindow, append(options, zstd.WithEncoderDictRaw(id, shared))
	}
	encoder, err := newEncoder(window, options...)
	if err != nil {
		return nil, err
	}
	packed := binary.BigEndian.AppendUint32(nil, uint32(len(content)))
	for part := range slices.Chunk(content, frameBytes) {
		packed = appendField(packed, encoder.EncodeAll(part, nil))
	}
	return packed, nil
}

// Frames is what [Split] made.
type Frames struct {
	packed io.ReaderAt
	size   int
	base   *Frames
}

// Open reads only how large the content is. It takes the base that [Split] was given.
func Open(packed io.ReaderAt, base *Frames) (*Frames, error) {
	var size [4]byte
	if _, err := packed.ReadAt(size[:], 0); err != nil {
		return nil, err
	}
	return &Frames{packed, int(binary.BigEndian.Uint32(size[:])), base}, nil
}

// Unpack writes the content, from several goroutines at once.
func (f *Frames) Unpack(to io.WriterAt) error {
	return f.each(func(decoder *zstd.Decoder, frame []byte, offset int, buffer *[]byte) (err error) {
		if *buffer, err = decoder.DecodeAll(frame, (*buffer)[:0]); err == nil {
			_, err = to.WriteAt(*buffer, int64(offset))
		}
		return err
	})
}

// Bytes returns the content.
func (f *Frames) Bytes() ([]byte, error) {
	content := make([]byte, f.size)
	return content, f.each(func(decoder *zstd.Decoder, frame []byte, offset int, _ *[]byte) error {
		part, err := decoder.DecodeAll(frame, content[offset:offset:min(offset+frameBytes, f.size)])
		copy(content[offset:], part) // which is free, unless the decoder took another buffer
		return err
	})
}

// dictionary names the content by its checksum, so that frames refuse another base than their own.
func (f *Frames) dictionary() (id uint32, content []byte, err error) {
	content, err = f.Bytes()
	return crc32.ChecksumIEEE(content) | 1, content, err // 0 would mean none
}

// each shares the frames out among workers, each of which has a buffer.
func (f *Frames) each(unpack func(decoder *zstd.Decoder, frame []byte, offset int, buffer *[]byte) error) error {
	workers := min(runtime.GOMAXPROCS(0), maxWorkers)
	options := []zstd.DOption{zstd.WithDecoderConcurrency(workers)}
	if f.base != nil {
		id, shared, err := f.base.dictionary()
		if err != nil {
			return err
		}
		options = append(options, zstd.WithDecoderDictRaw(id, shared))
	}
	decoder, err := zstd.NewReader(nil, options...)
	if err != nil {
		return err
	}
	defer decoder.Close()

	var mu sync.Mutex
	frames, taken := io.NewSectionReader(f.packed, 4, 1<<32), 0
	// next returns no frame after the last.
	next := func(buffer []byte) (frame []byte, offset int, err error) {
		mu.Lock()
		defer mu.Unlock()
		if offset, taken = taken, taken+frameBytes; offset < f.size {
			frame, err = readField(frames, buffer)
		}
		return frame, offset, err
	}
	var group errgroup.Group
	for range workers {
		group.Go(func() (err error) {
			var frame, buffer []byte
			for offset := 0; ; {
				if frame, offset, err = next(frame); err != nil || frame == nil {
					return err
				}
				if err := unpack(decoder, frame, offset, &buffer); err != nil {
					return err
				}
			}
		})
	}
	return group.Wait()
}
