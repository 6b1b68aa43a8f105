// Typecheck checks this module and its tests for each GOOS given. It reads source,
// and so takes a tenth of the time of go vet, which first compiles every dependency.
//
// It is not a public API; only sdk/... is.
package main

import (
	"log"
	"os"

	"golang.org/x/tools/go/packages"
)

func main() {
	log.SetFlags(0)
	for _, system := range os.Args[1:] {
		loaded, err := packages.Load(&packages.Config{
			Mode: packages.NeedImports | packages.NeedDeps | packages.NeedTypes | packages.NeedSyntax,
			Env:  append(os.Environ(), "GOOS="+system, "CGO_ENABLED=0"), BuildFlags: []string{"-tags=e2e"}, Tests: true,
		}, "./...")
		if err != nil {
			log.Fatal(err)
		}
		if packages.PrintErrors(loaded) > 0 {
			log.Fatalf("the source has errors on %s", system)
		}
	}
}
