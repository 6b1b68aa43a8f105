package plugin

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sluice/sluice"
	"github.com/sluice/sluice/sdk/abi"
)

// manifestDir must change whenever [abi.Manifest] gains a field, which the
// cached copies lack.
const manifestDir = "manifests-3"

// Builtins returns the running binary's plugins of some kinds or, if none is
// given, all. The modules of other kinds are neither built nor loaded, and if kinds
// are given, nor are those of [Loader.Shipped].
func (l *Loader) Builtins(ctx context.Context, kinds ...abi.Kind) ([]Plugin, error) {
	var plugins []Plugin
	for _, name := range sluice.Builtins() {
		if sluice.BuiltinManifest(name) != nil || len(kinds) > 0 && !slices.Contains(kinds, abi.Kind(strings.TrimSuffix(name, "s"))) {
			continue
		}
		digest, err := l.builtinDigest(ctx, name)
		if err != nil {
			return nil, err
		}
		manifest, err := l.manifest(ctx, digest)
		if err != nil {
			return nil, fmt.Errorf("built-in module %s: %w", name, err)
		}
		plugins = append(plugins, builtinsOf(name, digest, manifest)...)
	}
	shipped, err := l.Shipped(kinds...)
	for i := 0; len(kinds) == 0 && i < len(shipped) && err == nil; i++ {
		shipped[i], err = l.Locate(ctx, shipped[i])
	}
	return append(plugins, shipped...), err
}

// Shipped returns those of [Loader.Builtins] whose manifest comes with the binary. They have
// no digest until [Loader.Locate] gives them one.
func (l *Loader) Shipped(kinds ...abi.Kind) (plugins []Plugin, _ error) {
	for _, name := range sluice.Builtins() {
		var manifest abi.Manifest
		if text := sluice.BuiltinManifest(name); text != nil {
			if err := json.Unmarshal(text, &manifest); err != nil {
				return nil, fmt.Errorf("built-in module %s: %w", name, err)
			}
		}
		plugins = append(plugins, builtinsOf(name, "", manifest)...)
	}
	return slices.DeleteFunc(plugins, func(p Plugin) bool { return len(kinds) > 0 && !slices.Contains(kinds, p.Kind) }), nil
}

// Locate returns a plugin that is about to be used, with its digest.
func (l *Loader) Locate(ctx context.Context, p Plugin) (_ Plugin, err error) {
	if p.Digest == "" {
		p.Digest, err = l.builtinDigest(ctx, p.Module)
	}
	return p, err
}

func builtinsOf(module, digest string, manifest abi.Manifest) (plugins []Plugin) {
	for _, p := range manifest.Plugins {
		plugins = append(plugins, Plugin{Plugin: p, Grants: withoutOpenHTTP(slices.Clone(p.Capabilities)), Module: module, Digest: digest, Source: BuiltinSource})
	}
	return plugins
}

// manifest describes a module, and loads it only if neither the binary nor the cache can.
func (l *Loader) manifest(ctx context.Context, digest string) (abi.Manifest, error) {
	var manifest abi.Manifest
	name, _ := l.builtinName(digest)
	if text := sluice.BuiltinDescription(name); text != nil {
		err := json.Unmarshal(text, &manifest)
		return manifest, err
	}
	if l.cached(digest, &manifest) && manifest.ABI == abi.Version {
		return manifest, nil
	}
	module, err := l.Module(ctx, digest)
	if err != nil {
		return abi.Manifest{}, err
	}
	manifest, err = module.Describe(ctx)
	if err == nil {
		_ = l.cache(digest, manifest) // a cache that cannot be written only costs time
	}
	return manifest, err
}

// Constant is [Call] for a method that takes nothing and always answers the same. It loads
// the module only if the cache lacks the answer.
func Constant[Result any](ctx context.Context, o *Offer, p Plugin, method string) (result Result, err error) {
	key := Digest(fmt.Appendf(nil, "%s %q %s", p.Digest, p.Name, method))
	if o.loader.cached(key, &result) {
		return result, nil
	}
	// The answer is kept as it came, so that a later release finds any fields that are new to it.
	answer, err := Call[json.RawMessage](ctx, o, p, Request{Method: method, Input: struct{}{}})
	if err != nil {
		return result, err
	}
	_ = o.loader.cache(key, answer) // a cache that cannot be written only costs time
	return decode[Result](p, method, answer)
}

func (l *Loader) cached(key string, into any) bool {
	if l.cacheDir == "" {
		return false
	}
	text, err := os.ReadFile(filepath.Join(l.cacheDir, manifestDir, key+".json"))
	return err == nil && json.Unmarshal(text, into) == nil
}

func (l *Loader) cache(key string, value any) error {
	if l.cacheDir == "" {
		return nil
	}
	text, err := json.Marshal(value)
	if err != nil {
		return err
	}
	dir := filepath.Join(l.cacheDir, manifestDir)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	// Part of an object is no JSON, so a write that is cut short only costs a load.
	return os.WriteFile(filepath.Join(dir, key+".json"), text, 0o600)
}
