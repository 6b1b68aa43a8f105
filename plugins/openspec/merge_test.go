package openspec_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/plugins/openspec"
	"github.com/sluice/sluice/sdk/abi"
)

const (
	kilnPurpose = "## Purpose\nSays how the kiln heats up, holds its heat and cools down again.\n\n"
	kilnOpening = "# kiln Specification\n\n" + kilnPurpose + "## Requirements\n\n"
	kilnSpec    = "specs/kiln/spec.md"
	kilnDelta   = "changes/glaze/specs/kiln/spec.md"
	adding      = "## ADDED Requirements\n"
	modifying   = "## MODIFIED Requirements\n"
)

// kilnBlocks writes a requirement for each name. "Name=text" gives it other text.
func kilnBlocks(names ...string) string {
	blocks := make([]string, len(names))
	for i, name := range names {
		name, text, _ := strings.Cut(name, "=")
		blocks[i] = fmt.Sprintf("### Requirement: %s\nIt SHALL fire%s.\n\n#### Scenario: Loaded\n- it fires\n", name, text)
	}
	return strings.Join(blocks, "\n")
}

func removing(name string) string {
	return "## REMOVED Requirements\n### Requirement: " + name + "\n"
}

func renaming(from, to string) string {
	return "## RENAMED Requirements\nFROM: ### Requirement: " + from + "\nTO: ### Requirement: " + to + "\n"
}

func archiveGlaze(files map[string]string) abi.ArchivePlan {
	return openspec.PlanArchive(openspec.NewTree(files), abi.ArchiveInput{Change: "glaze", Date: "2030-04-05"})
}

func TestMerge_Results(t *testing.T) {
	spec := kilnOpening + kilnBlocks("Heat", "Hold", "Cool")
	const placeholder = "# kiln Specification\n\n## Purpose\nTBD - created by archiving change glaze. Update Purpose after archive.\n\n## Requirements\n\n"
	crlf := strings.NewReplacer("\n", "\r\n").Replace
	for name, c := range map[string]struct {
		spec, delta, want string
		totals            abi.Totals
		warning           string
	}{
		"each keeps its place": {
			spec, adding + kilnBlocks("Heat") + modifying + kilnBlocks("Warm= gently") + removing("Hold") + renaming("Heat", "Warm"),
			kilnOpening + kilnBlocks("Warm= gently", "Cool", "Heat"), abi.Totals{Added: 1, Modified: 1, Removed: 1, Renamed: 1}, "",
		},
		"a swap through a third name": {
			spec, renaming("Heat", "X") + renaming("Cool", "Heat") + renaming("X", "Cool"), kilnOpening + kilnBlocks("Cool", "Hold", "Heat"), abi.Totals{Renamed: 3}, "",
		},
		"a change of case": {spec, renaming("Heat", "HEAT"), kilnOpening + kilnBlocks("HEAT", "Hold", "Cool"), abi.Totals{Renamed: 1}, ""},
		"merged already": {
			spec + "\n\n\n", adding + kilnBlocks("Heat") + modifying + kilnBlocks("Hold") + renaming("Chill", "Cool") + removing("Vent"), "", abi.Totals{}, `no requirement "Vent"`,
		},
		"text around survives": {
			kilnOpening + "Intro.\n\n\n\n" + kilnBlocks("Heat") + "## Notes\n```\n\n\n```\n\n\nEnd.  ", adding + kilnBlocks("Vent"),
			kilnOpening + "Intro.\n\n" + kilnBlocks("Heat", "Vent") + "\n## Notes\n```\n\n\n```\n\nEnd.\n", abi.Totals{Added: 1}, "",
		},
		"CRLF stays and a BOM goes":  {"\ufeff" + crlf(spec), removing("Hold"), crlf(kilnOpening + kilnBlocks("Heat", "Cool")), abi.Totals{Removed: 1}, ""},
		"bytes that are not UTF-8":   {kilnOpening + kilnBlocks("Heat=\xe9", "Hold"), removing("Hold"), kilnOpening + kilnBlocks("Heat=\xe9"), abi.Totals{Removed: 1}, ""},
		"no Requirements heading":    {kilnPurpose, adding + kilnBlocks("Heat"), kilnPurpose + "## Requirements\n\n" + kilnBlocks("Heat"), abi.Totals{Added: 1}, ""},
		"a note goes with its block": {spec + "### Safety\nGloves.\n", removing("Cool"), kilnOpening + kilnBlocks("Heat", "Hold"), abi.Totals{Removed: 1}, `"### Safety"`},
		"the Purpose is kept":        {spec, "## Purpose\nOther.\n" + removing("Cool"), kilnOpening + kilnBlocks("Heat", "Hold"), abi.Totals{Removed: 1}, "keeps its Purpose"},
		"new, saved on Windows":      {"", "\ufeff" + crlf(kilnPurpose+adding+kilnBlocks("Heat")), kilnOpening + kilnBlocks("Heat"), abi.Totals{Added: 1}, ""},
		"new, with a removal":        {"", adding + kilnBlocks("Heat") + removing("Hold"), placeholder + kilnBlocks("Heat"), abi.Totals{Added: 1}, "nothing to remove"},
		"new, a comment for Purpose": {"", "## Purpose\n<!-- Say\nwhy. -->\n" + adding + kilnBlocks("Heat"), placeholder + kilnBlocks("Heat"), abi.Totals{Added: 1}, ""},
		"new, a comment in Purpose":  {"", "## Purpose\n<!-- x -->Fires.\n" + adding + kilnBlocks("Heat"), placeholder + kilnBlocks("Heat"), abi.Totals{Added: 1}, "placeholder"},
	} {
		t.Run(name, func(t *testing.T) {
			files := map[string]string{kilnDelta: c.delta}
			if c.spec != "" {
				files[kilnSpec] = c.spec
			}
			plan := archiveGlaze(files)
			require.Nil(t, plan.Refusal)
			assert.Equal(t, &c.totals, plan.Totals)
			var written []byte
			for _, w := range plan.Writes {
				assert.Equal(t, "openspec/"+kilnSpec, w.Path)
				written = append(written, w.Content...)
			}
			assert.Equal(t, c.want, string(written))
			assert.Equal(t, c.warning == "", plan.Warnings == nil, plan.Warnings)
			assert.Contains(t, strings.Join(plan.Warnings, "\n"), c.warning)
		})
	}
}

func TestMerge_RefusalsAreForecast(t *testing.T) {
	spec := kilnOpening + kilnBlocks("Heat", "Hold")
	for cause, c := range map[string]struct{ spec, delta string }{
		`no requirement "Vent" to rename`:           {spec, renaming("Vent", "Air")},
		`while there is a requirement "Hold"`:       {spec, renaming("Heat", "Hold")},
		`"hold" while there is a requirement`:       {spec, renaming("Heat", "hold")},
		`no requirement "heat", but has "Heat"`:     {spec, renaming("heat", "Hold")},
		`no requirement "HOLD", but has "Hold"`:     {spec, removing("HOLD")},
		`no requirement "Vent" to modify`:           {spec, modifying + kilnBlocks("Vent")},
		`would drop the scenarios ["Empty"]`:        {spec + "#### Empty\n", modifying + kilnBlocks("Hold")},
		`already has "Heat", with other text`:       {spec, adding + kilnBlocks("Heat= twice")},
		`"vent" differs from the requirement "Vent`: {spec, adding + kilnBlocks("Vent", "vent")},
		"changes no requirement":                    {spec, "Prose.\n"},
		"no main spec in which to modify":           {"", modifying + kilnBlocks("Heat")},
		"no main spec in which to rename":           {"", renaming("Heat", "Warm")},
		"must first be mended at its line 19":       {spec + adding, removing("Heat")},
		`"Hold" is already on line 14`:              {spec + "###Requirement: Hold\nOther.\n", removing("Heat")},
	} {
		t.Run(cause, func(t *testing.T) {
			files := map[string]string{kilnDelta: c.delta}
			if c.spec != "" {
				files[kilnSpec] = c.spec
			}
			plan := archiveGlaze(files)
			require.NotNil(t, plan.Refusal)
			assert.Equal(t, "archive_spec_update_failed", plan.Refusal.Code)
			assert.Contains(t, plan.Refusal.Message, cause)
			assert.Equal(t, abi.ArchivePlan{Outcome: plan.Outcome, Confirmations: plan.Confirmations}, plan)

			blocker := openspec.NewForecast(openspec.Open(openspec.NewTree(files))).Blocker("glaze", "kiln")
			require.NotNil(t, blocker)
			assert.Contains(t, blocker.Message, cause)
		})
	}
}

func TestForecast_Overlaps(t *testing.T) {
	files := map[string]string{
		kilnSpec:                                 kilnOpening + kilnBlocks("Heat", "Hold", "Cool"),
		kilnDelta:                                removing("Heat") + renaming("Hold", "Soak") + removing("Cool"),
		"changes/soak/specs/kiln/spec.md":        adding + kilnBlocks("soak"),
		"changes/soak/specs/oven/spec.md":        adding + kilnBlocks("Cool"),
		"changes/archive/old/specs/kiln/spec.md": removing("Cool"),
	}
	for i := range 5 {
		files[fmt.Sprintf("changes/h%d/specs/kiln/spec.md", i)] = modifying + kilnBlocks("Heat= more")
	}
	forecast := openspec.NewForecast(openspec.Open(openspec.NewTree(files)))
	overlaps := forecast.Overlaps("glaze", "kiln")
	require.Len(t, overlaps, 2)
	assert.Equal(t, []int{2, 4}, []int{overlaps[0].Line, overlaps[1].Line})
	assert.Contains(t, overlaps[0].Message, `"Heat" is also touched by the open changes "h0", "h1", "h2" and 2 more;`)
	assert.Contains(t, overlaps[1].Message, `"Soak" is also touched by the open change "soak";`)
	assert.Empty(t, forecast.Overlaps("soak", "oven"))
	assert.Nil(t, forecast.Blocker("glaze", "kiln"))
	assert.Nil(t, forecast.Blocker("h0", "kiln"), "one trial must not affect the next")
}

func TestForecast_WorkIsLinearInChanges(t *testing.T) {
	allocations := func(changes int) float64 {
		files, names := map[string]string{}, []string{"Shared"}
		for i := range changes {
			names = append(names, fmt.Sprint("Own ", i))
			files[fmt.Sprintf("changes/c%d/specs/kiln/spec.md", i)] = modifying + kilnBlocks("Shared", names[i+1])
		}
		files[kilnSpec] = kilnOpening + kilnBlocks(names...)
		tree := openspec.NewTree(files)
		return testing.AllocsPerRun(1, func() {
			forecast := openspec.NewForecast(openspec.Open(tree))
			for _, change := range openspec.ChangeIDs(tree) {
				require.Nil(t, forecast.Blocker(change, "kiln"))
				require.Len(t, forecast.Overlaps(change, "kiln"), 1)
			}
		})
	}
	assert.Less(t, allocations(500), 11*allocations(50))
}
