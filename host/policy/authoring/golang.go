package authoring

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/sluice/sluice"
	"github.com/sluice/sluice/host/sys/fault"
)

func golang() language { return language{name: "go", detect: hasGoFiles, sdk: goSDK, build: buildGo} }

func hasGoFiles(dir string) bool {
	sources, _ := fs.Glob(os.DirFS(dir), "*.go") // it fails only for a malformed pattern
	return len(sources) > 0
}

// goSDK returns the module that a scaffold's go.mod puts in place of Sluice's.
func goSDK(dir string) (files, error) {
	goMod, err := os.ReadFile(filepath.Join(dir, "go.mod"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if !bytes.Contains(goMod, []byte("./"+SDKDir)) {
		return nil, nil
	}
	return sluice.SDKModule()
}

func buildGo(ctx context.Context, dir, out string) error {
	err := sluice.BuildPlugin(ctx, dir, out)
	if errors.Is(err, sluice.ErrBuild) {
		return fault.InvalidPlugin.New("%w", err).WithHint("Correct the source in %s, and build again.", dir)
	}
	return err
}
