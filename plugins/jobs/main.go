// Jobs is the module that holds Sluice's built-in jobs, which docs/guides/jobs.md describes. Each
// registers itself in its own file. It is not a public API; only sdk/... is.
package main

import "github.com/sluice/sluice/sdk"

const version = sdk.Version("1.0.0")

func main() {}
