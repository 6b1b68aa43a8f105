// Package sluice carries what the binary needs from its own source tree: the
// built-in plugin modules and the source of the SDK. The command itself is
// cmd/sluice.
//
// With the build tag "prebuilt", which make sets, the modules are embedded, with their
// manifests and some of their machine code. Without it their source is,
// and each is built on first use.
//
// It is not a public API; only sdk/... is.
package sluice

import (
	"context"
	"embed"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/sluice/sluice/host/sys/pack"
)

//go:embed sdk
var sdk embed.FS

//go:embed go.mod
var goMod string

//go:embed plugins/*/manifest.json
var manifests embed.FS

// BuiltinDir is the folder of the cache that has the modules which were built on first use.
const BuiltinDir = "builtin"

// BaseImage is the module against whose machine code that of the others is compressed.
const BaseImage = "gates"

// SDK returns the contents of the sdk folder, tests included.
func SDK() fs.FS {
	folder, _ := fs.Sub(sdk, "sdk") // it fails only for a malformed name
	return folder
}

// SDKModule returns, by path, the files of a Go module that has this one's name
// and holds only the SDK. It requires nothing, and so builds offline.
func SDKModule() (map[string][]byte, error) {
	var header []byte
	for line := range strings.Lines(goMod) {
		if strings.HasPrefix(line, "module ") || strings.HasPrefix(line, "go ") {
			header = append(header, line...)
		}
	}
	module := map[string][]byte{"go.mod": header}
	return module, addSources(module, sdk)
}

// addSources adds a tree's files to a Go module, but not its tests, nor the SDK
// of another language.
func addSources(module map[string][]byte, tree embed.FS) error {
	return fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		if path.Base(name) == "testdata" || name == "sdk/assemblyscript" {
			return fs.SkipDir
		}
		if err != nil || entry.IsDir() || strings.HasSuffix(name, "_test.go") {
			return err
		}
		module[name], err = tree.ReadFile(name)
		return err
	})
}

// Builtins lists the built-in modules: one for each plugins/NAME/main.go. Each
// holds the plugins of one kind, whose plural is its name, or has a [BuiltinManifest].
func Builtins() []string { return builtins() }

// BuiltinManifest returns what a module that few policies use says of itself, so that the
// others need neither build nor load it. For any other module it returns nil.
func BuiltinManifest(name string) []byte {
	manifest, _ := manifests.ReadFile("plugins/" + name + "/manifest.json")
	return manifest
}

// BuiltinDescription returns the manifest of any module that the binary embeds, or else nil.
func BuiltinDescription(name string) []byte { return builtinDescription(name) }

// BuiltinImage returns a module's machine code, or nil if the binary has none for this architecture.
func BuiltinImage(name string) *pack.Frames { return builtinImage(name) }

// wildcards returns what the one "*" of a pattern stands for in a tree.
func wildcards(tree fs.FS, pattern string) []string {
	before, after, _ := strings.Cut(pattern, "*")
	names, _ := fs.Glob(tree, pattern) // it fails only for a malformed pattern
	for i, name := range names {
		names[i] = name[len(before) : len(name)-len(after)]
	}
	return names
}

// Builtin returns the bytes of a built-in module. A binary that does not embed
// them needs Go the first time, and keeps the result beneath cacheDir.
func Builtin(ctx context.Context, cacheDir, name string) ([]byte, error) {
	if err := checkBuiltin(name); err != nil {
		return nil, err
	}
	return builtin(ctx, cacheDir, name)
}

// BuiltinDigest returns the SHA-256 of what [Builtin] returns, in hex. For an
// embedded module it reads and hashes nothing.
func BuiltinDigest(ctx context.Context, cacheDir, name string) (string, error) {
	if err := checkBuiltin(name); err != nil {
		return "", err
	}
	return builtinDigest(ctx, cacheDir, name)
}

func checkBuiltin(name string) error {
	if !slices.Contains(Builtins(), name) {
		return fmt.Errorf("there is no built-in module %q", name)
	}
	return nil
}
