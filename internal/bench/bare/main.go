// Bare loads a module through the compile cache and makes one call. Its arguments
// are the module's path and SHA-256, a plugin and a method. No command that runs a
// plugin can be faster.
//
// It is not a public API; only sdk/... is.
package main

import (
	"context"
	"log"
	"os"

	"github.com/sluice/sluice/runtime"
)

func main() {
	ctx, rt := context.Background(), runtime.New(os.Getenv("SLUICE_CACHE_DIR"))
	path, digest, plugin, method := os.Args[1], os.Args[2], os.Args[3], os.Args[4]
	module := rt.Compiled(ctx, digest)
	if module == nil { // only in the round that warms the cache
		wasm, err := os.ReadFile(path)
		if err != nil {
			log.Fatal(err)
		}
		if module, err = rt.Load(ctx, wasm); err != nil {
			log.Fatal(err)
		}
	}
	if _, err := module.Call(ctx, runtime.Call{Plugin: plugin, Method: method, Input: []byte("{}")}); err != nil {
		log.Fatal(err)
	}
}
