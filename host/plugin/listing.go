package plugin

import (
	"context"
	"fmt"
	"slices"

	"github.com/sluice/sluice/sdk/abi"
)

// Under returns the built-in plugins, and then those of a lock whose modules l can load.
func (l *Loader) Under(ctx context.Context, lock *Lock) ([]Plugin, error) {
	plugins, err := l.Builtins(ctx)
	if err != nil {
		return nil, err
	}
	pinned, err := l.Pinned(ctx, lock)
	for _, p := range pinned {
		plugins, p = giveWay(plugins, p)
		plugins = append(plugins, p)
	}
	return plugins, err
}

// Listing describes plugins to people and scripts.
type Listing struct {
	Plugins []Listed
	// Warnings concern no one plugin.
	Warnings []string
}

// Listed is a plugin as it is in force, or else as the worktree or a file has it.
type Listed struct {
	Plugin
	// State is "" for a plugin that was read from a file or a folder.
	State State `json:"state,omitempty"`
	// Worktree is what the worktree has in place of one that is [Changed].
	Worktree *Edition `json:"worktree,omitempty"`
}

// State compares a plugin in force with the worktree's.
type State string

// The states. All but [Unapplied] are in force.
const (
	InForce   State = "in_force"
	Changed   State = "changed"
	Removed   State = "removed"
	Unapplied State = "unapplied"
)

// Edition is what tells two plugins of one name apart.
type Edition struct {
	Version string           `json:"version"`
	Digest  string           `json:"sha256"`
	Grants  []abi.Capability `json:"grants"`
}

// Compare lists the plugins in force, and then those that only the worktree has.
func Compare(inForce, worktree []Plugin) (listing Listing) {
	for _, p := range inForce {
		listed := Listed{Plugin: p, State: InForce}
		if i := slices.IndexFunc(worktree, p.sameName); i < 0 || isBuiltin(worktree[i]) && !isBuiltin(p) {
			listed.State = Removed
		} else if w := worktree[i]; w.Digest != p.Digest || !slices.Equal(slices.Sorted(slices.Values(w.Grants)), slices.Sorted(slices.Values(p.Grants))) {
			listed.State, listed.Worktree = Changed, &Edition{w.Version, w.Digest, w.Grants}
		}
		listing.Plugins = append(listing.Plugins, listed)
	}
	for _, p := range worktree {
		if !slices.ContainsFunc(inForce, p.sameName) {
			listing.Plugins = append(listing.Plugins, Listed{Plugin: p, State: Unapplied})
		}
	}
	return listing
}

// Remarks returns the warnings, and a sentence for each plugin in which the worktree differs.
func (l Listing) Remarks() []string {
	remarks := slices.Clone(l.Warnings)
	for _, p := range l.Plugins {
		var how string
		switch {
		case p.State == Unapplied:
			how = "is only in the worktree"
		case p.State == Removed:
			how = "is in force, but is not in the worktree"
		case p.State != Changed:
			continue
		case p.Worktree.Digest == p.Digest:
			how = "is in force, but the worktree gives it other grants"
		default:
			how = fmt.Sprintf("is in force, but the worktree has another module, of version %s", p.Worktree.Version)
		}
		remarks = append(remarks, fmt.Sprintf("plugin %s %s %s; see `sluice policy diff`", p.Name, p.Version, how))
	}
	return remarks
}
