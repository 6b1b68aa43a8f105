// Prebuild fills the built folder, from where the build tag "prebuilt" embeds the built-in
// modules. Run it from the root of the repository, without that tag. It writes:
//
//	NAME.wasm      each module, which is not embedded as it is
//	NAME.sha256    its digest
//	NAME.json      its manifest
//	modules.zst    all the modules, as one solid archive
//	ARCH/NAME.zst  the machine code of some, for the processor that runs this
//
// What is still right is kept.
//
// It is not a public API; only sdk/... is.
package main

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	goruntime "runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/sluice/sluice"
	"github.com/sluice/sluice/host/sys/pack"
	"github.com/sluice/sluice/runtime"
)

const archive = "built/modules.zst"

// compiled are the modules whose machine code ships: those that a cold CI job is surest to
// need, as far as a binary of 70 MB has room.
var compiled = []string{sluice.BaseImage, "rules", "forges"}

// architectures are those for which the binary embeds a folder.
var architectures = []string{"amd64", "arm64"}

func main() {
	if err := prebuild(context.Background()); err != nil {
		fmt.Fprintln(os.Stderr, "prebuild:", err)
		os.Exit(1)
	}
}

func prebuild(ctx context.Context) error {
	// The store asks for the bytes of the gates most often, so they come first in the archive.
	names := append(slices.Clone(compiled), slices.DeleteFunc(sluice.Builtins(), isCompiled)...)
	if err := sweep(names); err != nil {
		return err
	}
	modules := make([]pack.File, len(names))
	var group errgroup.Group
	group.SetLimit(min(goruntime.GOMAXPROCS(0), 4)) // each compiler takes some 500 MB
	based := make(chan struct{})
	for i, name := range names {
		group.Go(func() (err error) {
			if name == sluice.BaseImage {
				defer close(based)
			} else if isCompiled(name) {
				<-based
			}
			modules[i].Name = name
			if modules[i].Content, err = build(ctx, name); err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	last := modules[len(modules)-1]
	if held, err := pack.Extract(bytes.NewReader(read(archive)), last.Name); err == nil && bytes.Equal(held, last.Content) {
		return nil
	}
	packed, err := pack.Solid(modules)
	if err != nil {
		return err
	}
	return os.WriteFile(archive, packed, 0o644)
}

func isCompiled(name string) bool { return slices.Contains(compiled, name) }

func imageFile(name string) string { return filepath.Join("built", goruntime.GOARCH, name+".zst") }

// sweep removes what would be embedded and no longer belongs.
func sweep(names []string) error {
	var errs []error
	digests, _ := filepath.Glob("built/*.sha256") // it fails only for a malformed pattern
	for _, file := range digests {
		if stem := strings.TrimSuffix(file, ".sha256"); !slices.Contains(names, filepath.Base(stem)) {
			errs = append(errs, os.RemoveAll(archive), os.RemoveAll(stem+".json"), os.Remove(file))
		}
	}
	images, _ := filepath.Glob("built/*/*.zst")
	for _, file := range images {
		if name := strings.TrimSuffix(filepath.Base(file), ".zst"); !isCompiled(name) || file != imageFile(name) {
			errs = append(errs, os.Remove(file))
		}
	}
	for _, arch := range architectures { // Go embeds no empty folder
		errs = append(errs, os.MkdirAll(filepath.Join("built", arch), 0o755), os.WriteFile(filepath.Join("built", arch, "empty"), nil, 0o644))
	}
	return errors.Join(errs...)
}

// build returns a module. Its digest is written last, and so vouches for its other files.
func build(ctx context.Context, name string) ([]byte, error) {
	stem := filepath.Join("built", name)
	if err := sluice.BuildPlugin(ctx, filepath.Join("plugins", name), stem+".wasm"); err != nil {
		return nil, err
	}
	wasm, err := os.ReadFile(stem + ".wasm")
	if err != nil {
		return nil, err
	}
	digest := fmt.Sprintf("%x", sha256.Sum256(wasm))
	if string(read(stem+".sha256")) != digest || read(stem+".json") == nil {
		if err := errors.Join(os.RemoveAll(stem+".sha256"), os.RemoveAll(archive)); err != nil {
			return nil, err
		}
	} else if !isCompiled(name) || loads(ctx, name, digest) {
		return wasm, nil
	}
	if err := compile(ctx, name, wasm); err != nil {
		return nil, err
	}
	return wasm, os.WriteFile(stem+".sha256", []byte(digest), 0o644)
}

// openImage returns nil for one that is missing.
func openImage(name string) *pack.Frames {
	image, _ := pack.Open(bytes.NewReader(read(imageFile(name))), baseOf(name))
	return image
}

func baseOf(name string) *pack.Frames {
	if name == sluice.BaseImage {
		return nil
	}
	return openImage(sluice.BaseImage)
}

// loads reports whether the binary could use the machine code that is there.
func loads(ctx context.Context, name, digest string) bool {
	image := openImage(name)
	if image == nil {
		return false
	}
	module := runtime.New("").Adopt(ctx, digest, image)
	return module != nil && module.Close(ctx) == nil
}

// compile writes a module's manifest and, if that ships, its machine code. It uses no cache,
// so that nothing but the source decides what ships.
func compile(ctx context.Context, name string, wasm []byte) error {
	module, image, err := runtime.Image(ctx, wasm)
	if err != nil {
		return err
	}
	defer module.Close(ctx)
	manifest, err := module.Describe(ctx)
	if err != nil {
		return err
	}
	text, err := json.Marshal(manifest)
	if err != nil {
		return err
	}
	if isCompiled(name) && len(image) > 0 {
		packed, err := pack.Split(image, baseOf(name))
		if err != nil {
			return err
		}
		if err := os.WriteFile(imageFile(name), packed, 0o644); err != nil {
			return err
		}
	}
	return os.WriteFile(filepath.Join("built", name+".json"), text, 0o644)
}

// read returns nil for a file that is missing.
func read(file string) []byte {
	content, _ := os.ReadFile(file)
	return content
}
