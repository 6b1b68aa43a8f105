package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/sdk"
	"github.com/sluice/sluice/sdk/abi"
	"github.com/sluice/sluice/sdk/sdktest"
)

func TestExtract_Batches(t *testing.T) {
	fresh := func(id string, size int) abi.RawInput { return abi.RawInput{ID: id, Source: "turn", Size: size} }
	failed := func(id string, n int) abi.RawInput { return abi.RawInput{ID: id, Source: "review", Failures: n} }
	for name, c := range map[string]struct {
		config string
		inputs []abi.RawInput
		want   []string
	}{
		"by count":           {`{"batch": 2}`, []abi.RawInput{fresh("a", 1), fresh("b", 1), fresh("c", 1)}, []string{"a", "b"}},
		"by size":            {`{}`, []abi.RawInput{fresh("a", 60<<10), fresh("b", 60<<10)}, []string{"a"}},
		"fresh ones first":   {`{}`, []abi.RawInput{failed("a", 1), fresh("b", 1), fresh("c", 1)}, []string{"b", "c"}},
		"failed ones alone":  {`{}`, []abi.RawInput{failed("a", 2), failed("b", 1), failed("c", 1)}, []string{"b"}},
		"of the sources set": {`{"sources": ["review"]}`, []abi.RawInput{fresh("a", 1), failed("b", 0)}, []string{"b"}},
	} {
		result := sdktest.RunJob(t, "extract", sdktest.JobCase{Case: sdktest.Case{Config: c.config}, Inputs: c.inputs})
		require.Len(t, result.Work, 1, name)
		assert.Equal(t, c.want, result.Work[0].Advice.Inputs, name)
		assert.True(t, result.Again, name)
	}
}

func TestExtract_Waits(t *testing.T) {
	one, failed := []abi.RawInput{{ID: "a", Source: "turn"}}, []sdk.JobOutcome{{Failed: true}}
	few := sdktest.Case{Config: `{"at_least": 2}`}
	for summary, c := range map[string]sdktest.JobCase{
		"no raw input waits":          {},
		"waits for 2 raw inputs":      {Case: few, Cause: sdk.CauseSchedule, Inputs: one},
		"3 runs in a row have failed": {Cause: sdk.CauseAgain, State: `{"failed": 2}`, Ended: failed, Inputs: one},
	} {
		result := sdktest.RunJob(t, "extract", c)
		assert.Contains(t, result.Summary, summary)
		assert.True(t, result.Work == nil && !result.Again, summary)
	}
	assert.NotEmpty(t, sdktest.RunJob(t, "extract", sdktest.JobCase{Case: few, Cause: sdk.CausePerson, State: `{"failed": 3}`, Inputs: one}).Work)
}
