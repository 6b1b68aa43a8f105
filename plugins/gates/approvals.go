package main

import "github.com/sluice/sluice/sdk"

type approvalsConfig struct {
	Min int `json:"min" default:"1" minimum:"0" description:"How many reviewers must pass the change."`
}

// approvals can simply count, because the host gives one review for each
// reviewer and none by an author.
func approvals(in *sdk.Input, cfg approvalsConfig) (sdk.Result, error) {
	passes := 0
	for _, review := range in.Reviews {
		if review.Verdict == sdk.ReviewPass {
			passes++
		}
	}
	if passes >= cfg.Min {
		return sdk.Pass(), nil
	}
	return sdk.Pending(sdk.Findingf("has %d of %d approvals; ask for a review from someone who did not write the change", passes, cfg.Min)), nil
}
