package policy

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/sluice/sluice/host/plugin"
	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/store"
)

// Version returns a stored version, or fails with [fault.NotFound].
func Version(tx *store.Tx, version int64) (*Applied, error) {
	stored, err := tx.Policy(version)
	if errors.Is(err, store.ErrNotFound) {
		return nil, fault.NotFound.New("there is no policy version %d", version).WithHint("`sluice policy log` lists the versions.")
	}
	if err != nil {
		return nil, err
	}
	return parseStored(tx, stored)
}

// version returns a stored version, or for zero the one in force.
func (s *Service) version(ctx context.Context, version int64) (*Applied, error) {
	if version == 0 {
		return s.Active(ctx)
	}
	return store.Read(ctx, s.db, func(tx *store.Tx) (*Applied, error) { return Version(tx, version) })
}

// candidate returns a stored version with its files, or for zero the worktree's.
func (s *Service) candidate(ctx context.Context, version int64) (Origin, plugin.Files, *Applied, error) {
	if version == 0 {
		files := plugin.Worktree(s.repo)
		a, err := Read(ctx, files)
		return FromWorktree, files, a, err
	}
	a, err := s.version(ctx, version)
	return FromStore, storedFiles{a, s.loader}, a, err
}

// storedFiles are the modules of a stored version.
type storedFiles struct {
	*Applied
	loader *plugin.Loader
}

func (f storedFiles) Name(path string) string {
	return fmt.Sprintf("%s of policy version %d", path, f.Version)
}

func (f storedFiles) Read(ctx context.Context, path string) ([]byte, error) {
	for name, pin := range f.Lock.Modules {
		if plugin.ModulePath(name) == path {
			return f.loader.Bytes(ctx, pin.SHA256)
		}
	}
	return nil, fs.ErrNotExist
}

// Compare describes the step from one version to another. A from of zero is the
// version in force, and a to of zero the worktree's files.
func (s *Service) Compare(ctx context.Context, from, to int64) (*Plan, error) {
	base, err := s.version(ctx, from)
	if err != nil {
		return nil, err
	}
	origin, files, next, err := s.candidate(ctx, to)
	if err != nil {
		return nil, err
	}
	r, err := Resolve(ctx, s.loader, files, next)
	if err != nil {
		return nil, err
	}
	return newPlan(origin, base, r), nil
}

// Entry is one version in the log.
type Entry struct {
	Version   int64      `json:"version"`
	AppliedBy string     `json:"applied_by"`
	AppliedAt store.Time `json:"applied_at"`
	Gates     []Gate     `json:"gates"`
	// SameAs is the first version that had the same files, if this is not it.
	SameAs int64 `json:"same_as,omitempty"`
}

// Log returns every version, newest first.
func (s *Service) Log(ctx context.Context) ([]Entry, error) {
	return store.Read(ctx, s.db, func(tx *store.Tx) ([]Entry, error) {
		versions, err := tx.Policies()
		if err != nil {
			return nil, err
		}
		log, first := make([]Entry, len(versions)), map[string]int64{}
		for i, stored := range versions {
			a, err := parseStored(tx, stored)
			if err != nil {
				return nil, err
			}
			files := fmt.Sprint(a.Files()) // maps print in the order of their keys
			if log[i] = (Entry{a.Version, a.By, a.At, append([]Gate{}, a.Policy.Gates...), first[files]}); log[i].SameAs == 0 {
				first[files] = a.Version
			}
		}
		slices.Reverse(log)
		return log, nil
	})
}
