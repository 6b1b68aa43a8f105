// Importers is the module that holds Sluice's built-in importers, which
// docs/guides/work.md describes. It is not a public API; only sdk/... is.
package main

import "github.com/sluice/sluice/sdk"

const version = sdk.Version("1.0.0")

func init() {
	sdk.Importer("beads", beads, version, sdk.Description("Reads the issues.jsonl of Beads."))
	sdk.Importer("taskmaster", taskMaster, version, sdk.Description("Reads the tasks.json of Task Master."))
}

func main() {}
