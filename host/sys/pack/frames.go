package pack

import (
	"encoding/binary"
	"io"
	"runtime"
	"slices"
	"sync"

	"github.com/klauspost/compress/zstd"
	"golang.org/x/sync/errgroup"
)

const (
	frameBytes = 4 << 20
	// maxWorkers is where the fresh pages of one more buffer cost what it saves.
	maxWorkers = 4
)

// Split compresses content as frames that can be unpacked side by side.
func Split(content []byte) ([]byte, error) {
	encoder, err := newEncoder(frameBytes)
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
}

// Open reads only how large the content is.
func Open(packed io.ReaderAt) (*Frames, error) {
	var size [4]byte
	if _, err := packed.ReadAt(size[:], 0); err != nil {
		return nil, err
	}
	return &Frames{packed, int(binary.BigEndian.Uint32(size[:]))}, nil
}

// Size is the length of the content.
func (f *Frames) Size() int { return f.size }

// Unpack writes the content, from several goroutines at once.
func (f *Frames) Unpack(to io.WriterAt) error {
	workers := min(runtime.GOMAXPROCS(0), maxWorkers)
	decoder, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(workers))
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
			var frame, part []byte
			for offset := 0; ; {
				if frame, offset, err = next(frame); err != nil || frame == nil {
					return err
				}
				if part, err = decoder.DecodeAll(frame, part[:0]); err != nil {
					return err
				}
				if _, err := to.WriteAt(part, int64(offset)); err != nil {
					return err
				}
			}
		})
	}
	return group.Wait()
}
