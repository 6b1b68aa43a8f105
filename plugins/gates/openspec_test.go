package main

import (
	"maps"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/sdk"
	"github.com/sluice/sluice/sdk/sdktest"
)

const (
	specPath    = "openspec/specs/auth/spec.md"
	deltaPath   = "openspec/changes/c/specs/auth/spec.md"
	specOpening = "## Purpose\nPeople prove who they are before they see anything of their own.\n## Requirements\n"
	signIn      = "### Requirement: Sign in\nIt SHALL ask.\n#### Scenario: Right\n- yes\n"
	bare        = "### Requirement: Rule 1\nIt SHALL lock.\n"
	modifySign  = "## MODIFIED Requirements\n" + signIn
)

func TestOpenSpecBreakage(t *testing.T) {
	edit := func(before, after string) given {
		return given{Before: files{specPath: before}, After: files{specPath: after}}
	}
	sound, vague := specOpening+signIn, specOpening+strings.Replace(signIn, "SHALL", "may", 1)
	table{
		"no specs":              {given{After: files{"a.go": "x"}}, pass, nil},
		"a sound edit":          {edit(sound, sound+"- more\n"), pass, nil},
		"broken":                {edit(sound, sound+bare), fail, []string{specPath + `:8: "Requirement: Rule 1" has no scenario`}},
		"already broken":        {edit(sound+signIn+bare, "# Auth\n\n"+sound+signIn+bare), pass, nil},
		"broken again":          {edit(sound+signIn, sound+signIn+signIn), fail, []string{":12: "}},
		"one fault for another": {edit(sound+bare, sound+strings.Replace(bare, "1", "2", 1)), fail, []string{"Rule 2"}},
		"uncovered":             {edit("## Requirements\n"+bare, specOpening+bare), pass, nil},
		"mended and broken":     {edit("## Requirements\n"+signIn, sound+bare), fail, []string{"Rule 1"}},
		"a warning":             {edit(sound, vague), pass, nil},
		"strictly":              {given{Config: `{"strict":true}`, After: files{specPath: vague}}, fail, []string{"no SHALL"}},
		"moved": {
			given{
				Before: files{specPath: sound + bare, "openspec/changes/c/proposal.md": "Why"},
				After:  files{"openspec/specs/id/spec.md": sound + bare, "openspec/changes/d/proposal.md": "Why"},
			}, pass, nil,
		},
		"a new change with no delta": {given{After: files{"openspec/changes/c/proposal.md": "Why"}}, fail, []string{"openspec/changes/c:0: "}},
		"a change that nobody touched": {
			given{Before: files{specPath: sound, deltaPath: modifySign}, After: files{specPath: sound + "#### Scenario: Wrong\n- no\n", deltaPath: modifySign}},
			fail, []string{deltaPath + ":2: "},
		},
		"another root": {given{Config: `{"root":"./api/openspec/"}`, After: files{specPath: "a", "api/" + specPath: "b"}}, fail, []string{"api/" + specPath}},
	}.run(t, "openspec")

	_, err := sdktest.Evaluate("openspec", given{Config: `{"root":"../openspec"}`})
	require.ErrorContains(t, err, "with.root")
}

func TestOpenSpecRequireDelta(t *testing.T) {
	const (
		config   = `{"require_delta":["src"],"ignore":["**/*_test.go"]}`
		archived = "openspec/changes/archive/2030-01-01-c/specs/auth/spec.md"
	)
	coding := func(before, after files) given {
		after = maps.Clone(after)
		after["src/a.go"], after["src/b.go"] = "a", "b"
		return given{Config: config, Before: before, After: after}
	}
	planned, skipped := files{deltaPath: modifySign}, files{"openspec/changes/c/.openspec.yaml": "schema: spec-driven\nskip_specs: true\n"}
	imported, allowed := coding(planned, planned), coding(nil, skipped)
	imported.Task, allowed.Config = sdk.Task{ID: "c/1.1"}, `{"require_delta":["src"],"allow_skip_specs":true}`
	oddlyNamed := files{"openspec/changes/add login (v2)/specs/auth/spec.md": modifySign}
	respelled, another := coding(oddlyNamed, oddlyNamed), coding(oddlyNamed, oddlyNamed)
	respelled.Task, another.Task = sdk.Task{ID: "add-login-v2/1.1"}, sdk.Task{ID: "add-login/1.1"}
	lacking := []string{"src/a.go:0: added with no spec delta"}
	table{
		"elsewhere":          {given{Config: config, After: files{"README.md": "a", "src/a_test.go": "b"}}, pass, nil},
		"none":               {coding(nil, files{}), fail, lacking},
		"someone else's":     {coding(planned, planned), fail, lacking},
		"deleted":            {coding(planned, files{}), fail, lacking},
		"written":            {coding(nil, planned), pass, nil},
		"imported":           {imported, pass, nil},
		"imported, odd name": {respelled, pass, nil},
		"another's task":     {another, fail, lacking},
		"ticked":             {coding(planned, files{deltaPath: modifySign, "openspec/changes/c/tasks.md": "- [x] a"}), pass, nil},
		"archived":           {coding(planned, files{archived: modifySign}), pass, nil},
		"archived long ago":  {coding(files{archived: modifySign}, files{archived: modifySign + "\n"}), fail, lacking},
		"skipped":            {coding(nil, skipped), fail, lacking},
		"skipped with leave": {allowed, pass, nil},
	}.run(t, "openspec")
}
