// Bare loads a module through the compile cache and makes one call, of the
// approvals gate unless a plugin and a method follow the module's path. No
// command that runs a plugin can be faster.
//
// It is not a public API; only sdk/... is.
package main

import (
	"context"
	"log"
	"os"

	"github.com/sluice/sluice/runtime"
	"github.com/sluice/sluice/sdk/abi"
)

func main() {
	ctx := context.Background()
	wasm, err := os.ReadFile(os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	module, err := runtime.New(os.Getenv("SLUICE_CACHE_DIR")).Load(ctx, wasm)
	if err != nil {
		log.Fatal(err)
	}
	call := runtime.Call{Plugin: "approvals", Method: abi.MethodEvaluate, Input: []byte("{}")}
	if len(os.Args) == 4 {
		call.Plugin, call.Method = os.Args[2], os.Args[3]
	}
	if _, err := module.Call(ctx, call); err != nil {
		log.Fatal(err)
	}
}
