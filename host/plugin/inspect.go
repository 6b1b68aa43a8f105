package plugin

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/sdk/abi"
)

// Inspect returns the plugins of a module file that need not be added, and so
// has no grants. Afterwards l can load the module.
func (l *Loader) Inspect(ctx context.Context, path string) ([]Plugin, error) {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fault.NotFound.New("there is no file %s", path).WithHint("Check the path, or make the module with `sluice plugin build`.")
	} else if err != nil {
		return nil, err
	}
	defer file.Close()
	wasm, err := readBounded(file, path)
	if err != nil {
		return nil, err
	}
	digest := Digest(wasm)
	l.keep(digest, inMemory(wasm))
	manifest, err := l.manifest(ctx, digest)
	if err != nil {
		return nil, invalidModule(path, err)
	}
	module := strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))
	plugins := make([]Plugin, len(manifest.Plugins))
	for i, p := range manifest.Plugins {
		plugins[i] = Plugin{Plugin: p, Grants: []abi.Capability{}, Module: module, Digest: digest, Source: "file:" + filepath.ToSlash(path)}
	}
	return plugins, nil
}
