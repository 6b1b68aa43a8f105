package git

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice/sluice/host/fault"
)

// MaxDiffBytes is the size of the largest diff that is read.
const MaxDiffBytes = 128 << 20

// FileDiff is the difference in one file.
type FileDiff struct {
	Edit
	// OldPath is set only for a rename.
	OldPath              string
	Additions, Deletions int
	Binary               bool
	// Sections are the file's diff in git's format, each with its header. There
	// are two if its type changed: a removal, then an addition.
	Sections [][]byte
}

// Diff compares the ends of a span, given as full ids, and finds renames. The
// result depends on their content alone, and on no attribute, setting or
// variable. It fails with [fault.TooLarge] past [MaxDiffBytes].
func (r *Repo) Diff(ctx context.Context, span Span) ([]FileDiff, error) {
	diffs, err := r.isolatedDiff(ctx, span)
	if _, ok := errors.AsType[*exitError](err); !ok || span.From == "" {
		return diffs, err
	}
	// A partial clone fetches content as it is needed, which takes its settings.
	if _, err := r.output(ctx, "diff-tree", "-r", "--shortstat", "--end-of-options", span.From, span.To, "--"); err != nil {
		return nil, err
	}
	return r.isolatedDiff(ctx, span)
}

// isolatedDiff runs git in an empty bare repository that borrows our objects.
// No option turns off info/attributes, or the hunk headers of a diff driver.
func (r *Repo) isolatedDiff(ctx context.Context, span Span) ([]FileDiff, error) {
	format, emptyTree := "sha1", "4b825dc642cb6eb9a060e54bf8d69288fbee4904"
	if len(span.To) == sha256Length {
		format, emptyTree = "sha256", "6ef19b41225c5369f1c104d45d8d85efa9b057b53b14b4b9b939dd74decc5321"
	}
	if span.From == "" {
		span.From = emptyTree
	}
	dir, err := os.MkdirTemp("", "sluice-diff-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	config := "[core]\nrepositoryFormatVersion = 1\nbare = true\nquotePath = false\n[extensions]\nobjectFormat = " + format + "\n"
	if err := errors.Join(
		os.Mkdir(filepath.Join(dir, "refs"), 0o700),
		os.WriteFile(filepath.Join(dir, "HEAD"), []byte("ref: refs/heads/none\n"), 0o600),
		os.WriteFile(filepath.Join(dir, "config"), []byte(config), 0o600),
	); err != nil {
		return nil, err
	}

	cmd := r.command(ctx, "-c", "core.attributesFile="+os.DevNull, "diff-tree", "-r", "-z", "--raw", "--numstat", "--patch",
		"--find-renames", "--full-index", "--ignore-submodules=none", "--end-of-options", span.From, span.To, "--")
	cmd.Dir = dir
	cmd.Env = append(slices.DeleteFunc(cmd.Env, func(entry string) bool { return strings.HasPrefix(entry, "GIT_") }),
		"GIT_DIR="+dir, "GIT_OBJECT_DIRECTORY="+filepath.Join(r.CommonDir, "objects"),
		"GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1", "GIT_ATTR_NOSYSTEM=1")
	var out diffBuffer
	cmd.Stdout = &out
	_, err = run(cmd)
	if out.size > MaxDiffBytes {
		return nil, fault.TooLarge.New("the change's diff has more than %d MiB", MaxDiffBytes>>20).
			WithHint("Split the change, or add generated files to .gitignore.")
	}
	if err != nil {
		return nil, err
	}
	return parseDiff(bytes.Join(out.chunks, nil))
}

// diffBuffer collects up to MaxDiffBytes. Unlike a buffer that doubles, it
// leaves no garbage as it grows.
type diffBuffer struct {
	chunks [][]byte
	size   int
}

func (b *diffBuffer) Write(p []byte) (int, error) {
	if b.size += len(p); b.size > MaxDiffBytes {
		return 0, io.ErrShortWrite
	}
	b.chunks = append(b.chunks, bytes.Clone(p))
	return len(p), nil
}

// parseDiff reads raw records, numstat records, an empty record and a patch.
// The three lists name the same files in the same order.
func parseDiff(out []byte) ([]FileDiff, error) {
	next := func() string {
		var record []byte
		record, out, _ = bytes.Cut(out, []byte{0})
		return string(record)
	}
	var diffs []FileDiff
	for bytes.HasPrefix(out, []byte(":")) {
		edit, status := parseRaw(next())
		diff := FileDiff{Edit: edit, Sections: make([][]byte, 1)}
		switch status {
		case 'R':
			diff.OldPath = next()
		case 'T':
			diff.Sections = make([][]byte, 2)
		}
		diff.Path = next()
		diffs = append(diffs, diff)
	}
	for i := range diffs {
		diff := &diffs[i]
		additions, rest, _ := strings.Cut(next(), "\t")
		deletions, path, _ := strings.Cut(rest, "\t")
		if diff.OldPath != "" {
			_, path = next(), next()
		}
		if path != diff.Path {
			return nil, fmt.Errorf("git counted the lines of %q in place of %q", path, diff.Path)
		}
		diff.Binary = additions == "-"
		diff.Additions, _ = strconv.Atoi(additions)
		diff.Deletions, _ = strconv.Atoi(deletions)
	}
	next()
	// Every line of content has a prefix, so none can pass for a header.
	const header = "diff --git "
	for _, diff := range diffs {
		for i := range diff.Sections {
			if !bytes.HasPrefix(out, []byte(header)) {
				return nil, fmt.Errorf("git printed no diff for %q", diff.Path)
			}
			end := bytes.Index(out, []byte("\n"+header)) + 1
			if end == 0 {
				end = len(out)
			}
			diff.Sections[i], out = out[:end:end], out[end:]
		}
	}
	if len(out) > 0 {
		return nil, errors.New("git printed more diffs than files")
	}
	return diffs, nil
}
