package main

import (
	"testing"

	"github.com/sluice/sluice/sdk"
	"github.com/sluice/sluice/sdk/sdktest"
)

func TestRefusesANewMarker(t *testing.T) {
	got := sdktest.Run(t, "no-todo", sdktest.Case{
		Before: sdktest.Files{"a.go": "package a\n"},
		After:  sdktest.Files{"a.go": "package a\n\n// TODO: retry\n"},
	})
	if got.Verdict != sdk.VerdictFail || got.Findings[0].Line != 3 {
		t.Errorf("got %+v, want a failure on line 3", got)
	}
}

func TestLeavesOldAndOtherMarkers(t *testing.T) {
	got := sdktest.Run(t, "no-todo", sdktest.Case{
		Config: `{"marker": "FIXME"}`,
		Before: sdktest.Files{"a.go": "// FIXME: old\n"},
		After:  sdktest.Files{"a.go": "// FIXME: old\n// TODO: new\n"},
	})
	if got.Verdict != sdk.VerdictPass {
		t.Errorf("got %+v, want a pass", got)
	}
}
