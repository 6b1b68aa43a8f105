package plugin

import (
	"cmp"
	"slices"

	"github.com/sluice/sluice/runtime"
	"github.com/sluice/sluice/sdk/abi"
)

// Covers reports whether a set has the capability, either whole or with the very
// same narrowing.
func Covers(set []abi.Capability, c abi.Capability) bool {
	whole, _ := c.Split()
	return slices.Contains(set, c) || slices.Contains(set, whole)
}

// Beyond returns the grants that an earlier set does not cover.
func Beyond(earlier, grants []abi.Capability) []abi.Capability {
	return slices.DeleteFunc(append([]abi.Capability{}, grants...), func(c abi.Capability) bool { return Covers(earlier, c) })
}

func checkGrant(grant abi.Capability) error {
	if _, narrowing := grant.Split(); narrowing != "" {
		return cmp.Or(runtime.CheckCapability(grant), CheckPattern(narrowing))
	}
	return runtime.CheckCapability(grant)
}

// chooseGrants answers each request with the grants that the operator chose for
// its capability, else with those granted before, so that an upgrade keeps a
// narrowing, else in full.
func chooseGrants(requested, chosen, before []abi.Capability) []abi.Capability {
	grants := []abi.Capability{}
	for _, request := range requested {
		answer := within(request, chosen)
		if len(answer) == 0 {
			answer = within(request, before)
		}
		if len(answer) == 0 {
			answer = []abi.Capability{request}
		}
		grants = append(grants, answer...)
	}
	slices.Sort(grants)
	return slices.Compact(grants)
}

// within returns the grants that a request covers.
func within(request abi.Capability, grants []abi.Capability) []abi.Capability {
	return slices.DeleteFunc(slices.Clone(grants), func(c abi.Capability) bool { return !Covers([]abi.Capability{request}, c) })
}
