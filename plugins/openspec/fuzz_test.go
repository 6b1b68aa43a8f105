package openspec_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/plugins/openspec"
	"github.com/sluice/sluice/sdk/abi"
)

func FuzzChange(f *testing.F) {
	spec := "# Kiln\n## Purpose\nIt fires pots, at whichever heat their clay and their glaze call for.\n## Requirements\n" + kilnBlocks("Heat", "Cool")
	for _, delta := range []string{
		adding + kilnBlocks("Vent"), "## MODIFIED Requirements\r\n" + kilnBlocks("Heat"), "## REMOVED Requirements\n### Requirement: Cool\n```\n",
		"## RENAMED Requirements\n- FROM: `### Requirement: Heat`\n- TO: `### Requirement: Fire`\n",
	} {
		f.Add(spec, delta, "## 1. Mix\n- [ ] 1.1 Weigh (files: a; after: 1.2)\n- [x] 1.2 Stir\n", retiring+"a:\n  - {b: 'c'}\n")
	}
	f.Fuzz(func(t *testing.T, spec, delta, tasks, metadata string) {
		const tasksFile = "changes/glaze/tasks.md"
		files := map[string]string{kilnSpec: spec, kilnDelta: delta, tasksFile: tasks, glazeMetadata: metadata}
		tree := openspec.NewTree(files)
		for _, item := range openspec.Open(tree).Validate(abi.ValidateInput{}).Items {
			for _, issue := range item.Issues {
				text := files[strings.TrimPrefix(issue.Path, openspec.Root)]
				require.LessOrEqual(t, issue.Line, 1+strings.Count(text, "\n")+strings.Count(text, "\r"), issue)
			}
		}

		// An archive never leaves a spec that is invalid.
		if plan := openspec.PlanArchive(tree, abi.ArchiveInput{Change: "glaze", Date: "2030-04-05"}); plan.Refusal == nil {
			for _, write := range plan.Writes {
				require.False(t, openspec.HasError(openspec.ValidateSpec("kiln", openspec.ParseSpec(string(write.Content)))), "%s", write.Content)
			}
		}

		// Ticking changes only what stands in the boxes.
		tick := abi.TickInput{Change: "glaze"}
		planned := openspec.PlanTasks(tree, abi.TasksInput{Change: "glaze"}).Tasks
		for _, task := range planned {
			tick.Done = append(tick.Done, task.ID)
		}
		for _, write := range openspec.TickTasks(tree, tick).Writes {
			before, after := openspec.ParseTasks(tasks), openspec.ParseTasks(string(write.Content))
			require.Len(t, after, len(before))
			for i := range after {
				require.True(t, after[i].Done)
				require.Equal(t, before[i].Text, after[i].Text)
			}
		}
	})
}
