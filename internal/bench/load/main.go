// Load type-checks the packages of a module and their tests, and does nothing with them.
//
// It is not a public API; only sdk/... is.
package main

import (
	"fmt"
	"log"

	"golang.org/x/tools/go/packages"
)

func main() {
	loaded, err := packages.Load(&packages.Config{Mode: packages.LoadAllSyntax, Tests: true}, "./...")
	if err != nil || len(loaded) == 0 {
		log.Fatal("nothing was loaded: ", err)
	}
	fmt.Println(len(loaded))
}
