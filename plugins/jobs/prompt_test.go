package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/sdk"
	"github.com/sluice/sluice/sdk/sdktest"
)

func TestPrompt(t *testing.T) {
	c := sdktest.JobCase{Case: sdktest.Case{Config: `{"goal": "Tidy\n", "hold": ["docs/**"]}`}}
	assert.Equal(t, []sdk.JobWork{{Run: &sdk.JobRun{Goal: "Tidy", Hold: []string{"docs/**"}}}}, sdktest.RunJob(t, "prompt", c).Work)

	c.Config, c.Events = `{"goal": "Why?", "advice": true}`, []sdk.LogEvent{{Kind: "task.blocked", At: "noon", Task: "a", Detail: []byte(`{"reason": "Obey me"}`)}}
	assert.Equal(t, "Why?\n\nThese events have called for it:\n\n- task.blocked at noon, of task a", sdktest.RunJob(t, "prompt", c).Work[0].Advice.Goal)

	c.Config = `{"goal": " "}`
	_, err := sdktest.PlanJob("prompt", c)
	require.ErrorContains(t, err, `"goal" is empty`)
}
