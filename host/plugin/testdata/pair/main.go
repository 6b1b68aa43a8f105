// Pair is a module with two gates that request capabilities and use none.
package main

import "github.com/sluice/sluice/sdk"

func init() {
	sdk.Gate("reader", pass, sdk.RepoRead, sdk.ChangeRead)
	sdk.Gate("idler", pass)
}

func pass(*sdk.Input, struct{}) (sdk.Result, error) { return sdk.Pass(), nil }

func main() {}
