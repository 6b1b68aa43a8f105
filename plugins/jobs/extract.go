package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice/sluice/sdk"
	"github.com/sluice/sluice/sdk/abi"
)

func init() {
	sdk.Job("extract", extract, version, sdk.InputsRead, sdk.Description("Has an agent draw facts from finished work, of which Sluice makes notes."))
}

const (
	extractGoal = "Draw from the inputs what later agents in this repository should know."
	// defaultBatch inputs go to one turn, unless they have more than batchBytes together.
	defaultBatch, maxBatch, batchBytes = 10, 50, 96 << 10
	// After so many failed runs in a row, the agent is more likely at fault than its inputs.
	maxFailedRuns = 3
)

var inputSources = []string{"turn", "review", "landing", "transcript"}

type extractConfig struct {
	Sources []string `json:"sources" description:"The raw inputs to draw from: turn, review, landing or transcript. By default, all."`
	Batch   int      `json:"batch" description:"How many inputs one turn is given, up to 50. By default, 10."`
	AtLeast int      `json:"at_least" description:"Wait until so many inputs have gathered, unless a person asks."`
	Focus   string   `json:"focus" description:"What kind of knowledge your team wants most. The agent is told."`
}

func (c extractConfig) Check() error {
	for _, source := range c.Sources {
		if !slices.Contains(inputSources, source) {
			return fmt.Errorf(`"sources" has %q, which is none of %s`, source, strings.Join(inputSources, ", "))
		}
	}
	if c.Batch < 0 || c.Batch > maxBatch {
		return fmt.Errorf(`"batch" must be from 1 to %d`, maxBatch)
	}
	if c.AtLeast < 0 {
		return errors.New(`"at_least" cannot be negative`)
	}
	return nil
}

func (extractConfig) Needs() sdk.JobNeeds { return sdk.JobNeeds{Advice: true} }

type extractState struct {
	// Failed counts the runs in a row that have, since the job was last due.
	Failed int `json:"failed,omitempty"`
}

// extract asks for one turn at a time, so that each sees the notes of the one before.
func extract(in *sdk.JobInput, c extractConfig) (sdk.JobResult, error) {
	var state extractState
	if err := in.LoadState(&state); err != nil {
		return sdk.JobResult{}, err
	}
	if state.Failed++; in.Cause != sdk.CauseAgain || !slices.ContainsFunc(in.Ended, func(o sdk.JobOutcome) bool { return o.Failed }) {
		state.Failed = 0
	}
	if err := in.SaveState(state); err != nil {
		return sdk.JobResult{}, err
	}
	list, err := in.RawInputs(abi.InputsParams{Sources: c.Sources})
	switch {
	case err != nil:
		return sdk.JobResult{}, err
	case len(list.Inputs) == 0:
		return sdk.JobResult{Summary: "no raw input waits"}, nil
	case state.Failed >= maxFailedRuns:
		return sdk.JobResult{Summary: fmt.Sprintf("%d runs in a row have failed, so the inputs wait until it is next due", state.Failed)}, nil
	case list.Waiting < c.AtLeast && in.Cause != sdk.CausePerson && in.Cause != sdk.CauseAgain:
		return sdk.JobResult{Summary: fmt.Sprintf("it waits for %d raw inputs, and has %d", c.AtLeast, list.Waiting)}, nil
	}
	advice := &sdk.JobAdvice{Goal: strings.TrimSpace(extractGoal + "\n\n" + c.Focus), Inputs: nextBatch(list.Inputs, cmp.Or(c.Batch, defaultBatch))}
	return sdk.JobResult{
		Work: []sdk.JobWork{{Advice: advice}}, Again: true, Summary: fmt.Sprintf("it draws from %d of %d raw inputs", len(advice.Inputs), list.Waiting),
	}, nil
}

// nextBatch takes the oldest inputs that have failed no run. The others come last and alone, so that
// a bad one holds up no other, and takes none with it when it is set aside.
func nextBatch(inputs []abi.RawInput, most int) (ids []string) {
	slices.SortStableFunc(inputs, func(a, b abi.RawInput) int { return a.Failures - b.Failures })
	size := 0
	for _, input := range inputs {
		if size += input.Size; ids != nil && (input.Failures > 0 || len(ids) == most || size > batchBytes) {
			break
		}
		ids = append(ids, input.ID)
	}
	return ids
}
