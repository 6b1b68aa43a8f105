package sluice

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/sluice/sluice/host/sys/lookpath"
)

// ErrNoGo means that a plugin had to be built, and Go is not installed.
var ErrNoGo = errors.New("the go command is not on PATH (one inside the repository does not count); install Go from https://go.dev/dl")

// ErrBuild means that Go refused a plugin's source.
var ErrBuild = errors.New("go build failed")

// BuildPlugin compiles the Go main package in dir to the Wasm module out. The
// same source and toolchain give the same bytes, wherever they are.
func BuildPlugin(ctx context.Context, dir, out string) error {
	goCommand, err := lookpath.Find("go", dir)
	if err != nil {
		return ErrNoGo
	}
	if out, err = filepath.Abs(out); err != nil {
		return err
	}
	// Panics still show files and lines without the symbols that -s drops.
	cmd := lookpath.Command(ctx, dir, nil, goCommand, "build", "-buildmode=c-shared", "-trimpath", "-ldflags=-s -buildid=", "-o", out, ".")
	// GOFLAGS must not be empty, or the user's own, such as -race, would apply.
	cmd.Env = append(cmd.Env, "GOOS=wasip1", "GOARCH=wasm", "CGO_ENABLED=0", "GOWORK=off", "GOFLAGS=-buildvcs=false")
	output, err := cmd.CombinedOutput()
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case len(output) > 0:
		return fmt.Errorf("%w:\n%s", ErrBuild, bytes.TrimSpace(output))
	}
	return fmt.Errorf("go build: %w", err)
}
