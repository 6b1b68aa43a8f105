// Package plugin finds the plugins on offer, built in or added to a repository,
// pins the added ones by digest, and loads their modules.
//
// It is not a public API; only sdk/... is.
package plugin

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/runtime"
	"github.com/sluice/sluice/sdk/abi"
)

// BuiltinSource is the [Plugin.Source] of the plugins that come with Sluice.
const BuiltinSource = "builtin"

// Plugin is a plugin that a policy can use.
type Plugin struct {
	abi.Plugin
	// Grants are what it may do. A built-in has all that it requests, but no host.
	Grants []abi.Capability `json:"grants"`
	Module string           `json:"module"`
	Digest string           `json:"sha256"`
	Source string           `json:"source"`
	// ReplacesBuiltin is true if it is used in place of one that has its name.
	ReplacesBuiltin bool `json:"replaces_builtin,omitempty"`
}

// Digest returns the SHA-256 of content, in hex. It is how modules are named.
func Digest(content []byte) string {
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:])
}

// List returns the built-in plugins and then those that the files pin, once it
// has checked the lock against the modules' bytes and manifests. Kinds select the
// built-ins, as in [Loader.Builtins].
func (l *Loader) List(ctx context.Context, files Files, kinds ...abi.Kind) ([]Plugin, error) {
	lock, err := ReadLock(ctx, files)
	if err != nil {
		return nil, err
	}
	return l.Verify(ctx, files, lock, kinds...)
}

// Verify is [Loader.List] for a lock that is already read. Afterwards l can load
// the lock's modules.
func (l *Loader) Verify(ctx context.Context, files Files, lock *Lock, kinds ...abi.Kind) ([]Plugin, error) {
	return l.verify(ctx, files, lock, func(Pin) bool { return true }, kinds)
}

// VerifyGates is [Loader.Verify] for one who will only run the gates that have some names. A
// module that holds none of them is checked against its pin, but neither compiled nor listed.
func (l *Loader) VerifyGates(ctx context.Context, files Files, lock *Lock, names []string) ([]Plugin, error) {
	used := func(pin Pin) bool {
		return slices.ContainsFunc(names, func(name string) bool { _, held := pin.Plugins[name]; return held })
	}
	return l.verify(ctx, files, lock, used, []abi.Kind{abi.KindGate})
}

func (l *Loader) verify(ctx context.Context, files Files, lock *Lock, used func(Pin) bool, kinds []abi.Kind) ([]Plugin, error) {
	plugins, err := l.Builtins(ctx, kinds...)
	if err != nil {
		return nil, err
	}
	for _, name := range lock.names() {
		wasm, err := l.pinned(ctx, files, lock, name)
		if err != nil {
			return nil, err
		}
		digest := lock.Modules[name].SHA256
		if l.keep(digest, wasm); !used(lock.Modules[name]) {
			continue
		}
		manifest, err := l.manifest(ctx, digest)
		if err != nil {
			return nil, invalidModule(files.Name(ModulePath(name)), err)
		}
		if err := lock.checkManifest(name, manifest); err != nil {
			return nil, err
		}
		for _, p := range lock.Modules[name].plugins(name, manifest) {
			plugins, p = giveWay(plugins, p)
			if err := checkClash(p, slices.DeleteFunc(slices.Clone(plugins), isBuiltin)); err != nil {
				return nil, err
			}
			plugins = append(plugins, p)
		}
	}
	return plugins, nil
}

// giveWay drops the built-in that an added plugin replaces. A later Sluice may bring one of
// the same name, which must not swap a team's plugin.
func giveWay(plugins []Plugin, added Plugin) ([]Plugin, Plugin) {
	if i := slices.IndexFunc(plugins, func(b Plugin) bool { return isBuiltin(b) && b.sameName(added) }); i >= 0 {
		plugins, added.ReplacesBuiltin = slices.Delete(plugins, i, i+1), true
	}
	return plugins, added
}

func (p Plugin) sameName(other Plugin) bool { return p.Kind == other.Kind && p.Name == other.Name }

func isBuiltin(p Plugin) bool { return p.Source == BuiltinSource }

func checkClash(p Plugin, present []Plugin) error {
	i := slices.IndexFunc(present, func(other Plugin) bool { return strings.EqualFold(other.Name, p.Name) })
	switch {
	case i < 0:
		return nil
	case isBuiltin(present[i]):
		return fault.Exists.New("module %s has a plugin %q, which is the name of a built-in", p.Module, p.Name).
			WithHint("Rename the plugin and build it again.")
	default:
		return fault.Exists.New("module %s has a plugin %q, and so has module %s", p.Module, p.Name, present[i].Module).
			WithHint("Rename the plugin, or first run `sluice plugin remove %s`.", present[i].Module)
	}
}

func invalidModule(name string, cause error) error {
	if _, modulesFault := errors.AsType[*runtime.Error](cause); !modulesFault {
		return cause
	}
	return fault.InvalidPlugin.New("%s is not a usable plugin module: %w", name, cause).
		WithHint("docs/reference/abi.md says what a module must export. A Go one is built with GOOS=wasip1 GOARCH=wasm and -buildmode=c-shared.")
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
