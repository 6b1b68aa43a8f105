package api

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sluice/sluice/host/plugin"
	"github.com/sluice/sluice/host/policy/authoring"
	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/sys/jsonc"
)

// NewPlugin makes a project as [authoring.New] does, unless its name is that of a
// built-in, which no repository would accept.
func (e Env) NewPlugin(ctx context.Context, dir, kind, language string) (*authoring.Scaffold, error) {
	loader := e.newLoader()
	defer loader.Close()
	builtins, err := loader.Builtins(ctx)
	if err != nil {
		return nil, err
	}
	if name := filepath.Base(dir); slices.ContainsFunc(builtins, func(p plugin.Plugin) bool { return p.Name == name }) {
		return nil, fault.Exists.New("%s is the name of a built-in plugin", name).
			WithHint("Choose another name, or see with `sluice plugin inspect %s` whether the built-in will do.", name)
	}
	return authoring.New(dir, kind, language)
}

// BuildPlugin compiles a project. See [authoring.Build].
func (e Env) BuildPlugin(ctx context.Context, dir string, updateSDK bool) (*authoring.Built, error) {
	loader := e.newLoader()
	defer loader.Close()
	return authoring.Build(ctx, loader, dir, updateSDK)
}

// TestPlugin runs a project's cases. See [authoring.Test].
func (e Env) TestPlugin(ctx context.Context, request authoring.TestRequest) (*authoring.Report, error) {
	loader := e.newLoader()
	defer loader.Close()
	return authoring.Test(ctx, loader, request)
}

// InspectPlugin describes a built-in or added plugin or module, a module's file,
// or a project, which it builds. A name comes before a path that is spelt alike.
func (e Env) InspectPlugin(ctx context.Context, target string) (listing plugin.Listing, err error) {
	info, statErr := os.Stat(target)
	if filepath.Base(target) == target && !strings.HasPrefix(target, ".") && !strings.HasSuffix(target, ".wasm") {
		all, err := e.Plugins(ctx)
		if err != nil {
			return listing, err
		}
		if all.Plugins, err = pluginsNamed(target, all.Plugins); err == nil || statErr != nil {
			return all, err
		}
	}
	plugins, err := e.pluginsAt(ctx, target, statErr == nil && info.IsDir())
	for _, p := range plugins {
		listing.Plugins = append(listing.Plugins, plugin.Listed{Plugin: p})
	}
	return listing, err
}

func (e Env) pluginsAt(ctx context.Context, path string, isFolder bool) ([]plugin.Plugin, error) {
	if isFolder {
		built, err := e.BuildPlugin(ctx, path, false)
		if err != nil {
			return nil, err
		}
		return built.Plugins, nil
	}
	loader := e.newLoader()
	defer loader.Close()
	return loader.Inspect(ctx, path)
}

// pluginsNamed returns the plugins of that name, one of each kind, and those of
// that module.
func pluginsNamed(name string, plugins []plugin.Listed) (named []plugin.Listed, err error) {
	var names []string
	for _, p := range plugins {
		if names = append(names, p.Name); p.Name == name || p.Module == name {
			named = append(named, p)
		}
	}
	if named == nil {
		return nil, fault.NotFound.New("no plugin, file or folder is named %q%s", name, jsonc.Suggest(name, names)).
			WithHint("See `sluice plugin list`.")
	}
	return named, nil
}
