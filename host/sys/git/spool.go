package git

import (
	"bufio"
	"bytes"
	"io"
	"os"

	"github.com/sluice/sluice/host/sys/fault"
)

// maxSpoolMemory is how much of a diff is kept in memory.
const maxSpoolMemory = 16 << 20

// spool holds what is written to it, in a temporary file once that is much.
type spool struct {
	limit, size int64
	memory      bytes.Buffer
	file        *os.File
	pending     *bufio.Writer // to file
}

// extent is a part of a spool.
type extent struct{ start, end int64 }

func (s *spool) Write(p []byte) (int, error) {
	if s.size += int64(len(p)); s.size > s.limit {
		return 0, fault.TooLarge.New("the change's diff has more than %d MiB", s.limit>>20).
			WithHint("Split the change, or add generated files to .gitignore.")
	}
	if s.size <= maxSpoolMemory {
		return s.memory.Write(p)
	}
	if s.file == nil {
		var err error
		if s.file, err = os.CreateTemp("", "sluice-diff-"); err != nil {
			return 0, err
		}
		_ = os.Remove(s.file.Name()) // so that no kill leaves it behind; Windows waits for close
		s.pending = bufio.NewWriterSize(s.file, 1<<20)
		_, _ = s.memory.WriteTo(s.pending) // an error shows at the next write
		s.memory = bytes.Buffer{}
	}
	return s.pending.Write(p)
}

// flush must come between the last write and the first read.
func (s *spool) flush() error {
	if s.file == nil {
		return nil
	}
	return s.pending.Flush()
}

func (s *spool) open(part extent) io.Reader {
	if s.file == nil {
		return bytes.NewReader(s.memory.Bytes()[part.start:part.end])
	}
	return io.NewSectionReader(s.file, part.start, part.end-part.start)
}

func (s *spool) close() {
	if s.file != nil {
		_ = s.file.Close() // nothing is kept
		_ = os.Remove(s.file.Name())
	}
}
