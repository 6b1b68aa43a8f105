package gate_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/sluice/sluice/host/policy/gate"
	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/sdk/abi"
)

func TestApplyOverrides(t *testing.T) {
	rulings := []gate.Ruling{{Gate: "a", Verdict: abi.Fail}, {Gate: "b", Verdict: abi.Pending}, {Gate: "c", Verdict: abi.Pass}}
	gate.ApplyOverrides(rulings, []gate.Override{{Gate: "a", By: "first"}, {Gate: "a", By: "last"}, {Gate: "c"}})
	assert.Equal(t, gate.Ruling{Gate: "a", Verdict: abi.Fail, Override: &gate.Override{Gate: "a", By: "last"}}, rulings[0])
	assert.Nil(t, rulings[2].Override)
	assert.Equal(t, abi.Pending, gate.Verdict(rulings))
	gate.ApplyOverrides(rulings, []gate.Override{{Gate: "b"}})
	assert.Equal(t, abi.Pass, gate.Verdict(rulings))
}

func TestOverride_Check(t *testing.T) {
	names := []string{"scope", "secrets"}
	assert.NoError(t, gate.Override{Gate: "scope", By: "ann", Reason: "agreed"}.Check(names))
	assert.ErrorContains(t, gate.Override{Gate: "secret", By: "ann", Reason: "agreed"}.Check(names), `did you mean "secrets"?`)
	assert.ErrorIs(t, gate.Override{Gate: "scope", Reason: "agreed"}.Check(names), fault.Invalid)
	assert.ErrorIs(t, gate.Override{Gate: "scope", By: "ann", Reason: "\n"}.Check(names), fault.Invalid)
}
