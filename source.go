//go:build !prebuilt

package sluice

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"embed"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"
	_ "github.com/pelletier/go-toml/v2" // so that `go install` fetches each of pluginLibraries, and first use needs no network
	_ "github.com/tailscale/hujson"     // likewise
	_ "go.starlark.net/syntax"          // likewise
	_ "go.yaml.in/yaml/v3"              // likewise
	_ "golang.org/x/mod/modfile"        // likewise

	"github.com/sluice/sluice/host/sys/pack"
)

//go:embed plugins
var plugins embed.FS

//go:embed go.sum
var goSum []byte

// pluginLibraries are the modules that built-ins need besides the SDK.
var pluginLibraries = []string{"github.com/pelletier/go-toml/v2", "github.com/tailscale/hujson", "go.starlark.net", "go.yaml.in/yaml/v3", "golang.org/x/mod"}

const (
	lockPoll     = 50 * time.Millisecond
	digestSuffix = ".sha256"
)

func builtins() []string { return wildcards(plugins, "plugins/*/main.go") }

func builtinDescription(string) []byte { return nil }

func builtinImage(string) *pack.Frames { return nil }

// builtinDigest reads what was noted when the module was built, since nearly every command asks.
func builtinDigest(ctx context.Context, cacheDir, name string) (string, error) {
	module, err := builtinFile(ctx, cacheDir, name)
	if err != nil {
		return "", err
	}
	if digest, _ := os.ReadFile(module + digestSuffix); len(digest) == 2*sha256.Size {
		return string(digest), nil
	}
	return hashFile(module)
}

func hashFile(name string) (string, error) {
	content, err := os.ReadFile(name)
	return fmt.Sprintf("%x", sha256.Sum256(content)), err
}

func builtin(ctx context.Context, cacheDir, name string) ([]byte, error) {
	module, err := builtinFile(ctx, cacheDir, name)
	if err != nil {
		return nil, err
	}
	return os.ReadFile(module)
}

// builtinFile builds a module, unless the cache has it.
func builtinFile(ctx context.Context, cacheDir, name string) (string, error) {
	if cacheDir == "" {
		return "", fmt.Errorf("the built-in %s must be built, and there is no cache folder to keep them in", name)
	}
	sum, err := fingerprint()
	if err != nil {
		return "", err
	}
	module := filepath.Join(cacheDir, BuiltinDir, fmt.Sprintf("%s-%x.wasm", name, sum[:16]))
	if _, err := os.Stat(module); err == nil {
		return module, nil
	}
	if err := buildOnce(ctx, name, module); err != nil {
		return "", fmt.Errorf("build the built-in %s, which only a binary from make or a release holds ready: %w", name, err)
	}
	return module, nil
}

// sources returns a Go module with all that built-ins are made of.
func sources() (map[string][]byte, error) {
	module, err := SDKModule()
	if err != nil {
		return nil, err
	}
	for line := range strings.Lines(goMod) {
		if path, _, _ := strings.Cut(strings.TrimSpace(line), " "); slices.Contains(pluginLibraries, path) {
			module["go.mod"] = append(module["go.mod"], "require"+line...)
		}
	}
	module["go.sum"] = goSum
	return module, addSources(module, plugins)
}

var fingerprint = sync.OnceValues(func() ([]byte, error) {
	files, err := sources()
	hash := sha256.New()
	for _, name := range slices.Sorted(maps.Keys(files)) {
		fmt.Fprintf(hash, "%q %d\n", name, len(files[name]))
		hash.Write(files[name])
	}
	return hash.Sum(nil), err
})

// buildOnce writes module, whole or not at all, unless another process does so
// first.
func buildOnce(ctx context.Context, name, module string) error {
	if err := os.MkdirAll(filepath.Dir(module), 0o700); err != nil {
		return err
	}
	lock := flock.New(module + ".lock")
	if _, err := lock.TryLockContext(ctx, lockPoll); err != nil {
		return err
	}
	defer lock.Close()
	if _, err := os.Stat(module); err == nil {
		return nil
	}

	files, err := sources()
	if err != nil {
		return err
	}
	// The name is fixed, so what a killed build left goes with the next one.
	work := module + ".src"
	defer os.RemoveAll(work)
	for file, content := range files {
		target := filepath.Join(work, filepath.FromSlash(file))
		if err := errors.Join(os.MkdirAll(filepath.Dir(target), 0o700), os.WriteFile(target, content, 0o600)); err != nil {
			return err
		}
	}
	out := filepath.Join(work, rand.Text()+".wasm")
	if err := BuildPlugin(ctx, filepath.Join(work, "plugins", name), out); err != nil {
		return err
	}
	digest, err := hashFile(out)
	if err := errors.Join(err, os.WriteFile(module+digestSuffix, []byte(digest), 0o600), syncFile(module+digestSuffix), syncFile(out)); err != nil {
		return err
	}
	return os.Rename(out, module)
}

func syncFile(name string) error {
	file, err := os.OpenFile(name, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}
