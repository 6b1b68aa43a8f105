package main

import (
	"slices"
	"strings"

	"github.com/sluice/sluice/sdk"
)

// decide fails a change for what is wrong, or else holds it for what is
// awaited. Remarks go with any verdict.
func decide(wrong, awaited []sdk.Finding, remarks ...sdk.Finding) sdk.Result {
	findings := slices.Concat(wrong, awaited, remarks)
	switch {
	case len(wrong) > 0:
		return sdk.Fail(findings...)
	case len(awaited) > 0:
		return sdk.Pending(findings...)
	}
	return sdk.Pass(findings...)
}

// action says what a change did at path, which is one of the file's names.
func action(file sdk.File, path string) string {
	switch {
	case file.Status != sdk.Renamed:
		return string(file.Status)
	case path == file.OldPath:
		return "moved away"
	default:
		return "moved here"
	}
}

// anyOf lists words as a choice: "a, b or c".
func anyOf(words []string) string {
	if len(words) < 2 {
		return strings.Join(words, "")
	}
	return strings.Join(words[:len(words)-1], ", ") + " or " + words[len(words)-1]
}
