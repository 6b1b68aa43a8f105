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
const manifestDir = "manifests-2"

// Builtins returns the running binary's plugins of some kinds or, if none is
// given, all. The modules of other kinds are neither built nor loaded.
func (l *Loader) Builtins(ctx context.Context, kinds ...abi.Kind) ([]Plugin, error) {
	var plugins []Plugin
	for _, name := range sluice.Builtins() {
		if len(kinds) > 0 && !slices.Contains(kinds, abi.Kind(strings.TrimSuffix(name, "s"))) {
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
		for _, p := range manifest.Plugins {
			grants := append([]abi.Capability{}, p.Capabilities...)
			plugins = append(plugins, Plugin{Plugin: p, Grants: grants, Module: name, Digest: digest, Source: BuiltinSource})
		}
	}
	return plugins, nil
}

// manifest describes a module, and loads it only if the cache cannot.
func (l *Loader) manifest(ctx context.Context, digest string) (abi.Manifest, error) {
	if manifest, cached := l.cachedManifest(digest); cached {
		return manifest, nil
	}
	module, err := l.Module(ctx, digest)
	if err != nil {
		return abi.Manifest{}, err
	}
	manifest, err := module.Describe(ctx)
	if err == nil {
		_ = l.cacheManifest(digest, manifest) // a cache that cannot be written only costs time
	}
	return manifest, err
}

func (l *Loader) cachedManifest(digest string) (manifest abi.Manifest, cached bool) {
	if l.cacheDir == "" {
		return manifest, false
	}
	text, err := os.ReadFile(filepath.Join(l.cacheDir, manifestDir, digest+".json"))
	cached = err == nil && json.Unmarshal(text, &manifest) == nil && manifest.ABI == abi.Version
	return manifest, cached
}

func (l *Loader) cacheManifest(digest string, manifest abi.Manifest) error {
	if l.cacheDir == "" {
		return nil
	}
	text, err := json.Marshal(manifest)
	if err != nil {
		return err
	}
	dir := filepath.Join(l.cacheDir, manifestDir)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	return replace(root, newFile{digest + ".json", text})
}
