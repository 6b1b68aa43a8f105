package main

import (
	"testing"

	"github.com/sluice/sluice/sdk"
	"github.com/sluice/sluice/sdk/sdktest"
)

func TestTasksShareTheBudget(t *testing.T) {
	const clean, silenced = "f()\n", "f() # noqa\n"
	var state map[string]string
	for _, step := range []struct {
		name, board, before, after string
		want                       sdk.Verdict
	}{
		{"the first fits", "api", clean, silenced, sdk.VerdictPass},
		{"the second does not", "api", clean, silenced, sdk.VerdictFail},
		{"another board has its own", "web", clean, silenced, sdk.VerdictPass},
		{"editing one is free", "api", silenced, "g() # noqa\n", sdk.VerdictPass},
		{"removing one pays back", "api", silenced, clean, sdk.VerdictPass},
		{"so that another fits", "api", clean, silenced, sdk.VerdictPass},
	} {
		got := sdktest.Run(t, "debt-budget", sdktest.Case{
			Config: `{"budget": 1}`,
			Task:   sdk.Task{Board: step.board},
			Before: sdktest.Files{"a.py": step.before},
			After:  sdktest.Files{"a.py": step.after},
			State:  state,
		})
		if got.Verdict != step.want {
			t.Fatalf("%s: got %+v, want %s", step.name, got, step.want)
		}
		state = got.State
	}
}
