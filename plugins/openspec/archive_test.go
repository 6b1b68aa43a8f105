package openspec_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/plugins/openspec"
	"github.com/sluice/sluice/sdk/abi"
)

const (
	glazeMetadata = "changes/glaze/.openspec.yaml"
	retiring      = "schema: spec-driven\nretire_capabilities: true\n"
)

func TestPlanArchive_Steps(t *testing.T) {
	type files = map[string]string
	const tasks = "changes/glaze/tasks.md"
	valid, invalid := adding+kilnBlocks("Heat"), adding+"### Requirement: Heat\n"
	glaze := abi.ArchiveInput{Change: "glaze"}
	for name, c := range map[string]struct {
		files files
		in    abi.ArchiveInput
		// The codes of the confirmations, then the refusal's or the destination.
		want string
	}{
		"no name":         {nil, abi.ArchiveInput{}, "change_name_required"},
		"a path":          {nil, abi.ArchiveInput{Change: `..\glaze`}, "change_name_invalid"},
		"a file":          {files{"changes/glaze": ""}, glaze, "change_not_found"},
		"the archive":     {files{"changes/archive/": ""}, abi.ArchiveInput{Change: "archive"}, "error"},
		"a wrapper":       {files{"changes/glaze/blue/tasks.md": ""}, glaze, "change_is_namespace_folder"},
		"no delta":        {files{tasks: "- [x] Mix"}, glaze, "2030-04-05-glaze"},
		"dated":           {files{"changes/2029-01-01-glaze/": ""}, abi.ArchiveInput{Change: "2029-01-01-glaze"}, "2029-01-01-glaze"},
		"invalid":         {files{kilnDelta: invalid, tasks: "- [ ] Mix"}, glaze, "validation_failed"},
		"misplaced":       {files{"changes/glaze/specs/kiln.md": valid}, glaze, "validation_failed"},
		"bad skip_specs":  {files{glazeMetadata: "skip_specs: true"}, glaze, "validation_failed"},
		"taken":           {files{kilnDelta: valid, tasks: "- [ ] Mix", "changes/archive/2030-04-05-glaze": ""}, glaze, "tasks_incomplete target_exists"},
		"specs skipped":   {files{kilnDelta: valid}, abi.ArchiveInput{Change: "glaze", SkipSpecs: true}, "2030-04-05-glaze"},
		"unreadable spec": {files{kilnDelta: valid, kilnSpec + "/": ""}, glaze, "confirmation_required spec_update_failed"},
		"invalid result":  {files{kilnDelta: valid, kilnSpec: "## Requirements\n"}, glaze, "confirmation_required spec_validation_failed"},
		"every question": {
			files{kilnDelta: invalid, tasks: "- [ ] Mix"}, abi.ArchiveInput{Change: "glaze", NoValidate: true},
			"confirmation_required tasks_incomplete confirmation_required 2030-04-05-glaze",
		},
	} {
		t.Run(name, func(t *testing.T) {
			c.in.Date = "2030-04-05"
			plan := openspec.PlanArchive(openspec.NewTree(c.files), c.in)
			var got []string
			for _, question := range plan.Confirmations {
				got = append(got, question.Refusal.Code)
			}
			if plan.Refusal != nil {
				got = append(got, plan.Refusal.Code)
				assert.Nil(t, plan.Move)
			} else {
				got = append(got, strings.TrimPrefix(plan.Move.To, "openspec/changes/archive/"))
				assert.Equal(t, "openspec/changes/"+c.in.Change, plan.Move.From)
			}
			assert.Equal(t, c.want, strings.ReplaceAll(strings.Join(got, " "), "archive_", ""))
		})
	}
}

func TestRefuseLinks(t *testing.T) {
	for entry, code := range map[abi.Entry]string{
		{Path: "openspec/changes/glaze", Symlink: true}:           "archive_change_symlink",
		{Path: "openspec/specs", Symlink: true, Error: "outside"}: "archive_path_outside_root",
	} {
		refusal := openspec.RefuseLinks([]abi.Entry{entry}, "glaze")
		require.NotNil(t, refusal)
		assert.Equal(t, code, refusal.Code)
	}
	assert.Nil(t, openspec.RefuseLinks([]abi.Entry{{Path: "openspec/changes/glaze"}, {Path: "openspec/changes/other", Symlink: true}}, "glaze"))
}

func TestPlanArchive_RetiresOnlyWhatItUnderstands(t *testing.T) {
	spec := kilnOpening + kilnBlocks("Heat")
	inPurpose := func(text string) string { return strings.Replace(spec, "## Requirements", text+"\n## Requirements", 1) }
	for text, fix := range map[string]string{
		spec: "",
		spec + "wrapped\n  - nested\n  ```\n  code\n  ```\n2. next\n": "",
		inPurpose("### History\nOld."):                                "",
		"Draft\n" + spec:                                              "line 1,",
		inPurpose("Owners\n---"):                                      "line 7,",
		inPurpose("<H2>Owners</H2>"):                                  "line 6,",
		inPurpose("# Owners"):                                         "line 6,",
		kilnOpening + "Intro.\n" + kilnBlocks("Heat"):                 "line 8,",
		strings.Replace(spec, "fire.", "fire.\n| a |", 1):             "line 10,",
		spec + "> A quote\n":                                          "line 13,",
		spec + "  ### Notes\n":                                        "line 13,",
		spec + "\n- a second list\n":                                  "line 14,",
		spec + "## Notes\n":                                           "line 13,",
	} {
		plan := archiveGlaze(map[string]string{kilnSpec: text, kilnDelta: removing("Heat"), glazeMetadata: retiring})
		if fix == "" {
			assert.Equal(t, []string{"openspec/" + kilnSpec, "openspec/specs/kiln"}, plan.Removals, text)
			assert.Equal(t, &abi.Totals{Removed: 1}, plan.Totals)
		} else if assert.NotNil(t, plan.Refusal, text) {
			assert.Contains(t, plan.Refusal.Fix, fix, text)
		}
	}
	for metadata, fix := range map[string]string{"schema: spec-driven": `set "retire_capabilities: true"`, "retire_capabilities: true": "has no effect"} {
		plan := archiveGlaze(map[string]string{kilnSpec: spec, kilnDelta: removing("Heat"), glazeMetadata: metadata})
		require.NotNil(t, plan.Refusal)
		assert.Contains(t, plan.Refusal.Fix, fix)
	}
}

func TestPlanArchive_RemovesOnlyEmptiedFolders(t *testing.T) {
	files := map[string]string{glazeMetadata: retiring, "specs/d/.keep": "", "changes/glaze/specs/c/new/spec.md": adding + kilnBlocks("Heat")}
	for _, id := range []string{"a", "a/b", "c", "d"} {
		files["specs/"+id+"/spec.md"], files["changes/glaze/specs/"+id+"/spec.md"] = kilnOpening+kilnBlocks("Heat"), removing("Heat")
	}
	files["changes/glaze/specs/retired/spec.md"] = removing("Heat")
	assert.Equal(t, "a/spec.md a/b/spec.md c/spec.md d/spec.md a/b a", strings.ReplaceAll(strings.Join(archiveGlaze(files).Removals, " "), "openspec/specs/", ""))
}

func TestPlanArchive_AdviceNeverBlocks(t *testing.T) {
	why := "## Why\nThe glaze cracks whenever the kiln cools faster than it should.\n"
	for proposal, want := range map[string]string{
		why + "## What Changes\n- **kiln:** cool more slowly\n":            "",
		"## What Changes\n- **kiln**: cool more slowly\n":                  "gives no reason",
		"## Why\nCracks.\n## What Changes\n- **kiln:** cool more slowly\n": "has 7 characters",
		why:                               "does not say what changes",
		why + "## What Changes\nProse.\n": "touches no requirement",
		why + "## What Changes\n- **kiln:** cool\n":                                 `"cool" says little`,
		why + "## What Changes\n" + strings.Repeat("- **kiln:** cool slowly\n", 11): "touches 11 requirements",
	} {
		plan := archiveGlaze(map[string]string{"changes/glaze/proposal.md": proposal})
		assert.Nil(t, plan.Refusal)
		if want == "" {
			assert.Empty(t, plan.Issues)
		} else if assert.Len(t, plan.Issues, 1, want) {
			assert.Contains(t, plan.Issues[0].Message, want)
		}
	}
}
