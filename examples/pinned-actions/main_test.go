package main

import (
	"strings"
	"testing"

	"github.com/sluice/sluice/sdk"
	"github.com/sluice/sluice/sdk/sdktest"
)

func TestPinnedActions(t *testing.T) {
	commit := strings.Repeat("0a", 20)
	for line, want := range map[string]sdk.Verdict{
		"- uses: acme/deploy@" + commit + " # v2": sdk.VerdictPass,
		"  uses: 'acme/deploy@" + commit + "'":    sdk.VerdictPass,
		"- uses: actions/checkout@v4":             sdk.VerdictPass,
		"- uses: ./.github/actions/build":         sdk.VerdictPass,
		"- uses: docker://alpine@sha256:0a0a":     sdk.VerdictPass,
		"# uses: acme/deploy@v2":                  sdk.VerdictPass,
		"- uses: acme/deploy@v2 # " + commit:      sdk.VerdictFail,
		"- uses: acme/deploy@0a0a0a0":             sdk.VerdictFail,
		"- uses: docker://alpine:3":               sdk.VerdictFail,
	} {
		got := sdktest.Run(t, "pinned-actions", sdktest.Case{
			Config: `{"trust": ["actions"]}`,
			After:  sdktest.Files{".github/workflows/ci.yml": line + "\n"},
		})
		if got.Verdict != want {
			t.Errorf("%s: got %+v, want %s", line, got, want)
		}
	}
}
