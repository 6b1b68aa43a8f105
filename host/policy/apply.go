package policy

import (
	"context"
	"errors"
	"io/fs"

	"github.com/sluice/sluice/host/plugin"
	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/store"
)

// EventApplied is logged with each new version.
const EventApplied store.EventKind = "policy.applied"

type appliedEvent struct {
	Version int64             `json:"version"`
	Origin  Origin            `json:"origin"`
	Files   map[string]string `json:"files"`
}

// Apply stores exactly what was planned, with its modules and named files, and returns the
// version then in force. If that already is the planned policy it stores nothing.
// If another was applied since the plan, it fails with [fault.Conflict].
func (s *Service) Apply(ctx context.Context, plan *Plan, actor string) (int64, error) {
	r := plan.resolved
	digests := r.Digests()
	for _, pin := range r.Lock.Modules {
		digests = append(digests, pin.SHA256)
	}
	modules, err := s.unkept(ctx, digests)
	if err != nil {
		return 0, err
	}
	if plan.createFile {
		if err := plugin.CreateFile(s.repo, Path, r.Source); err != nil {
			return 0, err
		}
	}
	return store.Write(ctx, s.db, func(tx *store.Tx) (int64, error) {
		active, err := activeOrNone(tx)
		switch {
		case err != nil:
			return 0, err
		case r.sameFiles(active):
			return active.Version, nil
		case active.Version != plan.Base:
			return 0, fault.Conflict.New("%s applied policy version %d in the meantime", active.By, active.Version).
				WithHint("Run the command again to see the difference from that version.")
		}
		next := store.Policy{Source: r.Source, Lock: r.Lock.Source, AppliedBy: actor}
		if err := modules.put(tx); err != nil {
			return 0, err
		}
		if err := tx.AddPolicy(&next); err != nil {
			return 0, err
		}
		if err := r.Named.keep(tx, next.Version); err != nil {
			return 0, err
		}
		if err := r.Policy.enlistJobs(tx); err != nil {
			return 0, err
		}
		return next.Version, tx.AddEvent(EventApplied, "", actor, appliedEvent{next.Version, plan.Origin, r.Files()})
	})
}

// Init plans a store's first policy, for [Service.Apply]: the one committed at
// HEAD, or else the default. If the worktree has no policy file, the default gains the checks
// that the project suggests, and applying it writes the file. If the store has a policy, the plan leaves it unchanged.
func (s *Service) Init(ctx context.Context) (*Plan, error) {
	base, err := store.Read(ctx, s.db, activeOrNone)
	if err != nil {
		return nil, err
	}
	if base.Version > 0 {
		r, err := s.Resolve(ctx, base)
		if err != nil {
			return nil, err
		}
		return newPlan(FromStore, base, r), nil
	}
	plan, err := s.planFirst(ctx, base)
	if err != nil {
		return nil, err
	}
	switch present, err := plugin.Worktree(s.repo).Read(ctx, Path); {
	case errors.Is(err, fs.ErrNotExist):
		if plan.Origin != FromDefault {
			break
		}
		checks, err := proposeChecks(ctx, s.repo)
		if err != nil {
			return nil, err
		}
		return s.planStarter(ctx, base, checks)
	case err != nil:
		return nil, err
	case !plan.resolved.Owns(Path, present):
		plan.Warnings = append(plan.Warnings, Path+" has uncommitted content, which is not in force. Run `sluice policy apply` to review and apply it.")
	}
	return plan, nil
}

func (s *Service) planFirst(ctx context.Context, base *Applied) (*Plan, error) {
	head, err := s.repo.Resolve(ctx, "HEAD")
	if err != nil {
		return nil, err
	}
	if head != "" {
		files := plugin.Commit(s.repo, head)
		committed, err := Read(ctx, files)
		if err == nil {
			return s.plan(ctx, FromCommit, files, base, committed)
		}
		if !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	fallback, err := New("default policy", []byte(Default), &plugin.Lock{})
	if err != nil {
		return nil, err
	}
	return s.plan(ctx, FromDefault, plugin.Worktree(s.repo), base, fallback)
}
