package main

import (
	"cmp"
	"slices"

	"github.com/sluice/sluice/sdk"
)

type checksConfig struct {
	Require []string `json:"require" description:"Names of checks that must have a receipt, and that only the policy's own condition may skip."`
}

func checks(in *sdk.Input, cfg checksConfig) (sdk.Result, error) {
	var failed, awaited []sdk.Finding
	for _, check := range in.Checks {
		switch check.Status {
		case sdk.CheckPassed:
		case sdk.CheckSkipped:
			if check.External && slices.Contains(cfg.Require, check.Name) {
				failed = append(failed, sdk.Findingf("required check %q was skipped; have it run", check.Name).Under("checks.skipped"))
			}
		case sdk.CheckPending:
			advice := "has not finished; wait for it"
			if check.Reason != "" {
				advice = "is pending: " + check.Reason
			}
			awaited = append(awaited, sdk.Findingf("check %q %s", check.Name, advice).Under("checks.pending"))
		default:
			failed = append(failed, sdk.Findingf("check %q did not pass (%s); fix the cause and submit again",
				check.Name, cmp.Or(check.Reason, string(check.Status))).Under("checks.failed"))
		}
	}
	for _, name := range cfg.Require {
		if !slices.ContainsFunc(in.Checks, func(check sdk.Check) bool { return check.Name == name }) {
			failed = append(failed, sdk.Findingf("required check %q has no receipt; add it to the policy's checks", name).Under("checks.missing"))
		}
	}
	return decide(failed, awaited), nil
}
