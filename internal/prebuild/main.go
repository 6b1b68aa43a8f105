// Prebuild writes each built-in module and its digest to the built folder,
// from where the build tag "prebuilt" embeds them. Run it from the root of the
// repository, without that tag.
//
// It is not a public API; only sdk/... is.
package main

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"

	"github.com/sluice/sluice"
)

func main() {
	for _, name := range sluice.Builtins() {
		if err := prebuild(context.Background(), name); err != nil {
			fmt.Fprintf(os.Stderr, "prebuild %s: %v\n", name, err)
			os.Exit(1)
		}
	}
}

func prebuild(ctx context.Context, name string) error {
	stem := filepath.Join("built", name)
	if err := sluice.BuildPlugin(ctx, filepath.Join("plugins", name), stem+".wasm"); err != nil {
		return err
	}
	wasm, err := os.ReadFile(stem + ".wasm")
	if err != nil {
		return err
	}
	return os.WriteFile(stem+".sha256", fmt.Appendf(nil, "%x", sha256.Sum256(wasm)), 0o644)
}
