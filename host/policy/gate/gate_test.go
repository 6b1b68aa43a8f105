package gate_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/host/policy/gate"
	"github.com/sluice/sluice/internal/wasmtest"
	"github.com/sluice/sluice/runtime"
	"github.com/sluice/sluice/sdk/abi"
)

// guest holds the runtime's test guest, under the digest "guest".
type guest struct{ module *runtime.Module }

func loadGuest(t *testing.T) guest {
	t.Helper()
	module, err := runtime.New(wasmtest.CacheDir(t)).Load(t.Context(), wasmtest.Build(t, "../../../runtime/testdata/guest"))
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, module.Close(context.Background())) })
	return guest{module}
}

func (g guest) Module(_ context.Context, digest string) (*runtime.Module, error) {
	if digest != "guest" {
		return nil, fmt.Errorf("no module %s", digest)
	}
	return g.module, nil
}

func (g guest) decide(t *testing.T, one gate.Gate, subject gate.Subject) gate.Ruling {
	t.Helper()
	rulings, err := gate.Evaluate(t.Context(), g, []gate.Gate{one}, subject)
	require.NoError(t, err)
	require.Len(t, rulings, 1)
	return rulings[0]
}

// script is the test guest's config.
type script struct {
	Ask   []string `json:"ask"`
	Quiet bool     `json:"quiet"`
	Say   string   `json:"say"`
}

func (s script) as(plugin string) gate.Gate {
	config, _ := json.Marshal(s)
	grants := []abi.Capability{abi.ChangeRead, abi.RepoRead, abi.TasksRead, abi.State}
	return gate.Gate{Name: "my-gate", Plugin: plugin, Digest: "guest", Config: config, Grants: grants}
}

func stored(values map[string]string) gate.Subject {
	return gate.Subject{State: func(_ context.Context, plugin, key string) (json.RawMessage, error) {
		return json.RawMessage(values[plugin+"/"+key]), nil
	}}
}

func TestEvaluate_KeepsOrder(t *testing.T) {
	slow := script{}.as("loop")
	slow.Name, slow.Mode, slow.Limits.Time = "slow", gate.Shadow, 200*time.Millisecond
	rulings, err := gate.Evaluate(t.Context(), loadGuest(t), []gate.Gate{
		slow,
		script{Say: `{"verdict":"pass","later":1}`}.as("say"),
		script{Say: `{"verdict":"pending","findings":[{"message":"wait","path":"a","line":3,"rule":"say.wait"}]}`}.as("say"),
	}, gate.Subject{})
	require.NoError(t, err)

	printed, err := json.Marshal(rulings)
	require.NoError(t, err)
	assert.JSONEq(t, `[
		{"gate":"slow","mode":"shadow","verdict":"fail","findings":[
			{"message":"plugin \"loop\" ran past its time limit of 200ms; raise `+"`limits.timeout`"+` in the policy, list large files under the gate's \"ignore\" if it has one, or have an operator waive the gate with `+"`sluice work override`"+`","path":"","line":0,"rule":"sluice.broken.timeout"}]},
		{"gate":"my-gate","mode":"enforce","verdict":"pass","findings":[]},
		{"gate":"my-gate","mode":"enforce","verdict":"pending","findings":[{"message":"wait","path":"a","line":3,"rule":"say.wait"}]}
	]`, string(printed))
}

func TestEvaluate_BrokenGateFailsAndLeavesNoState(t *testing.T) {
	guest := loadGuest(t)
	for _, test := range []struct {
		plugin, say, want string
		cause             runtime.Cause
	}{
		{"panic", "", "guest/main.go:", runtime.CausePanic},
		{"exit", "", "exited with status 0", runtime.CauseExit},
		{"hoard", "", "256 MiB", runtime.CauseMemory},
		{"say", `null`, `the verdict is ""`, runtime.CauseNonsense},
		{"say", `"pass"`, "a result is", runtime.CauseNonsense},
		{"say", `{"verdict":"PASS"}`, `the verdict is "PASS"`, runtime.CauseNonsense},
		{"say", `{"verdict":"pass","findings":["x"]}`, "a result is", runtime.CauseNonsense},
		{"say", `{"verdict":"pass","findings":[{"line":-1}]}`, "line -1", runtime.CauseNonsense},
	} {
		broken := script{Ask: []string{`{"method":"state.set","params":{"key":"k","value":1}}`}, Say: test.say}.as(test.plugin)
		ruling := guest.decide(t, broken, stored(nil))
		assert.Equal(t, abi.Fail, ruling.Verdict)
		assert.Equal(t, test.cause, ruling.Broken)
		require.Len(t, ruling.Findings, 1)
		assert.Contains(t, ruling.Findings[0].Message, `plugin "`+test.plugin+`"`)
		assert.Contains(t, ruling.Findings[0].Message, test.want)
		assert.Empty(t, ruling.StateWrites)
		assert.Len(t, ruling.Record.Exchanges, 1)
	}

	ruling := guest.decide(t, gate.Gate{Plugin: "lost", Digest: "abc"}, gate.Subject{})
	assert.Equal(t, abi.Fail, ruling.Verdict)
	assert.Equal(t, []abi.Finding{{Message: `plugin "lost" could not be loaded: no module abc`, Rule: "sluice.broken.invalid_module"}}, ruling.Findings)
}

func TestEvaluate_BoundsFindings(t *testing.T) {
	say := `{"verdict":"fail","findings":[{"message":"x` + strings.Repeat("é", 5000) + `"}` + strings.Repeat(`,{"message":"m"}`, 249) + `]}`
	findings := loadGuest(t).decide(t, script{Say: say}.as("say"), gate.Subject{}).Findings
	require.Len(t, findings, 201)
	assert.Equal(t, "x"+strings.Repeat("é", 2047)+"…", findings[0].Message)
	assert.Equal(t, "and 50 more", findings[200].Message)
}

func TestEvaluate_HostFailureDecidesNothing(t *testing.T) {
	guest := loadGuest(t)
	gates := []gate.Gate{script{}.as("loop"), script{Ask: []string{`{"method":"tasks.read"}`}}.as("pass")}

	errDisk := errors.New("disk on fire")
	failing := gate.Subject{Tasks: func(context.Context, abi.TasksReadParams) ([]abi.Task, error) { return nil, errDisk }}
	rulings, err := gate.Evaluate(t.Context(), guest, gates, failing)
	require.ErrorIs(t, err, errDisk)
	assert.Nil(t, rulings)

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	for _, gates := range [][]gate.Gate{gates, nil, {{Digest: "lost"}}} {
		_, err = gate.Evaluate(ctx, guest, gates, gate.Subject{})
		require.ErrorIs(t, err, context.Canceled)
	}
}

func TestVerdict(t *testing.T) {
	for _, test := range []struct {
		rulings  string
		want     abi.Verdict
		enforced bool
	}{
		{"", abi.Pass, false},
		{"warn:fail shadow:pending", abi.Pass, false},
		{"warn:fail enforce:pass", abi.Pass, true},
		{"enforce:pending enforce:pass", abi.Pending, true},
		{"enforce:pending enforce:fail enforce:pending", abi.Fail, true},
		{"unknown:fail", abi.Fail, true},
		{"enforce:", abi.Fail, true},
	} {
		var rulings []gate.Ruling
		for field := range strings.FieldsSeq(test.rulings) {
			mode, verdict, _ := strings.Cut(field, ":")
			rulings = append(rulings, gate.Ruling{Mode: gate.Mode(mode), Verdict: abi.Verdict(verdict)})
		}
		assert.Equal(t, test.want, gate.Verdict(rulings), test.rulings)
		assert.Equal(t, test.enforced, gate.Enforced(rulings), test.rulings)
	}
}
