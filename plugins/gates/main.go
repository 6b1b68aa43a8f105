// Gates is the module that holds Sluice's built-in gates, which docs/gates.md
// describes. It is not a public API; only sdk/... is.
package main

import "github.com/sluice/sluice/sdk"

const version = sdk.Version("1.0.0")

func init() {
	sdk.Gate("approvals", approvals, version,
		sdk.Description("Waits until enough reviewers have passed the change."))
	sdk.Gate("owners", owners, version, sdk.RepoRead.Only("**/CODEOWNERS"),
		sdk.Description("Waits until the code owners of each changed path have passed the change."))
	sdk.Gate("checks", checks, version,
		sdk.Description("Refuses a change whose checks did not pass."))
	sdk.Gate("scope", scope, version,
		sdk.Description("Keeps a change inside its task's files and leases."))
	sdk.Gate("protected-paths", protectedPaths, version,
		sdk.Description("Refuses a change to a protected path, and holds one to what judges changes."))
	sdk.Gate("size", size, version, sdk.RepoRead,
		sdk.Description("Refuses a change that is too large to review."))
	sdk.Gate("companion", companion, version,
		sdk.Description("Refuses a change to some files that leaves their companions alone."))
	sdk.Gate("message", message, version,
		sdk.Description("Holds titles, descriptions and commit trailers to a convention."))
	sdk.Gate("banned", banned, version, sdk.ChangeRead, sdk.RepoRead,
		sdk.Description("Refuses a change that adds banned text."))
	sdk.Gate("secrets", secrets, version, sdk.ChangeRead, sdk.RepoRead,
		sdk.Description("Refuses a change that adds a provider's key or a private key."))
	sdk.Gate("test-integrity", testIntegrity, version, sdk.ChangeRead, sdk.RepoRead,
		sdk.Description("Refuses a change that deletes, skips or weakens tests, or narrows how they run."))
	sdk.Gate("blast-radius", blastRadius, version, sdk.EvidenceRead,
		sdk.Description("Waits for more reviews of a change on which much depends."))
	sdk.Gate("openspec", openspecGate, version, sdk.RepoRead,
		sdk.Description("Refuses a change that breaks an OpenSpec spec, or that lacks a delta."))
}

func main() {}
