package git

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/sluice/sluice/host/sys/fault"
)

// Bundle writes the refs whose names start with prefix, and all the history
// that they need, to a file. With no such ref the file is empty.
func (r *Repo) Bundle(ctx context.Context, file, prefix string) error {
	refs, err := r.output(ctx, "for-each-ref", "--format=%(refname)", prefix)
	if err != nil {
		return err
	}
	out, err := os.CreateTemp(filepath.Dir(file), ".bundle-")
	if err != nil {
		return err
	}
	defer os.Remove(out.Name())
	if refs != "" {
		cmd := r.command(ctx, "bundle", "create", "--quiet", "-", "--glob="+prefix+"*")
		cmd.Stdout = out
		_, err = run(cmd)
	}
	if err := errors.Join(err, out.Sync(), out.Close()); err != nil {
		return err
	}
	return os.Rename(out.Name(), file)
}

// Unbundle restores, from a file that [Repo.Bundle] wrote, the refs whose names
// start with prefix: all of them or none.
func (r *Repo) Unbundle(ctx context.Context, file, prefix string) error {
	file, err := filepath.Abs(file)
	if err != nil {
		return err
	}
	if info, err := os.Stat(file); err != nil || info.Size() == 0 {
		return err
	}
	err = r.restoreRefs(ctx, file, prefix)
	if failure, ok := errors.AsType[*exitError](err); ok {
		return fault.Invalid.New("cannot restore the git bundle %s: %s", file, failure.stderr).
			WithHint("Use a complete, unaltered backup. If it was made in a shallow clone, restore it in a clone of the same repository.")
	}
	return err
}

func (r *Repo) restoreRefs(ctx context.Context, file, prefix string) error {
	refs, err := feed(r.durable(ctx, "bundle", "unbundle", file), "")
	if err != nil {
		return err
	}
	var tips, updates strings.Builder
	for line := range strings.SplitSeq(refs, "\n") {
		if id, ref, _ := strings.Cut(line, " "); strings.HasPrefix(ref, prefix) {
			fmt.Fprintln(&tips, id)
			fmt.Fprintf(&updates, "update %s\x00%s\x00\x00", ref, id)
		}
	}
	// A ref whose history is incomplete would break git gc.
	if _, err := feed(r.command(ctx, "rev-list", "--objects", "--quiet", "--stdin", "--not", "--all"), tips.String()); err != nil {
		return err
	}
	_, err = feed(r.unstoppable(ctx, "update-ref", "--no-deref", "-z", "--stdin"), updates.String())
	return err
}
