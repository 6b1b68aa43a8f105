package api

import (
	"context"
	"errors"

	"github.com/sluice/sluice/host/plugin"
	"github.com/sluice/sluice/host/policy"
	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/sys/git"
	"github.com/sluice/sluice/sdk/abi"
)

// shelvedPlugins lists the built-in plugins and those added to the worktree.
func (e Env) shelvedPlugins(ctx context.Context) ([]plugin.Plugin, error) {
	loader := e.newLoader()
	defer loader.Close()
	repo, err := git.Open(ctx, e.Dir)
	if errors.Is(err, fault.NoRepository) {
		return loader.Builtins(ctx)
	}
	if err != nil {
		return nil, err
	}
	return plugin.NewShelf(repo, loader).List(ctx)
}

// Plugins lists those in force, and then those that only the worktree has. A worktree whose
// plugins cannot be read is only a warning, since it changes nothing that is in force.
func (e Env) Plugins(ctx context.Context) (plugin.Listing, error) {
	inForce, err := e.pluginsInForce(ctx)
	if err != nil {
		return plugin.Listing{}, err
	}
	shelved, err := e.shelvedPlugins(ctx)
	if err != nil {
		listing := plugin.Compare(inForce, inForce)
		listing.Warnings = []string{"the worktree's plugins cannot be applied: " + err.Error()}
		return listing, ctx.Err()
	}
	return plugin.Compare(inForce, shelved), nil
}

// pluginsInForce are only the built-in ones until a policy is applied.
func (e Env) pluginsInForce(ctx context.Context) ([]plugin.Plugin, error) {
	c, err := e.Open(ctx)
	if err == nil {
		defer c.Close()
		var active *policy.Applied
		if active, err = c.policies.Active(ctx); err == nil {
			return c.loader.Under(ctx, active.Lock)
		}
	}
	if !errors.Is(err, fault.NotInitialized) && !errors.Is(err, fault.NoRepository) {
		return nil, err
	}
	loader := e.newLoader()
	defer loader.Close()
	return loader.Builtins(ctx)
}

// PluginRequest asks for a module to be added.
type PluginRequest struct {
	// Source is a file, an https URL or an oci:// reference.
	Source string
	// Name, SHA256 and Grants are as in [plugin.Candidate].
	Name, SHA256 string
	Grants       []string
}

// AddPlugin copies a module into the worktree and pins it, unless review refuses
// the plan. It decides nothing until a policy is applied. Only an operator may.
func (e Env) AddPlugin(ctx context.Context, request PluginRequest, review func(*plugin.Addition) error) (added *plugin.Addition, err error) {
	err = e.editShelf(ctx, "add a plugin", func(shelf *plugin.Shelf) error {
		candidate, err := shelf.Fetch(ctx, request.Source)
		if err != nil {
			return err
		}
		candidate.Name, candidate.SHA256 = request.Name, request.SHA256
		for _, grant := range request.Grants {
			candidate.Grants = append(candidate.Grants, abi.Capability(grant))
		}
		if added, err = shelf.Plan(ctx, candidate); err != nil {
			return err
		}
		if err := review(added); err != nil {
			return err
		}
		return shelf.Add(ctx, added)
	})
	return added, err
}

// RemovePlugin takes an added module out of the worktree. Only an operator may.
func (e Env) RemovePlugin(ctx context.Context, name string) (removed plugin.Removal, err error) {
	err = e.editShelf(ctx, "remove a plugin", func(shelf *plugin.Shelf) error {
		removed, err = shelf.Remove(ctx, name)
		return err
	})
	return removed, err
}

// editShelf needs no store, but heeds the leases of one that exists.
func (e Env) editShelf(ctx context.Context, action string, edit func(*plugin.Shelf) error) error {
	repo, err := git.Open(ctx, e.Dir)
	if err != nil {
		return err
	}
	if err := e.requirePolicyEditor(repo, action); err != nil {
		return err
	}
	l, err := e.OpenLocal(ctx)
	if err == nil {
		err = errors.Join(l.requirePolicyUnleased(ctx), l.Close())
	}
	// Behind a server the edit takes effect only where the store is, and is checked there.
	if err != nil && !errors.Is(err, fault.NotInitialized) && !errors.Is(err, fault.NeedsStore) {
		return err
	}
	loader := e.newLoader()
	defer loader.Close()
	return edit(plugin.NewShelf(repo, loader))
}
