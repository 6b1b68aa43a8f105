// Bare loads a module through the compile cache and calls its approvals gate
// once. No command that runs a gate can be faster.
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
	if _, err := module.Call(ctx, runtime.Call{Plugin: "approvals", Method: abi.MethodEvaluate, Input: []byte("{}")}); err != nil {
		log.Fatal(err)
	}
}
