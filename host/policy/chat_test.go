package policy_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/host/policy"
	"github.com/sluice/sluice/host/sys/fault"
)

func withChat(keys string) string { return `{"chat": {"use": "slack", ` + keys + `}}` }

func withTrigger(match, command string) string {
	return withChat(`"secret_env": "SIGNING", "operators": {"U1": "ann"}, "triggers": [{"match": "` + match + `", "command": "` + command + `"}]`)
}

func TestParse_Chat(t *testing.T) {
	assert.False(t, parse(t, `{}`).Chat.On())
	p := parse(t, withChat(`"secret_env": "SIGNING", "digest": {"schedule": "9:30", "time_zone": "Asia/Tokyo"}`))
	assert.Equal(t, "https://slack.com/api", p.Chat.URL)
	assert.Equal(t, []string{"CHAT_TOKEN", "SIGNING"}, p.SecretVariables())
	assert.Equal(t, time.Date(2026, 1, 1, 0, 30, 0, 0, time.UTC), p.Chat.Digest.Next(time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)).UTC())

	for _, c := range [][2]string{
		{`{"chat": {}}`, `"use" is missing`},
		{`{"chat": {"use": "slak"}}`, `did you mean "slack"`},
		{withChat(`"url": "http://chat.example.com"`), "only loopback may use http"},
		{withChat(`"console_url": "https://c.example.com/#secret"`), "no user, query or fragment"},
		{withChat(`"token_env": "xoxb-1"`), "name of a variable"},
		{withChat(`"secret_env": "CHAT_TOKEN"`), "holds the token"},
		{`{` + withForge + withChat(`"token_env": "GITHUB_TOKEN"`)[1:], "secret of another service"},
		{`{"sandbox": {"env": ["CHAT_TOKEN"]}, ` + withChat(``)[1:], "no check or agent may have"},
		{withChat(`"operators": {"ann": "U1"}`), "not the id of an account"},
		{withChat(`"operators": {"U1": "sluice:conductor"}`), "an operator's name"},
		{withChat(`"digest": {"schedule": "25:00"}`), "a time of day"},
		{withChat(`"digest": {"schedule": "9am"}`), "a time of day"},
		{withChat(`"digest": {"schedule": "* * * * *"}`), "more often than once an hour"},
		{withChat(`"digest": {"schedule": "09:00", "time_zone": "Mars"}`), "no time zone"},
		{withChat(`"triggers": [{"match": "a", "command": "pause"}]`), "only those of operators"},
		{withChat(`"operators": {"U1": "ann"}, "triggers": [{"match": "a", "command": "pause"}]`), "none from Slack could be verified"},
		{withTrigger(`(?=a)`, "pause"), "error parsing regexp"},
		{withTrigger(strings.Repeat("a", 201), "pause"), "the limit is 200"},
		{withTrigger(`a{900}b{900}`, "pause"), "more than 1000 steps"},
		{withTrigger(`a*`, "pause"), "even an empty message"},
		{withTrigger(`(a)`, "$1"), "unknown command"},
		{withTrigger(`(a)`, "start $1st"), `no group "1st"`},
		{withTrigger(`(a)`, "start for $5"), `no group "5"`},
	} {
		_, err := policy.Parse("p", []byte(c[0]))
		if assert.ErrorIs(t, err, fault.InvalidPolicy, c[0]) {
			assert.ErrorContains(t, err, c[1])
		}
	}
}

func TestTrigger_KeepsWhatItCapturesInItsPlace(t *testing.T) {
	trigger := parse(t, withTrigger(`^ok (.+)`, "Answer $1 1 For $$5")).Chat.Triggers[0]
	command, matches := trigger.Apply("ok 7 abort")
	require.True(t, matches)
	assert.Equal(t, policy.ChatCommand{Verb: policy.VerbAnswer, Words: [2]string{"7 abort", "1"}, Text: "For $5"}, command)
	_, matches = trigger.Apply("ok " + strings.Repeat("7", 4000))
	assert.False(t, matches)
}
