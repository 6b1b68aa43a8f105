package change

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sluice/sluice/host/sys/git"
)

// maxDirty is the most files that [Start.Dirty] lists. Past it, timestamps
// alone decide what is untouched.
const maxDirty = 10_000

// Begin records the start of a task in a worktree.
func Begin(ctx context.Context, repo *git.Repo) (Start, error) {
	var start Start
	var status *git.Status
	var group errgroup.Group
	group.Go(func() (err error) { start.Time, err = nextFileTime(repo.GitDir); return })
	group.Go(func() (err error) { status, err = repo.Status(ctx, false); return })
	if err := group.Wait(); err != nil {
		return Start{}, fmt.Errorf("record the task's start: %w", err)
	}
	start.Commit, start.Dirty = status.Head, []string{}
	for path, state := range status.Files {
		if state == git.Deleted {
			start.Missing = append(start.Missing, storable(path))
		} else {
			start.Dirty = append(start.Dirty, storable(path))
		}
	}
	if len(start.Dirty) > maxDirty {
		start.Dirty = nil
	}
	slices.Sort(start.Missing)
	slices.Sort(start.Dirty)
	return start, nil
}

// storable is a path in a form that survives JSON.
func storable(path string) string { return strings.ToValidUTF8(path, "\uFFFD") }

// nextFileTime returns a time later than the timestamp of any file written so
// far, and no later than that of any to come. Files are stamped by a clock that
// can lag [time.Now] by a tick, so it writes one until its stamp moves. If that
// takes too long, recent files count as still to come.
func nextFileTime(dir string) (stamp time.Time, err error) {
	const longestTick = 20 * time.Millisecond
	probe, err := os.CreateTemp(dir, "sluice-clock-")
	if err != nil {
		return stamp, err
	}
	defer func() { err = errors.Join(err, probe.Close(), os.Remove(probe.Name())) }()
	first, err := probe.Stat()
	if err != nil {
		return stamp, err
	}
	for deadline := time.Now().Add(longestTick); ; time.Sleep(100 * time.Microsecond) {
		if _, err := probe.WriteAt([]byte{0}, 0); err != nil {
			return stamp, err
		}
		info, err := probe.Stat()
		if err != nil {
			return stamp, err
		}
		if stamp = info.ModTime().UTC(); stamp.After(first.ModTime()) || time.Now().After(deadline) {
			return stamp, nil
		}
	}
}

// past answers questions about a worktree at a task's start.
type past struct {
	Start
	missing, dirty map[string]bool
}

func (s Start) past() past { return past{s, set(s.Missing), set(s.Dirty)} }

func set[T comparable](members []T) map[T]bool {
	all := make(map[T]bool, len(members))
	for _, member := range members {
		all[member] = true
	}
	return all
}

// differed reports whether a file is known to have differed from the commit.
func (p past) differed(path string) bool { return p.missing[storable(path)] || p.dirty[storable(path)] }

// untouched reports whether an uncommitted file is as it was at the start. In
// doubt it is not.
func (p past) untouched(ctx context.Context, repo *git.Repo, path string, state git.FileState) bool {
	if state == git.Deleted {
		return p.missing[storable(path)]
	}
	if p.Dirty != nil && !p.dirty[storable(path)] {
		return false
	}
	if info, err := repo.Lstat(path); err != nil || !info.IsDir() {
		return err == nil && p.predates(repo.Path(path))
	}
	// A submodule moves by a checkout, which writes HEAD, or by a commit, which
	// writes the reflog.
	submodule, err := git.Open(ctx, repo.Path(path))
	return err == nil && p.predates(filepath.Join(submodule.GitDir, "HEAD")) && p.predates(filepath.Join(submodule.GitDir, "logs", "HEAD"))
}

// predates reports whether a file on disk last changed before the start.
func (p past) predates(file string) bool {
	changed, err := changeTime(file)
	if changed.Nanosecond() == 0 {
		changed = changed.Add(2 * time.Second) // the file system may round down by this much
	}
	return err == nil && changed.Before(p.Time)
}
