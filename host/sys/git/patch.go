package git

import (
	"context"
	"fmt"
	"io"
	"slices"
)

// Hunks opens a file's hunks, from the first "@@", with three lines of context. A
// binary file has none.
func (d *Diff) Hunks(ctx context.Context, file *FileDiff) io.ReadCloser {
	if file.Binary {
		return d.open(ctx)
	}
	return d.open(ctx, file.sections...)
}

func (d *Diff) open(ctx context.Context, sections ...section) io.ReadCloser {
	if !slices.ContainsFunc(sections, func(s section) bool { return s.whole != nil }) {
		parts := make([]io.Reader, len(sections))
		for i, s := range sections {
			parts[i] = d.spool.open(s.hunks)
		}
		return io.NopCloser(io.MultiReader(parts...))
	}
	out, in := io.Pipe()
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		var err error
		for _, s := range sections {
			for i := 0; i < len(s.whole) && err == nil; i++ {
				err = d.writeWhole(ctx, in, s.whole[i])
			}
		}
		in.CloseWithError(err)
	}()
	return readCloser{out, func() { _ = out.Close(); <-ended }}
}

// Format writes a file's diff in git's format, and returns the size of the hunks
// that it wrote. If they have more than room bytes, a line that says so takes their place.
func (d *Diff) Format(ctx context.Context, w io.Writer, file *FileDiff, room int) (written int, _ error) {
	for _, s := range file.sections {
		source := d.open(ctx, s)
		hunks, err := io.ReadAll(io.LimitReader(source, int64(room-written)+1))
		_ = source.Close() // it only reads
		if err != nil {
			return written, err
		}
		if written+len(hunks) > room {
			hunks = fmt.Appendf(nil, "Too large to show: %d lines added and %d removed\n", file.Additions, file.Deletions)
		} else {
			written += len(hunks)
		}
		if _, err := w.Write(slices.Concat(s.header, hunks)); err != nil {
			return written, err
		}
	}
	return written, ctx.Err()
}
