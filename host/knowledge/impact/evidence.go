// Package impact keeps the symbol graph of each worktree, and tells from it what
// a change can break.
//
// It is not a public API; only sdk/... is.
package impact

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/sluice/sluice/host/sys/git"
	"github.com/sluice/sluice/sdk/abi"
	"github.com/sluice/sluice/store"
)

// Service indexes and answers for one worktree. It is safe for concurrent use.
type Service struct {
	DB   *store.DB
	Repo *git.Repo
	// Progress is told, in a phrase, of whatever may take long.
	Progress func(string)
}

// In returns the service for another worktree of the repository.
func (s Service) In(repo *git.Repo) *Service {
	s.Repo = repo
	return &s
}

// snapshot is a worktree as it was indexed.
type snapshot struct {
	store.Snapshot
	detail
}

type detail struct {
	// Files has the blob of each source file, or "" if the index is of other content.
	Files map[string]string `json:"files"`
	// Extensions are those of the languages that came through SCIP.
	Extensions []string `json:"extensions,omitempty"`
	// Toolchain is how Go was set up, or "" if no Go is indexed.
	Toolchain string            `json:"toolchain,omitempty"`
	Surfaces  map[string]uint64 `json:"surfaces"`
	Parts     map[string]part   `json:"parts"`
}

// part is a unit of a snapshot.
type part struct {
	Unit    int64    `json:"unit"`
	Imports []string `json:"imports,omitempty"`
	Problem string   `json:"problem,omitempty"`
	// Digest is of a unit from SCIP.
	Digest string `json:"digest,omitempty"`
}

// candidates returns the snapshots, the worktree's own and then the newest first.
func (s *Service) candidates(tx *store.Tx) ([]store.Snapshot, error) {
	all, err := tx.Snapshots()
	if i := slices.IndexFunc(all, func(other store.Snapshot) bool { return other.Worktree == s.Repo.Address() }); i > 0 {
		all[0], all[i] = all[i], all[0]
	}
	return all, err
}

func load(tx *store.Tx, stored store.Snapshot) (loaded snapshot, _ error) {
	loaded.Snapshot = stored
	text, err := tx.SnapshotDetail(stored.Worktree)
	if err == nil {
		err = json.Unmarshal(text, &loaded.detail)
	}
	return loaded, err
}

// nearest returns the first of the candidates. With none, it is empty and has no worktree.
func (s *Service) nearest(tx *store.Tx) (snapshot, error) {
	all, err := s.candidates(tx)
	if err != nil || len(all) == 0 {
		return snapshot{detail: detail{Files: map[string]string{}, Surfaces: map[string]uint64{}, Parts: map[string]part{}}}, err
	}
	return load(tx, all[0])
}

// isGo reports whether a file is part of a Go build.
func isGo(file string) bool {
	switch name := path.Base(file); {
	case name != "go.mod" && name != "go.sum" && name != "go.work" && !strings.HasSuffix(name, ".go"):
		return false
	default:
		return !slices.ContainsFunc(strings.Split(file, "/"), func(step string) bool {
			return step == "testdata" || step == "vendor" || step[0] == '.' || step[0] == '_'
		})
	}
}

func (d detail) covers(file string) bool {
	return d.Toolchain != "" && isGo(file) || slices.Contains(d.Extensions, path.Ext(file))
}

// content is the blob of each file.
type content map[string]string

func contentOf(entries git.Entries) content {
	blobs := make(content, len(entries))
	for file, entry := range entries {
		if entry.Regular() {
			blobs[file] = entry.ID
		}
	}
	return blobs
}

// readWorktree returns HEAD, and the files on disk that git does not ignore. Of those that
// differ from HEAD it hashes only the wanted.
func readWorktree(ctx context.Context, repo *git.Repo, wanted func(file string) bool) (head string, _ content, _ error) {
	var index *git.Index
	var status *git.Status
	var group errgroup.Group
	group.Go(func() (err error) { index, err = repo.Index(ctx); return })
	group.Go(func() (err error) { status, err = repo.Status(ctx, false); return })
	if err := group.Wait(); err != nil {
		return "", nil, err
	}
	blobs := contentOf(index.Files)
	var dirty []string
	for file := range status.Files {
		if delete(blobs, file); wanted(file) {
			dirty = append(dirty, file)
		}
	}
	hashed, err := repo.Hash(ctx, index, dirty)
	maps.Copy(blobs, contentOf(hashed))
	return status.Head, blobs, err
}

// staleFiles returns those that the index has in none of some versions.
func (d detail) staleFiles(versions ...content) (stale []string) {
	check := func(file string) {
		indexed, known := d.Files[file]
		if !slices.ContainsFunc(versions, func(v content) bool { blob, there := v[file]; return there == known && blob == indexed }) {
			stale = append(stale, file)
		}
	}
	for file := range d.Files {
		check(file)
	}
	for file := range versions[0] {
		if _, known := d.Files[file]; !known && d.covers(file) {
			check(file)
		}
	}
	slices.Sort(stale)
	return stale
}

// describe says what a snapshot reflects.
func (s snapshot) describe(stale []string) abi.Index {
	const named = 20
	if s.Worktree == "" {
		return abi.Index{State: abi.IndexMissing}
	}
	hash := sha256.New()
	for _, file := range slices.Sorted(maps.Keys(s.Files)) {
		hash.Write([]byte(file + "\x00" + s.Files[file]))
	}
	index := abi.Index{State: abi.IndexFresh, Commit: s.Head, Content: fmt.Sprintf("%.8x", hash.Sum(nil))}
	if len(stale) > 0 {
		index.State, index.StaleFiles = abi.IndexStale, stale[:min(len(stale), named)]
	}
	return index
}
