//go:build prebuilt

package sluice

import (
	"context"
	"embed"
	"io"
	"runtime"

	"github.com/sluice/sluice/host/sys/pack"
)

// built is written by "go run ./internal/prebuild". A module is unpacked only to be
// compiled or stored, which happens once.
//
//go:embed built/modules.zst built/*.sha256 built/*.json
var built embed.FS

func builtins() []string { return wildcards(built, "built/*.sha256") }

func builtin(_ context.Context, _, name string) ([]byte, error) {
	archive, err := built.Open("built/modules.zst")
	if err != nil {
		return nil, err
	}
	defer archive.Close()
	return pack.Extract(archive, name)
}

func builtinDigest(_ context.Context, _, name string) (string, error) {
	digest, err := built.ReadFile("built/" + name + ".sha256")
	return string(digest), err
}

func builtinDescription(name string) []byte {
	manifest, _ := built.ReadFile("built/" + name + ".json")
	return manifest
}

func builtinImage(name string) *pack.Frames {
	file, err := images.Open("built/" + runtime.GOARCH + "/" + name + ".zst")
	if err != nil {
		return nil
	}
	var base *pack.Frames
	if name != BaseImage {
		base = builtinImage(BaseImage)
	}
	image, _ := pack.Open(file.(io.ReaderAt), base) // without it, the module is compiled
	return image
}
