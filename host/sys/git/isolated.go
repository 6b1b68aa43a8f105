package git

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
)

// smallWindows keep git from mapping a whole pack to read through it once.
var smallWindows = []string{"-c", "core.packedGitWindowSize=16m", "-c", "core.packedGitLimit=64m"}

// reading prepares a command that streams large objects.
func (r *Repo) reading(ctx context.Context, args ...string) *exec.Cmd {
	return r.command(ctx, slices.Concat([]string{"-c", "core.bigFileThreshold=1m"}, smallWindows, args)...)
}

// isolated is an empty bare repository that borrows another's objects, and none of
// its settings. No option turns off info/attributes, or the hunk headers of a diff driver.
type isolated struct {
	repo *Repo
	dir  string
}

func (r *Repo) isolate(format string) (*isolated, error) {
	dir, err := os.MkdirTemp("", "sluice-diff-")
	if err != nil {
		return nil, err
	}
	x := &isolated{r, dir}
	config := "[core]\nrepositoryFormatVersion = 1\nbare = true\nquotePath = false\n[extensions]\nobjectFormat = " + format + "\n"
	if err := errors.Join(
		os.Mkdir(x.path("refs"), 0o700),
		os.Mkdir(x.path("stand-ins"), 0o700),
		os.WriteFile(x.path("HEAD"), []byte("ref: refs/heads/none\n"), 0o600),
		os.WriteFile(x.path("config"), []byte(config), 0o600),
	); err != nil {
		x.remove()
		return nil, err
	}
	return x, nil
}

func (x *isolated) path(name string) string { return filepath.Join(x.dir, name) }

func (x *isolated) remove() { _ = os.RemoveAll(x.dir) }

func (x *isolated) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := x.repo.command(ctx, slices.Concat([]string{"-c", "core.attributesFile=" + os.DevNull, "-c", "core.useReplaceRefs=true"}, smallWindows, args)...)
	cmd.Dir = x.dir
	cmd.Env = append(slices.DeleteFunc(cmd.Env, func(entry string) bool { return strings.HasPrefix(entry, "GIT_") }),
		"GIT_DIR="+x.dir, "GIT_OBJECT_DIRECTORY="+filepath.Join(x.repo.CommonDir, "objects"), "GIT_ALTERNATE_OBJECT_DIRECTORIES=stand-ins",
		"GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1", "GIT_ATTR_NOSYSTEM=1")
	return cmd
}

// hide replaces each of some blobs with a few binary bytes. Git loads a file whole even to say
// that it is binary.
func (x *isolated) hide(ctx context.Context, large []string) error {
	if len(large) == 0 {
		return nil
	}
	errs := []error{os.Mkdir(x.path("refs/replace"), 0o700)}
	for _, id := range large {
		errs = append(errs, os.WriteFile(x.path(id), []byte("\x00"+id), 0o600))
	}
	if err := errors.Join(errs...); err != nil {
		return err
	}
	cmd := x.command(ctx, "hash-object", "-w", "--no-filters", "--stdin-paths")
	cmd.Env = append(cmd.Env, "GIT_OBJECT_DIRECTORY="+x.path("stand-ins"))
	standIns, err := feed(cmd, strings.Join(large, "\n")+"\n")
	errs = []error{err}
	for i, standIn := range strings.Fields(standIns) {
		errs = append(errs, os.WriteFile(x.path("refs/replace/"+large[i]), []byte(standIn+"\n"), 0o600))
	}
	return errors.Join(errs...)
}

// survey returns a span's edits, without their paths, and those of their blobs that are past
// [MaxBlobBytes]. It reads no file.
func (x *isolated) survey(ctx context.Context, span Span) (edits []Edit, large []string, _ error) {
	ids, toSize := io.Pipe()
	var listing errgroup.Group
	listing.Go(func() error { // while the git that tells sizes starts
		defer toSize.Close()
		out, err := feed(x.command(ctx, "diff-tree", "-r", "-z", "--raw", "--ignore-submodules=none", "--end-of-options", span.From, span.To, "--"), "")
		if err != nil {
			return err
		}
		var list bytes.Buffer
		byStatus := map[byte]int{}
		for record := range slices.Chunk(records(out), 2) {
			edit, status := parseRaw(record[0])
			byStatus[status]++
			edits = append(edits, edit)
			for _, side := range []Entry{edit.Old, edit.New} {
				if side.isBlob() {
					list.WriteString(side.ID + "\n")
				}
			}
		}
		// A rename makes one file of an addition and a deletion.
		if err := CheckFileCount(len(edits) - min(byStatus['A'], byStatus['D'])); err != nil {
			return err
		}
		_, _ = list.WriteTo(toSize) // if nobody reads, that git has failed
		return nil
	})
	sizer := x.command(ctx, "cat-file", "--buffer", "--batch-check=%(objectname) %(objectsize)")
	sizer.Stdin = ids
	sizes, err := run(sizer)
	_ = ids.Close()
	if unlisted := listing.Wait(); unlisted != nil {
		return nil, nil, unlisted
	}
	for line := range strings.Lines(string(sizes)) {
		var blob object
		// One that is missing has no size, and fails the diff.
		if _, _ = fmt.Sscan(line, &blob.id, &blob.size); blob.size > MaxBlobBytes {
			large = append(large, blob.id)
		}
	}
	slices.Sort(large)
	return edits, slices.Compact(large), err
}

func (e Entry) isBlob() bool { return e.Exists() && !e.Submodule() }
