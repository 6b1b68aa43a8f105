package main

import (
	"maps"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/plugins/openspec"
	"github.com/sluice/sluice/sdk"
	"github.com/sluice/sluice/sdk/abi"
	"github.com/sluice/sluice/sdk/sdktest"
)

const (
	specPath    = "openspec/specs/auth/spec.md"
	deltaPath   = "openspec/changes/c/specs/auth/spec.md"
	specOpening = "## Purpose\nPeople prove who they are before they see anything of their own.\n## Requirements\n"
	signIn      = "### Requirement: Sign in\nIt SHALL ask.\n#### Scenario: Right\n- yes\n"
	bare        = "### Requirement: Rule 1\nIt SHALL lock.\n"
	addSign     = "## ADDED Requirements\n" + signIn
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

func TestOpenSpecPassesOnlyWhatArchives(t *testing.T) {
	const refused = "this change could not be archived: "
	named := func(name string) string { return strings.Replace(signIn, "Sign in", name, 1) }
	add := func(name string) string { return "## ADDED Requirements\n" + named(name) }
	modify := func(name string) string { return "## MODIFIED Requirements\n" + named(name) }
	remove := func(name string) string { return "## REMOVED Requirements\n### Requirement: " + name + "\n" }
	rename := func(from, to string) string {
		return "## RENAMED Requirements\n- FROM: ### Requirement: " + from + "\n- TO: ### Requirement: " + to + "\n"
	}
	delta := func(change, spec string) string { return "openspec/changes/" + change + "/specs/" + spec + "/spec.md" }
	// editing starts from a spec with two requirements. An empty text deletes a file.
	editing := func(before, edits files) given {
		g := given{Before: files{specPath: specOpening + signIn + named("Lock")}}
		maps.Copy(g.Before, before)
		g.After = maps.Clone(g.Before)
		maps.Copy(g.After, edits)
		maps.DeleteFunc(g.After, func(_, text string) bool { return text == "" })
		return g
	}
	proposing := func(text string) given { return editing(nil, files{deltaPath: text}) }
	at := func(line string) []string { return []string{deltaPath + ":" + line + ": " + refused} }
	later, other := delta("later", "auth"), delta("other", "auth")
	table{
		"sound":                   {proposing(modifySign + add("Out") + rename("Lock", "Bar")), pass, nil},
		"modifies the unknown":    {proposing(modify("Out")), fail, at("2")},
		"renames the unknown":     {proposing(rename("Out", "Off")), fail, at("2")},
		"renames onto another":    {proposing(rename("Lock", "Sign in")), fail, at("2")},
		"removes a misspelt name": {proposing(remove("lock")), fail, at("2")},
		"removes the unknown":     {proposing(remove("Out")), pass, nil},
		"removes all":             {proposing(remove("Lock") + remove("Sign in")), fail, []string{"retire_capabilities"}},
		"retires": {
			editing(nil, files{deltaPath: remove("Lock") + remove("Sign in"), "openspec/changes/c/.openspec.yaml": "schema: spec-driven\nretire_capabilities: true\n"}), pass, nil,
		},
		"adds what is there":     {proposing(add("Lock") + "- more\n"), fail, at("2")},
		"would break the spec":   {proposing(add("Out") + "### Notes\nSome.\n"), fail, []string{"the merged spec would not be valid"}},
		"loses a scenario":       {proposing(strings.Replace(modifySign, "Right", "Other", 1)), fail, []string{"would lose the scenarios"}},
		"a new spec":             {editing(nil, files{delta("c", "new"): add("Out")}), pass, nil},
		"modifies with no spec":  {editing(nil, files{delta("c", "new"): modifySign}), fail, []string{"no main spec"}},
		"removes with no spec":   {editing(nil, files{delta("c", "new"): remove("Out")}), fail, []string{refused}},
		"stranded by an edit":    {editing(files{deltaPath: modify("Lock")}, files{specPath: specOpening + signIn}), fail, at("2")},
		"stranded by a deletion": {editing(files{deltaPath: modify("Lock")}, files{specPath: ""}), fail, at("2")},
		"stranded by a repeat":   {editing(files{deltaPath: modifySign}, files{specPath: specOpening + signIn + strings.Replace(signIn, "### ", "###", 1)}), fail, at("0")},
		"stranded already":       {editing(files{deltaPath: modify("Out")}, files{deltaPath: "\n" + modify("Out")}), pass, nil},
		"a second obstacle":      {editing(files{deltaPath: modify("Out")}, files{deltaPath: modify("Out") + named("Off")}), fail, at("6")},
		"a spec broken already":  {editing(files{specPath: specOpening + signIn + bare + bare}, files{deltaPath: modifySign}), pass, nil},

		"builds on another":     {editing(files{other: add("Out")}, files{deltaPath: modify("Out")}), pass, nil},
		"builds on a new spec":  {editing(files{delta("a", "new"): add("A"), delta("b", "new"): add("B")}, files{delta("c", "new"): modify("A") + named("B")}), pass, nil},
		"builds on a chain":     {editing(files{other: add("Out"), later: rename("Out", "Off")}, files{deltaPath: modify("Off")}), pass, nil},
		"builds past a remover": {editing(files{later: remove("Lock"), other: add("Out")}, files{deltaPath: modify("Out") + named("Lock")}), pass, nil},
		"builds, and errs":      {editing(files{other: add("Out")}, files{deltaPath: modify("Out") + named("Off")}), fail, at("6")},
		"builds, and loses":     {editing(files{other: add("Out") + "#### Scenario: Wrong\n- no\n"}, files{deltaPath: modify("Out")}), fail, at("2")},
		"its ground goes":       {editing(files{other: add("Out"), deltaPath: modify("Out")}, files{other: ""}), fail, at("2")},
		"each builds on the other": {
			editing(nil, files{deltaPath: modify("A") + add("B"), other: modify("B") + add("A")}), fail, append(at("2"), other+":2: "),
		},
	}.run(t, "openspec")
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
	planned, skipped := files{deltaPath: addSign}, files{"openspec/changes/c/.openspec.yaml": "schema: spec-driven\nskip_specs: true\n"}
	imported, allowed := coding(planned, planned), coding(nil, skipped)
	imported.Task, allowed.Config = sdk.Task{ID: "c/1.1"}, `{"require_delta":["src"],"allow_skip_specs":true}`
	oddlyNamed := files{"openspec/changes/add login (v2)/specs/auth/spec.md": modifySign}
	respelled, another := coding(oddlyNamed, oddlyNamed), coding(oddlyNamed, oddlyNamed)
	respelled.Task, another.Task = sdk.Task{ID: "add-login-v2/1.1"}, sdk.Task{ID: "add-login/1.1"}
	alike := files{"openspec/changes/log out/specs/auth/spec.md": modifySign, "openspec/changes/log out/tasks.md": "- [ ] 1.1 A", "openspec/changes/log-out/tasks.md": "- [ ] 1.1 A"}
	importedFrom := func(change string) given {
		g := coding(alike, alike)
		tree := openspec.NewTree(files{"changes/" + change + "/tasks.md": "- [ ] 1.1 A"})
		g.Task = sdk.Task{ID: "log-out/1.1", Objective: openspec.PlanTasks(tree, abi.TasksInput{Change: change}).Tasks[0].Objective}
		return g
	}
	unsure := coding(alike, alike)
	unsure.Task = sdk.Task{ID: "log-out/1.1", Objective: "Rewritten."}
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
		"alike, with one":    {importedFrom("log out"), pass, nil},
		"alike, with none":   {importedFrom("log-out"), fail, lacking},
		"alike, and gone":    {importedFrom("log?out"), fail, lacking},
		"alike, unsure":      {unsure, fail, lacking},
		"ticked":             {coding(planned, files{deltaPath: addSign, "openspec/changes/c/tasks.md": "- [x] a"}), pass, nil},
		"archived":           {coding(planned, files{archived: modifySign}), pass, nil},
		"archived long ago":  {coding(files{archived: modifySign}, files{archived: modifySign + "\n"}), fail, lacking},
		"skipped":            {coding(nil, skipped), fail, lacking},
		"skipped with leave": {allowed, pass, nil},
	}.run(t, "openspec")
}
