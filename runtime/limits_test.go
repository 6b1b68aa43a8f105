package runtime_test

import (
	"context"
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/runtime"
	"github.com/sluice/sluice/sdk/abi"
)

// A call that needs exactly a limit is whole, and one that needs a unit more
// has no output at all.
func TestCall_LimitsAtTheirEdge(t *testing.T) {
	const request = `{"method":"tasks.read"}`
	guest := loadGuest(t)
	call := runtime.Call{Plugin: "pass", Config: script{Ask: []string{request, request}}.config()}
	whole, err := guest.Call(t.Context(), call)
	require.NoError(t, err)
	input, err := json.Marshal(abi.Call{Plugin: call.Plugin, Config: call.Config})
	require.NoError(t, err)

	for name, test := range map[string]struct {
		limit *int
		needs int
		cause runtime.Cause
	}{
		"input":      {&call.Limits.Input, len(input), runtime.CauseInput},
		"output":     {&call.Limits.Output, len(whole.Output), runtime.CauseOutput},
		"log":        {&call.Limits.Log, len(whole.Log), runtime.CauseOutput},
		"host calls": {&call.Limits.HostCalls, 2, runtime.CauseHostCalls},
		"request":    {&call.Limits.Request, len(request), runtime.CauseHostCalls},
		"record":     {&call.Limits.Record, 2 * (len(request) + len(whole.Exchanges[0].Reply)), runtime.CauseHostCalls},
	} {
		t.Run(name, func(t *testing.T) {
			call.Limits = runtime.Limits{}
			*test.limit = test.needs
			result, err := guest.Call(t.Context(), call)
			require.NoError(t, err)
			require.Equal(t, whole, result)

			*test.limit--
			result, err = guest.Call(t.Context(), call)
			requireBlame(t, err, test.cause, "limit")
			require.Nil(t, result.Output)
		})
	}
}

func TestCall_TimeGrowsOnceWithWhatIsServed(t *testing.T) {
	host := func(ctx context.Context, _ abi.Request, _ runtime.Scope) (any, error) {
		runtime.Served(ctx, "the same file", 8<<20)
		return 1, nil
	}
	_, err := loadGuest(t).Call(t.Context(), runtime.Call{
		Plugin: "flood-calls", Config: script{Say: `{"method":"tasks.read"}`}.config(), Grants: []abi.Capability{abi.TasksRead}, Host: host,
		Limits: runtime.Limits{Time: brief.Time, HostCalls: 1 << 30, Record: 1 << 30},
	})
	requireBlame(t, err, runtime.CauseTimeout, "time limit of 300ms, and 300ms more for what it read")
}
