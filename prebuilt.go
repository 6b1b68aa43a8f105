//go:build prebuilt

package sluice

import (
	"context"
	"embed"
)

// built is written by "go run ./internal/prebuild".
//
//go:embed built/*.wasm built/*.sha256
var built embed.FS

func builtins() []string { return wildcards(built, "built/*.wasm") }

func builtin(_ context.Context, _, name string) ([]byte, error) {
	return built.ReadFile("built/" + name + ".wasm")
}

func builtinDigest(_ context.Context, _, name string) (string, error) {
	digest, err := built.ReadFile("built/" + name + ".sha256")
	return string(digest), err
}
