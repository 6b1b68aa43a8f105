package gate

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/sys/jsonc"
	"github.com/sluice/sluice/sdk/abi"
)

// Override sets one gate's verdict aside. Who may give one, and for what
// content, is for the caller to enforce.
type Override struct {
	Gate   string `json:"gate"`
	By     string `json:"by"`
	Reason string `json:"reason"`
}

// Check refuses an override that does not say who gave it and why, or whose
// gate is not among names. Those should be all the policy's gates, whether or
// not their conditions hold.
func (o Override) Check(names []string) error {
	switch {
	case !slices.Contains(names, o.Gate):
		return fault.NotFound.New("there is no gate %.80q to override%s", o.Gate, jsonc.Suggest(o.Gate, names)).
			WithHint("The gates are: %s.", cmp.Or(strings.Join(names, ", "), "none"))
	case strings.TrimSpace(o.By) == "":
		return fault.Invalid.New("the override of gate %s does not say who gave it", o.Gate).WithHint("Name the person who answers for it.")
	case strings.TrimSpace(o.Reason) == "":
		return fault.Invalid.New("the override of gate %s has no reason", o.Gate).WithHint("Say why this change may pass; that is kept with the decision.")
	}
	return nil
}

// ApplyOverrides marks each ruling that did not pass with the last override
// of its gate. The ruling keeps the gate's own verdict and findings, so that
// it can be replayed, but [Ruling.Effect] is then a pass.
func ApplyOverrides(rulings []Ruling, overrides []Override) {
	for _, override := range overrides {
		for i, ruling := range rulings {
			if ruling.Gate == override.Gate && ruling.Verdict != abi.Pass {
				rulings[i].Override = &override
			}
		}
	}
}
