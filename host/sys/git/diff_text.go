package git

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/sluice/sluice/sdk/abi/text"
)

// maxComparedBytes is the size of the largest text whose lines are compared, which
// takes git several times as much memory. A larger one counts as rewritten.
const maxComparedBytes = 128 << 20

// side is one version of a file that git calls binary.
type side struct {
	id           string
	size         int64
	text, isWide bool
}

// uncover gives a patch to a file that git calls binary, if [text.Is] disagrees: it
// may have a NUL byte, be large, or take the place of a binary file.
func (d *Diff) uncover(ctx context.Context, x *isolated, file *FileDiff) error {
	after, err := d.probe(ctx, file.Path, file.New)
	if err != nil || file.New.isBlob() && !after.text {
		return err
	}
	before, err := d.probe(ctx, cmp.Or(file.OldPath, file.Path), file.Old)
	if err != nil || !before.text && !after.text {
		return err
	}
	file.Binary, file.Decoded = false, before.isWide || after.isWide
	for i := range file.sections {
		file.sections[i] = section{header: textHeader(file.sections[i].header)}
	}
	removal, addition := &file.sections[0], &file.sections[len(file.sections)-1]
	if before.text && after.text && removal == addition {
		if before.id == after.id {
			return nil
		}
		if max(before.size, after.size) <= maxComparedBytes {
			return d.compare(ctx, x, file, before.id, after.id)
		}
	}
	if file.Deletions, err = d.addWhole(ctx, removal, '-', before); err != nil {
		return err
	}
	file.Additions, err = d.addWhole(ctx, addition, '+', after)
	return err
}

func (d *Diff) probe(ctx context.Context, path string, entry Entry) (side, error) {
	if !entry.isBlob() {
		return side{}, nil
	}
	blob, size, err := d.Blobs.Open(ctx, entry.ID)
	if err != nil {
		return side{}, err
	}
	defer blob.Close()
	start, err := io.ReadAll(io.LimitReader(blob, text.Probe))
	return side{entry.ID, size, text.Is(path, start), text.IsUTF16(start)}, err
}

// textHeader names the two sides as the header of a text's diff does.
func textHeader(header []byte) []byte {
	rest, names, found := bytes.Cut(header, []byte(binaryNote))
	if !found {
		return header
	}
	names = bytes.TrimSuffix(names, []byte(" differ\n"))
	for _, start := range []string{" and b/", ` and "b/`, " and /dev/null"} {
		if i := bytes.Index(names, []byte(start)); i >= 0 {
			return fmt.Appendf(nil, "%s\n--- %s\n+++ %s\n", rest, names[:i], names[i+len(" and "):])
		}
	}
	return header
}

// compare has git compare two blobs as text.
func (d *Diff) compare(ctx context.Context, x *isolated, file *FileDiff, before, after string) error {
	if err := errors.Join(d.save(ctx, before, x.path("before")), d.save(ctx, after, x.path("after"))); err != nil {
		return err
	}
	cmd := x.command(ctx, "diff", "--no-index", "--text", "--output=patch", "before", "after")
	_, err := run(cmd)
	if failure, ok := errors.AsType[*exitError](err); !ok || failure.status != 1 { // which says that they differ
		return err
	}
	patch, err := os.Open(x.path("patch"))
	if err != nil {
		return err
	}
	defer patch.Close()
	compared, err := d.readSection(bufio.NewReader(patch))
	file.sections[0].hunks, file.Additions, file.Deletions = compared.hunks, compared.additions, compared.deletions
	return err
}

func (d *Diff) save(ctx context.Context, id, path string) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	return errors.Join(d.copyText(ctx, file, id), file.Close())
}

func (d *Diff) copyText(ctx context.Context, w io.Writer, id string) error {
	blob, _, err := d.Blobs.Open(ctx, id)
	if err != nil {
		return err
	}
	defer blob.Close()
	_, err = io.Copy(w, text.Decode(blob))
	return err
}

// lineCounter counts the lines that are written to it.
type lineCounter struct {
	all     int
	midLine bool
}

func (c *lineCounter) Write(p []byte) (int, error) {
	for line := range bytes.Lines(p) {
		if !c.midLine {
			c.all++
		}
		c.midLine = line[len(line)-1] != '\n'
	}
	return len(p), nil
}

// wholeText is a hunk that adds or removes all of a blob. It is made as it is read.
type wholeText struct {
	mark  byte
	id    string
	lines int
}

func (d *Diff) addWhole(ctx context.Context, to *section, mark byte, of side) (lines int, err error) {
	if !of.text {
		return 0, nil
	}
	var counter lineCounter
	if err = d.copyText(ctx, &counter, of.id); counter.all > 0 {
		to.whole = append(to.whole, wholeText{mark, of.id, counter.all})
	}
	return counter.all, err
}

func (d *Diff) writeWhole(ctx context.Context, w io.Writer, whole wholeText) error {
	out := &marker{out: bufio.NewWriterSize(w, 64<<10), mark: whole.mark}
	if whole.mark == '+' {
		fmt.Fprintf(out.out, "@@ -0,0 +1,%d @@\n", whole.lines)
	} else {
		fmt.Fprintf(out.out, "@@ -1,%d +0,0 @@\n", whole.lines)
	}
	if err := d.copyText(ctx, out, whole.id); err != nil {
		return err
	}
	if out.midLine {
		fmt.Fprint(out.out, "\n\\ No newline at end of file\n")
	}
	return out.out.Flush()
}

// marker starts each line with a mark.
type marker struct {
	out     *bufio.Writer
	mark    byte
	midLine bool
}

func (m *marker) Write(p []byte) (int, error) {
	for line := range bytes.Lines(p) {
		if !m.midLine {
			_ = m.out.WriteByte(m.mark) // an error shows at the next write
		}
		if _, err := m.out.Write(line); err != nil {
			return 0, err
		}
		m.midLine = line[len(line)-1] != '\n'
	}
	return len(p), nil
}
