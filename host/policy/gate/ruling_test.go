package gate_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/sluice/sluice/host/policy/gate"
	"github.com/sluice/sluice/sdk/abi"
)

func TestRuling_RepeatsARecordThatIsOlderThanRuleIDs(t *testing.T) {
	failed := func(message, rule string) gate.Ruling {
		return gate.Ruling{Verdict: abi.Fail, Findings: []abi.Finding{{Message: message, Rule: rule}}}
	}
	now := failed("and 3 more", abi.RuleMore)
	assert.True(t, now.Repeats(now))
	assert.True(t, now.Repeats(failed("and 3 more", "")))
	assert.False(t, now.Repeats(failed("and 3 more", "another")))
	assert.False(t, now.Repeats(failed("and 4 more", "")))
	assert.False(t, failed("and 3 more", "").Repeats(now))
}
