package main

import (
	"cmp"
	"slices"

	"github.com/sluice/sluice/sdk"
)

type checksConfig struct {
	Require []string `json:"require" description:"Names of checks that must have a receipt."`
}

func checks(in *sdk.Input, cfg checksConfig) (sdk.Result, error) {
	var failed, awaited []sdk.Finding
	for _, check := range in.Checks {
		switch check.Status {
		case sdk.CheckPassed, sdk.CheckSkipped:
		case sdk.CheckPending:
			awaited = append(awaited, sdk.Findingf("check %q has not finished; wait for it", check.Name))
		default:
			failed = append(failed, sdk.Findingf("check %q did not pass (%s); fix the cause and submit again",
				check.Name, cmp.Or(check.Reason, string(check.Status))))
		}
	}
	for _, name := range cfg.Require {
		if !slices.ContainsFunc(in.Checks, func(check sdk.Check) bool { return check.Name == name }) {
			failed = append(failed, sdk.Findingf("required check %q has no receipt; add it to the policy's checks", name))
		}
	}
	return decide(failed, awaited), nil
}
