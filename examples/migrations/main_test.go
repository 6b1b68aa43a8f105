package main

import (
	"strings"
	"testing"

	"github.com/sluice/sluice/sdk"
	"github.com/sluice/sluice/sdk/sdktest"
)

func TestMigrations(t *testing.T) {
	const old = "db/migrations/0009_users.sql"
	for name, tt := range map[string]struct {
		after   sdktest.Files
		finding string
	}{
		"the next number":  {sdktest.Files{old: "a", "db/migrations/10_teams.sql": "b"}, ""},
		"another sequence": {sdktest.Files{old: "a", "auth/migrations/0000_keys.sql": "b"}, ""},
		"a number in use":  {sdktest.Files{old: "a", "db/migrations/0009_teams.sql": "b"}, "renumber it"},
		"no number":        {sdktest.Files{old: "a", "db/migrations/teams.sql": "b"}, "has no number"},
		"edited":           {sdktest.Files{old: "b"}, "modified, but"},
		"deleted":          {nil, "deleted, but"},
		"moved away":       {sdktest.Files{"attic/users.sql": "a"}, "renamed, but"},
	} {
		t.Run(name, func(t *testing.T) {
			got := sdktest.Run(t, "migrations", sdktest.Case{Before: sdktest.Files{old: "a"}, After: tt.after})
			if tt.finding == "" {
				if got.Verdict != sdk.VerdictPass {
					t.Errorf("got %+v, want a pass", got)
				}
			} else if got.Verdict != sdk.VerdictFail || !strings.Contains(got.Findings[0].Message, tt.finding) {
				t.Errorf("got %+v, want a failure with %q", got, tt.finding)
			}
		})
	}
}
