package fault

// The codes of the openspec commands, which exit with 1 for every failure, as the
// tool that they stand in for does.
var (
	InvalidSpec = Code{"invalid_spec", KindFailed}
	SpecRefused = Code{"spec_refused", KindFailed}
	SpecUsage   = Code{"usage", KindFailed}
)
