package git

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// Entry is a file in a tree or an index. The zero Entry is no file.
type Entry struct{ Mode, ID string }

// Exists reports whether there is a file.
func (e Entry) Exists() bool { return e != Entry{} }

// Submodule reports whether the entry points to a commit of another repository.
func (e Entry) Submodule() bool { return e.Mode == "160000" }

// Regular reports whether the entry is a file, and no link or submodule.
func (e Entry) Regular() bool { return strings.HasPrefix(e.Mode, "100") }

// entry reads a mode and an id as git prints them, with zeros for no file.
func entry(mode, id string) Entry {
	if mode == "000000" {
		return Entry{}
	}
	return Entry{mode, id}
}

// Entries are files by path.
type Entries map[string]Entry

// Paths returns the paths, sorted.
func (e Entries) Paths() []string { return slices.Sorted(maps.Keys(e)) }

// maxPathArgumentBytes keeps a command line within the limit of Windows.
const maxPathArgumentBytes = 8 << 10

// List returns every file of a commit. The commit "" has none.
func (r *Repo) List(ctx context.Context, commit string) (Entries, error) {
	return r.listTree(ctx, commit, nil)
}

// Lookup returns the files of a commit at these paths, and maybe at others.
func (r *Repo) Lookup(ctx context.Context, commit string, paths []string) (Entries, error) {
	switch {
	case len(paths) == 0:
		return Entries{}, nil
	case len(strings.Join(paths, " ")) > maxPathArgumentBytes:
		return r.List(ctx, commit)
	}
	return r.listTree(ctx, commit, paths)
}

func (r *Repo) listTree(ctx context.Context, commit string, paths []string) (Entries, error) {
	entries := Entries{}
	if commit == "" {
		return entries, nil
	}
	out, err := r.output(ctx, append([]string{"ls-tree", "-r", "-z", "--", commit}, paths...)...)
	for _, record := range records(out) {
		about, path, _ := strings.Cut(record, "\t")
		if fields := strings.Fields(about); len(fields) == 3 {
			entries[path] = Entry{fields[0], fields[2]}
		}
	}
	return entries, err
}

// WriteTree stores the tree of base with some files replaced or, where an entry
// is zero, removed. Base is a commit, a tree, or "" for no files.
func (r *Repo) WriteTree(ctx context.Context, base string, files Entries) (string, error) {
	index, err := r.scratchIndex(ctx, base, files)
	if err != nil {
		return "", err
	}
	defer index.remove()
	return index.output(ctx, "", "write-tree", "--missing-ok") // else a partial clone fetches every file
}

// scratchIndex is an index of our own, which leaves the worktree's alone.
type scratchIndex struct {
	repo *Repo
	dir  string
}

// scratchSettings turn off whatever would tie an index to the real one, or keep
// git from taking a file as it is. Past the threshold, git streams a file.
var scratchSettings = []string{
	"-c", "core.splitIndex=false", "-c", "core.fsmonitor=false", "-c", "core.sparseCheckout=false",
	"-c", "core.bigFileThreshold=32m", "-c", "core.ignoreStat=false", "-c", "core.safecrlf=false", "-c", "core.hooksPath=" + os.DevNull,
}

// scratchIndex makes an index that holds base, if any, and then files.
func (r *Repo) scratchIndex(ctx context.Context, base string, files Entries) (*scratchIndex, error) {
	dir, err := os.MkdirTemp("", "sluice-index-")
	if err != nil {
		return nil, err
	}
	index := &scratchIndex{r, dir}
	if base != "" {
		_, err = index.output(ctx, "", "read-tree", "--end-of-options", base)
	}
	if err == nil {
		err = setEntries(ctx, files, index.output)
	}
	if err != nil {
		index.remove()
		return nil, err
	}
	return index, nil
}

func (x *scratchIndex) output(ctx context.Context, input string, args ...string) (string, error) {
	cmd := x.repo.durable(ctx, slices.Concat(scratchSettings, args)...)
	cmd.Env = append(cmd.Env, "GIT_INDEX_FILE="+x.file())
	return feed(cmd, input)
}

func (x *scratchIndex) file() string { return filepath.Join(x.dir, "index") }

func (x *scratchIndex) remove() { _ = os.RemoveAll(x.dir) }

// setEntries changes an index through update, which runs git on it. Removals
// come first, so that a file can take the place of a folder.
func setEntries(ctx context.Context, files Entries, update func(ctx context.Context, input string, args ...string) (string, error)) error {
	var removals []string
	var additions strings.Builder
	for _, path := range files.Paths() {
		if file := files[path]; file.Exists() {
			fmt.Fprintf(&additions, "%s %s\t%s\x00", file.Mode, file.ID, path)
		} else {
			removals = append(removals, path)
		}
	}
	var err error
	if len(removals) > 0 {
		_, err = update(ctx, terminated(removals), "update-index", "--force-remove", "-z", "--stdin")
	}
	if err == nil && additions.Len() > 0 {
		_, err = update(ctx, additions.String(), "update-index", "-z", "--index-info")
	}
	return err
}

// feed runs a command on some input and returns what it printed, less the final
// newline.
func feed(cmd *exec.Cmd, input string) (string, error) {
	if input != "" {
		cmd.Stdin = strings.NewReader(input)
	}
	out, err := run(cmd)
	return string(bytes.TrimSuffix(out, []byte("\n"))), err
}

// records splits output in which each record ends with a NUL.
func records(out string) []string {
	all := strings.Split(out, "\x00")
	return all[:len(all)-1]
}

// terminated is the inverse of records.
func terminated(paths []string) string { return strings.Join(paths, "\x00") + "\x00" }
