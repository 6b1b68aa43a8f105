package spec

import "github.com/sluice/sluice/sdk/abi"

// What validators are asked and what they answer, under the names that surfaces use.
type (
	// Selection says which items to validate.
	Selection = abi.ValidateInput
	// ItemType tells a change from a spec.
	ItemType = abi.ItemType
	// Level is how grave an issue is.
	Level = abi.Level
	// Summary is one item of a listing.
	Summary = abi.Summary
	// Totals count the requirements that an archive changes.
	Totals = abi.Totals
	// Confirmation is a question to settle before archiving.
	Confirmation = abi.Confirmation
	// Refusal is why a request cannot be met.
	Refusal = abi.Refusal
)

// The types of item, and the levels that can fail one.
const (
	ItemChange   = abi.ItemChange
	ItemSpec     = abi.ItemSpec
	LevelError   = abi.LevelError
	LevelWarning = abi.LevelWarning
)

// NoRoot is the code of the refusal that a folder is in no project.
const NoRoot = abi.RefusalNoRoot
