package api

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"

	"github.com/sluice/sluice/host/plugin"
	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/sys/git"
	"github.com/sluice/sluice/host/work"
	"github.com/sluice/sluice/host/work/spec"
	"github.com/sluice/sluice/sdk/abi"
)

// SurveySpecs is [spec.Project.Survey] for the nearest project.
func (l Local) SurveySpecs(ctx context.Context) (survey spec.Survey, err error) {
	err = l.env.Specs(ctx, "", func(p *spec.Project) error {
		survey, err = p.Survey(ctx)
		return err
	})
	return survey, err
}

// ImportChange makes a board of a change's tasks, or updates it.
func (l Local) ImportChange(ctx context.Context, validator string, request spec.ImportRequest) (synced work.Synced, err error) {
	err = l.env.Specs(ctx, validator, func(p *spec.Project) error {
		synced, err = p.Import(ctx, l.host.Work, request)
		return err
	})
	return synced, err
}

// TickChange marks a change's finished tasks in its files.
func (l Local) TickChange(ctx context.Context, validator, change string, dryRun bool) (ticked spec.Ticked, err error) {
	err = l.env.Specs(ctx, validator, func(p *spec.Project) error {
		ticked, err = p.Tick(ctx, l.host.Work, change, dryRun)
		return err
	})
	return ticked, err
}

// Specs lends the nearest project of specs to use. It needs neither a store nor a
// repository. Added validators are those of the applied policy if there is a
// store, and else those of the worktree's lock. See [spec.Open] for main.
func (e Env) Specs(ctx context.Context, main string, use func(*spec.Project) error) error {
	loader := e.newLoader()
	defer loader.Close()
	builtins, err := loader.Builtins(ctx, abi.KindValidator)
	if err != nil {
		return err
	}
	dir, err := filepath.EvalSymlinks(e.Dir)
	if err != nil {
		return err
	}
	root := spec.Nearest(dir, spec.Markers(builtins)...)
	// The repository is the project's, so that none of its plugins reads above it.
	worktree := spec.Nearest(cmp.Or(root, dir), ".git")
	stateDir := e.CacheDir
	if worktree != "" {
		if repo, err := git.Open(ctx, worktree); err == nil {
			stateDir = repo.CommonDir
		}
	}
	open := func(offer *plugin.Offer, err error) error {
		if err != nil {
			return err
		}
		if near := spec.Nearest(dir, spec.Markers(offer.Plugins)...); root == "" && worktree != "" && len(near) >= len(worktree) {
			root = near
		}
		project, err := spec.Open(ctx, cmp.Or(root, worktree, dir), stateDir, offer, main)
		if err != nil {
			return err
		}
		return use(project)
	}

	if worktree != "" {
		e.Dir = worktree
		c, err := e.Open(ctx)
		if err == nil {
			defer c.Close()
			return open(c.policies.Offer(ctx, abi.KindValidator))
		}
		if !errors.Is(err, fault.NotInitialized) && !errors.Is(err, fault.NoRepository) {
			return err
		}
	}
	files := plugin.Worktree(&git.Repo{Root: cmp.Or(worktree, root, dir)})
	lock, err := plugin.ReadLock(ctx, files)
	if err != nil {
		return err
	}
	if _, err := loader.Verify(ctx, files, lock, abi.KindValidator); err != nil {
		return err
	}
	return open(loader.Offer(ctx, abi.KindValidator, lock))
}
