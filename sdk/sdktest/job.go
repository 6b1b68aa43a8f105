package sdktest

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/sluice/sluice/sdk"
	"github.com/sluice/sluice/sdk/abi"
	"github.com/sluice/sluice/sdk/internal/guest"
)

// JobCase is one call of a job. Every field is optional.
type JobCase struct {
	// Case has the Config and the Grants, and what the job may read. After is the tip of the target.
	// Before is the commit that the job has last seen, and if it is nil there is none.
	Case
	// Cause is by default the schedule, or an event if there are Events.
	Cause sdk.JobCause
	// Now is by default 09:00 UTC on Monday, 5 January 2026.
	Now, Last time.Time
	// State is JSON, such as that of the last call's result.
	State  string
	Events []sdk.LogEvent
	Ended  []sdk.JobOutcome
	// Inputs are what [sdk.JobInput.RawInputs] selects from, oldest first.
	Inputs []abi.RawInput
}

// RunJob is [PlanJob] for a job that should answer. It ends the test otherwise.
func RunJob(tb testing.TB, job string, c JobCase) sdk.JobResult {
	tb.Helper()
	result, err := PlanJob(job, c)
	endOn(tb, abi.KindJob, job, err)
	return result
}

// PlanJob calls a job that was registered with [sdk.Job]. An error means that the case is malformed,
// that `sluice policy apply` would refuse its Config, or that the job has failed.
func PlanJob(job string, c JobCase) (sdk.JobResult, error) {
	plugin, err := guest.Find(job)
	if err != nil {
		return sdk.JobResult{}, err
	}
	if c.State != "" && !json.Valid([]byte(c.State)) {
		return sdk.JobResult{}, errors.New("the case's State is not JSON")
	}
	in := c.input(job)
	if c.Before == nil { // nothing is known to have changed
		c.Before = c.After
	}
	h, err := newHost(c.Case, plugin.Capabilities)
	if err != nil {
		return sdk.JobResult{}, err
	}
	h.inputs = c.Inputs
	call := h.call(job)
	call.Method = abi.MethodCheckJob
	if _, err := ask[sdk.JobNeeds](nil, call, struct{}{}); err != nil {
		return sdk.JobResult{}, err
	}
	call.Method = abi.MethodPlan
	return ask[sdk.JobResult](h.answer, call, in)
}

func (c JobCase) input(job string) abi.JobInput {
	in := abi.JobInput{
		Job: job, Cause: cmp.Or(c.Cause, sdk.CauseSchedule), Now: "2026-01-05T09:00:00Z", State: json.RawMessage(c.State),
		Tip: objectID("commit", "head"), Events: c.Events, Ended: c.Ended,
	}
	if c.Cause == "" && len(c.Events) > 0 {
		in.Cause = sdk.CauseEvent
	}
	if !c.Now.IsZero() {
		in.Now = c.Now.Format(time.RFC3339)
	}
	if !c.Last.IsZero() {
		in.Last = c.Last.Format(time.RFC3339)
	}
	if c.Before != nil {
		in.Since = objectID("commit", "base")
	}
	return in
}

func (h *host) listInputs(p abi.InputsParams, _ scope) (any, error) {
	inputs := slices.DeleteFunc(append([]abi.RawInput{}, h.inputs...), func(in abi.RawInput) bool {
		return len(p.Sources) > 0 && !slices.Contains(p.Sources, in.Source)
	})
	list := abi.InputList{Inputs: inputs, Waiting: len(inputs)}
	if p.Limit > 0 {
		list.Inputs = inputs[:min(p.Limit, len(inputs))]
	}
	return list, nil
}
