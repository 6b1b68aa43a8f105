package hostapi

import (
	"bufio"
	"context"
	"errors"
	"io"
	"strings"

	"github.com/sluice/sluice/runtime"
	"github.com/sluice/sluice/sdk/abi"
)

// Source is content of any size.
type Source struct {
	// Name tells it from every other source of the call.
	Name string
	// Open starts to read it. The reader tells seen of the bytes that it goes through.
	Open func(seen io.Writer) (io.ReadCloser, error)
}

// Cursor reads sources for one call. It keeps open the one that it split last, so
// that reading on costs no more than the piece. It must be closed.
type Cursor struct {
	name   string
	offset int64
	source io.ReadCloser
	rest   *bufio.Reader
}

// Read returns a source from an offset on. With split, it stops at the size of a batch
// and says that there is more. Without, it refuses a source that is too large.
func (c *Cursor) Read(ctx context.Context, path string, source Source, offset int64, split bool) (*abi.Content, error) {
	if offset < 0 {
		return nil, runtime.Refuse(abi.CodeInvalid, `"offset" is %d`, offset)
	}
	if err := c.seek(ctx, source, offset); err != nil {
		return nil, err
	}
	limit := int64(maxFileBytes)
	if split {
		limit = batchBytes
	}
	var piece strings.Builder
	n, err := copyN(&piece, c.rest, limit)
	c.offset += n
	if err == nil {
		_, err = c.rest.Peek(1)
	}
	more := err == nil
	if !more {
		if c.Close(); !errors.Is(err, io.EOF) {
			return nil, err
		}
	} else if !split {
		return nil, runtime.Refuse(abi.CodeTooLarge, "%q is past the limit of %d MiB", path, maxFileBytes>>20)
	}
	return &abi.Content{Path: path, Size: piece.Len(), Text: piece.String(), More: more}, nil
}

// copyN is [io.CopyN] with no buffer of its own, which for a small file would be most of the cost.
func copyN(w io.Writer, r *bufio.Reader, limit int64) (n int64, err error) {
	for n < limit && err == nil {
		var part []byte
		part, err = r.Peek(int(min(limit-n, int64(r.Size()))))
		_, _ = w.Write(part)        // both writers take anything
		_, _ = r.Discard(len(part)) // it is in the buffer
		n += int64(len(part))
	}
	return n, err
}

func (c *Cursor) seek(ctx context.Context, source Source, offset int64) (err error) {
	if c.source != nil && c.name == source.Name && c.offset == offset {
		return nil
	}
	c.Close()
	if c.source, err = source.Open(&progress{ctx: ctx, name: source.Name}); err != nil {
		return err
	}
	if c.rest == nil {
		c.rest = bufio.NewReaderSize(nil, 64<<10)
	}
	c.rest.Reset(c.source)
	c.name = source.Name
	if c.offset, err = copyN(io.Discard, c.rest, offset); errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// Close ends what the cursor has open.
func (c *Cursor) Close() {
	if c.source != nil {
		_ = c.source.Close() // it only reads
		c.source = nil
	}
}

// progress earns a call time for the bytes that are read for it, and stops the
// reading when the call ends.
type progress struct {
	ctx   context.Context //nolint:containedctx // it lives as long as the call
	name  string
	bytes int64
}

func (p *progress) Write(seen []byte) (int, error) {
	p.bytes += int64(len(seen))
	runtime.Served(p.ctx, p.name, p.bytes)
	return len(seen), p.ctx.Err()
}
