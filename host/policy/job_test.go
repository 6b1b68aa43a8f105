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

func TestSchedule_Next(t *testing.T) {
	const layout = "2006-01-02T15:04Z07:00"
	for _, c := range []struct{ spec, zone, times string }{
		// Berlin skips from 02:00 to 03:00 on 29 March 2026, and repeats that hour on 25 October.
		{"30 2 * * *", "Europe/Berlin", "2026-03-28T02:30+01:00 2026-03-29T03:00+02:00 2026-03-30T02:30+02:00"},
		{"30 2 * * *", "Europe/Berlin", "2026-10-24T02:30+02:00 2026-10-25T02:30+02:00 2026-10-26T02:30+01:00"},
		{"30 2 * * *", "Europe/Berlin", "2026-10-25T02:10+01:00 2026-10-26T02:30+01:00"},
		{"0,30 2,3 * * *", "America/New_York", "2026-03-08T01:00-05:00 2026-03-08T03:00-04:00 2026-03-08T03:30-04:00"},
		{"30 * * * *", "Europe/Berlin", "2026-10-25T01:30+02:00 2026-10-25T02:30+02:00 2026-10-25T02:30+01:00 2026-10-25T03:30+01:00"},
		{"@daily", "America/Santiago", "2026-09-05T00:00-04:00 2026-09-06T01:00-03:00 2026-09-07T00:00-03:00"},
		{"0 0 * * 7", "", "2026-01-01T00:00Z 2026-01-04T00:00Z 2026-01-11T00:00Z"},
		{" 0  0 * * FRI-Sun ", "", "2026-01-01T00:00Z 2026-01-02T00:00Z 2026-01-03T00:00Z 2026-01-04T00:00Z 2026-01-09T00:00Z"},
		{"0 0 * * 1-7/3", "", "2026-01-01T00:00Z 2026-01-04T00:00Z 2026-01-05T00:00Z 2026-01-08T00:00Z"},
		{"0 0 * March Saturday-Sunday", "", "2026-01-01T00:00Z 2026-03-01T00:00Z 2026-03-07T00:00Z"},
		{"0 0 29 2 *", "", "2026-01-01T00:00Z 2028-02-29T00:00Z"},
		{"@every 1h 30m", "", "2026-01-01T00:00Z 2026-01-01T01:30Z"},
	} {
		zone, err := policy.ParseZone(c.zone)
		require.NoError(t, err)
		s, err := policy.ParseSchedule(c.spec, zone)
		require.NoError(t, err, c.spec)
		times := strings.Fields(c.times)
		at, err := time.Parse(layout, times[0])
		require.NoError(t, err)
		for _, want := range times[1:] {
			at = s.Next(at)
			assert.Equal(t, want, at.Format(layout), c.spec)
		}
	}
}

func TestParse_Jobs(t *testing.T) {
	assert.InDelta(t, 50, parse(t, `{"jobs": {"a": {"use": "prompt"}}}`).Intake.DailyBudgetUSD, 0)
	assert.InDelta(t, 5, parse(t, `{"jobs": {"a": {"use": "prompt"}}, "intake": {"daily_budget_usd": 5}}`).Intake.DailyBudgetUSD, 0)
	for keys, want := range map[string]string{
		`"schedule": ""`:             "not a schedule",
		`"schedule": "0 3 * *"`:      "exactly 5 fields",
		`"schedule": "0 24 * * *"`:   "above maximum",
		`"schedule": "0 0 30 2 *"`:   "never fires",
		`"schedule": ", 0 * * *"`:    "field is empty",
		`"schedule": "*/90 * * * *"`: "longer than its field",
		`"schedule": "TZ=UTC"`:       "cannot name a time zone",
		`"schedule": "@every -1h"`:   "from a second",
		`"schedule": "@reboot"`:      "unrecognized",
		`"time_zone": "Local"`:       "no time zone",
		`"time_zone": "Mars/Base"`:   "no time zone",
		`"on": ["task.landded"]`:     `did you mean "task.landed"`,
		`"on": ["*"]`:                "unknown kind of event",
		`"daily_cap": 1001`:          "from 1 to 1000",
		`"budget_usd": 0`:            "above zero",
	} {
		_, err := policy.Parse("p", []byte(`{"jobs": {"a": {"use": "prompt", `+keys+`}}}`))
		require.ErrorIs(t, err, fault.InvalidPolicy, keys)
		assert.ErrorContains(t, err, want)
		assert.ErrorContains(t, err, "jobs.a.")
	}
}
