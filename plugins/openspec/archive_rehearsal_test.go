package openspec_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/plugins/openspec"
	"github.com/sluice/sluice/sdk/abi"
)

func TestObstacles_AreThereIfAndOnlyIfArchivingRefuses(t *testing.T) {
	random := rand.New(rand.NewPCG(14, 2))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	block := func(name, scenario string) string {
		return fmt.Sprintf("### Requirement: %s\nIt SHALL work.\n#### Scenario: %s\n- yes\n", name, scenario)
	}
	outcomes := map[bool]int{}
	for range 3000 {
		files := map[string]string{"changes/c/.openspec.yaml": "schema: spec-driven\nretire_capabilities: " + pick("true", "false")}
		for _, name := range []string{"A", "B", "C", "D", "E"}[:random.IntN(6)] {
			files["specs/s/spec.md"] += block(name, "One")
		}
		if text, exists := files["specs/s/spec.md"]; exists {
			files["specs/s/spec.md"] = "## Purpose\nWhy.\n## Requirements\n" + text + pick("", "", "## Notes\nSome.\n")
		}
		for range 1 + random.IntN(2) {
			name := pick("A", "A", "B", "C", "b", "X")
			text := block(name, pick("One", "One", "Two")) + pick("", "", "", "", "### Stray\n", "```\n")
			files["changes/c/specs/s/spec.md"] += pick("## ADDED Requirements\n"+text, "## MODIFIED Requirements\n"+text,
				"## REMOVED Requirements\n### Requirement: "+name+"\n",
				"## RENAMED Requirements\n- FROM: ### Requirement: "+name+"\n- TO: ### Requirement: "+pick("D", "Y")+"\n")
		}
		project := openspec.Open(openspec.NewTree(files))
		if openspec.HasError(project.ValidateDeltas("c")) {
			continue
		}
		refused := openspec.PlanArchive(project, abi.ArchiveInput{Change: "c", Date: "2030-01-01"}).Refusal != nil
		require.Equal(t, refused, project.Obstacles() != nil, "%q", files)
		outcomes[refused]++
	}
	require.Greater(t, min(outcomes[true], outcomes[false]), 500)
}
