package git

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice/sluice/host/sys/fault"
)

// MaxDiffBytes is the size of the largest diff that is read. Files that are
// added or deleted whole do not count if they are past [MaxBlobBytes].
const MaxDiffBytes = 1 << 30

// MaxDiffFiles is the most files that a change can have.
const MaxDiffFiles = 100_000

// CheckFileCount refuses a change that has at least so many files, if that is too many.
func CheckFileCount(files int) error {
	if files > MaxDiffFiles {
		return fault.TooLarge.New("the change has at least %d files, and the limit is %d", files, MaxDiffFiles).
			WithHint("Split the change, or add generated files to .gitignore.")
	}
	return nil
}

// Diff is the difference between two commits. It is safe for concurrent use, and
// must be closed.
type Diff struct {
	Files []FileDiff
	// Blobs reads the repository's files until the diff is closed.
	Blobs *Blobs

	spool spool
}

// FileDiff is the difference in one file.
type FileDiff struct {
	Edit
	// OldPath is set only for a rename.
	OldPath              string
	Additions, Deletions int
	Binary               bool
	// Decoded is true if the patch shows a side that is UTF-16, as UTF-8.
	Decoded bool

	// There are two sections if the file's type changed: a removal, then an addition.
	sections []section
}

// section is a diff in git's format.
type section struct {
	header []byte
	// The hunks are those in the spool, and then one for each whole text.
	hunks extent
	whole []wholeText
	// These count the lines in the spool.
	additions, deletions int
}

// Diff compares the ends of a span, given as full ids, and finds renames. The
// result depends on their names and content alone, and on no attribute, setting
// or variable. It fails with [fault.TooLarge] past [MaxDiffBytes], and at once if no renames could
// bring it within [MaxDiffFiles].
func (r *Repo) Diff(ctx context.Context, span Span) (*Diff, error) {
	diff, err := r.isolatedDiff(ctx, span)
	if _, ok := errors.AsType[*exitError](err); !ok || span.From == "" {
		return diff, err
	}
	// A partial clone fetches content as it is needed, which takes its settings.
	if _, err := run(r.reading(ctx, "diff-tree", "-r", "--shortstat", "--end-of-options", span.From, span.To, "--")); err != nil {
		return nil, err
	}
	return r.isolatedDiff(ctx, span)
}

func (r *Repo) isolatedDiff(ctx context.Context, span Span) (*Diff, error) {
	format, emptyTree := "sha1", "4b825dc642cb6eb9a060e54bf8d69288fbee4904"
	if len(span.To) == sha256Length {
		format, emptyTree = "sha256", "6ef19b41225c5369f1c104d45d8d85efa9b057b53b14b4b9b939dd74decc5321"
	}
	if span.From == "" {
		span.From = emptyTree
	}
	x, err := r.isolate(format)
	if err != nil {
		return nil, err
	}
	defer x.remove()
	diff := &Diff{Blobs: r.Blobs(), spool: spool{limit: MaxDiffBytes}}
	if err := diff.fill(ctx, x, span); err != nil {
		diff.Close()
		return nil, err
	}
	return diff, nil
}

func (d *Diff) fill(ctx context.Context, x *isolated, span Span) error {
	edits, large, err := x.survey(ctx, span)
	if err == nil {
		err = x.hide(ctx, large)
	}
	if err != nil || len(edits) == 0 {
		return err
	}
	args, numstat := []string{"diff-tree", "-r", "-z", "--raw", "--patch", "--find-renames", "--full-index", "--ignore-submodules=none"}, needNumstat(edits)
	if numstat {
		args = append(args, "--numstat")
	}
	cmd := x.command(ctx, append(args, "--end-of-options", span.From, span.To, "--")...)
	if err := consume(cmd, func(out *bufio.Reader) error { return d.parse(out, numstat) }); err != nil {
		return err
	}
	for i := range d.Files {
		if file := &d.Files[i]; file.Binary {
			if err := d.uncover(ctx, x, file); err != nil {
				return err
			}
		}
	}
	d.Blobs.Close() // until someone reads
	return d.spool.flush()
}

// needNumstat reports whether git must count the lines, for which it compares every file twice. A patch
// tells as much, except of a file that changes its type, or keeps its content and may yet be binary.
func needNumstat(edits []Edit) bool {
	before := map[string]bool{}
	for _, edit := range edits {
		before[edit.Old.ID] = edit.Old.Exists()
	}
	return slices.ContainsFunc(edits, func(edit Edit) bool {
		return before[edit.New.ID] || edit.Old.Exists() && edit.New.Exists() && edit.Old.Mode != edit.New.Mode
	})
}

// Close ends the diff's git process, and frees its patches.
func (d *Diff) Close() {
	d.Blobs.Close()
	d.spool.close()
}

// consume runs a command while read takes what it prints. If the command fails
// before read has, that is the error.
func consume(cmd *exec.Cmd, read func(*bufio.Reader) error) error {
	out := stream(cmd)
	defer out.Close()
	return read(bufio.NewReaderSize(out, 64<<10))
}

// stream runs a command for its output, which ends with the command's error if
// it has one. Closing the result ends the command, as a broken pipe does.
func stream(cmd *exec.Cmd) io.ReadCloser {
	out, in := io.Pipe()
	cmd.Stdout, cmd.WaitDelay = in, 0 // the reader may take any time over the last of it
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		_, err := run(cmd)
		in.CloseWithError(err)
	}()
	return readCloser{out, func() { _ = out.Close(); <-ended }}
}

type readCloser struct {
	io.Reader
	close func()
}

func (r readCloser) Close() error {
	r.close()
	return nil
}

// parse reads raw records, numstat records if there are any, an empty record and a patch.
// The lists name the same files in the same order.
func (d *Diff) parse(out *bufio.Reader, numstat bool) error {
	var err error
	next := func() (record string) {
		if err == nil {
			record, err = out.ReadString(0)
		}
		return strings.TrimSuffix(record, "\x00")
	}
	for startsWith(out, ":") {
		record := next()
		if err != nil {
			return err
		}
		edit, status := parseRaw(record)
		file := FileDiff{Edit: edit, sections: make([]section, 1)}
		switch status {
		case 'R':
			file.OldPath = next()
		case 'T':
			file.sections = make([]section, 2)
		}
		file.Path = next()
		d.Files = append(d.Files, file)
	}
	for i := 0; numstat && i < len(d.Files); i++ {
		file := &d.Files[i]
		path := file.count(next())
		if file.OldPath != "" {
			_, path = next(), next()
		}
		if path != file.Path && err == nil {
			err = fmt.Errorf("git counted the lines of %q in place of %q", path, file.Path)
		}
	}
	if len(d.Files) > 0 {
		next()
	}
	for i := range d.Files {
		file := &d.Files[i]
		for j := 0; j < len(file.sections) && err == nil; j++ {
			file.sections[j], err = d.readSection(out)
		}
		if only := file.sections[0]; !numstat {
			file.Additions, file.Deletions, file.Binary = only.additions, only.deletions, bytes.Contains(only.header, []byte(binaryNote))
		}
	}
	if err != nil {
		return err
	}
	return requireEnd(out)
}

// count reads a numstat record, and returns its path.
func (f *FileDiff) count(record string) (path string) {
	additions, rest, _ := strings.Cut(record, "\t")
	deletions, path, _ := strings.Cut(rest, "\t")
	f.Binary = additions == "-"
	f.Additions, _ = strconv.Atoi(additions)
	f.Deletions, _ = strconv.Atoi(deletions)
	return path
}

// Every line of content has a prefix, and git quotes a name with a line break, so neither can pass for these.
const (
	sectionStart = "diff --git "
	binaryNote   = "\nBinary files "
)

func (d *Diff) readSection(out *bufio.Reader) (s section, err error) {
	for s.header == nil || !startsWith(out, "@@ ") && !endsSection(out) {
		line, err := out.ReadBytes('\n')
		if err != nil {
			return s, fmt.Errorf("git printed fewer diffs than files: %w", err)
		}
		s.header = append(s.header, line...)
	}
	if !bytes.HasPrefix(s.header, []byte(sectionStart)) {
		return s, errors.New("git printed a diff with no header")
	}
	s.hunks.start = d.spool.size
	for midLine := false; midLine || !endsSection(out); {
		switch {
		case midLine:
		case startsWith(out, "+"):
			s.additions++
		case startsWith(out, "-"):
			s.deletions++
		}
		part, err := out.ReadSlice('\n')
		if midLine = errors.Is(err, bufio.ErrBufferFull); err != nil && !midLine {
			return s, err
		}
		if _, err := d.spool.Write(part); err != nil {
			return s, err
		}
	}
	s.hunks.end = d.spool.size
	return s, nil
}

func startsWith(out *bufio.Reader, prefix string) bool {
	start, _ := out.Peek(len(prefix)) // the next read meets the error again
	return string(start) == prefix
}

func endsSection(out *bufio.Reader) bool {
	start, _ := out.Peek(len(sectionStart)) // as above
	return len(start) == 0 || string(start) == sectionStart
}

func requireEnd(out *bufio.Reader) error {
	switch _, err := out.ReadByte(); {
	case err == nil:
		return errors.New("git printed more diffs than files")
	case !errors.Is(err, io.EOF):
		return err
	}
	return nil
}
