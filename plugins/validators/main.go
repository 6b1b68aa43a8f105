// Validators is the module that holds Sluice's built-in validator, which
// docs/guides/openspec.md describes. Its rules are in package openspec.
// It is not a public API; only sdk/... is.
package main

import (
	"cmp"
	"maps"
	"slices"

	"github.com/sluice/sluice/plugins/openspec"
	"github.com/sluice/sluice/sdk"
	"github.com/sluice/sluice/sdk/abi"
)

func init() {
	methods := sdk.ValidatorMethods{
		Validate: onTree(validate),
		List:     onTree(list),
		Archive:  onTree(planArchive),
		Tasks:    onTree(func(t *tree, in abi.TasksInput) abi.TasksResult { return openspec.PlanTasks(t, in) }),
		Tick:     onTree(func(t *tree, in abi.TickInput) abi.TickResult { return openspec.TickTasks(t, in) }),
	}
	sdk.Validator("openspec", methods, sdk.Version("1.0.0"), sdk.RepoRead.Only(root),
		sdk.Markers{root + "/specs", root + "/changes", root + "/config.yaml", root + "/config.yml", root + "/project.md"},
		sdk.Description("Validates, lists and archives OpenSpec changes and specs."))
}

// onTree gives a method the project's tree, and voids its answer if that failed.
func onTree[In, Out any](method func(*tree, In) Out) func(*sdk.Project, In) (Out, error) {
	return func(project *sdk.Project, in In) (Out, error) {
		t := newTree(project)
		t.walk(".")
		out := method(t, in)
		return out, t.err
	}
}

func validate(t *tree, in sdk.Selection) []sdk.Item {
	if in.Archived {
		t.preload(archive)
	} else if in.ID == "" {
		t.preload(".")
	}
	return openspec.Open(t).Validate(in).Items
}

func list(t *tree, in abi.ListInput) abi.ListResult {
	if in.Type == abi.ItemSpec {
		t.preload("specs")
		return openspec.Open(t).Summarize(in)
	}
	t.preload("changes")
	result := openspec.Open(t).Summarize(in)
	for i, change := range result.Items {
		dir := openspec.ChangeDir(change.ID)
		result.Items[i].Modified = cmp.Or(t.modified(dir), t.entries[dir].Modified)
	}
	return result
}

func planArchive(t *tree, in abi.ArchiveInput) (plan abi.ArchivePlan) {
	if plan.Refusal = openspec.RefuseLinks(slices.Collect(maps.Values(t.entries)), in.Change); plan.Refusal != nil {
		return plan
	}
	return openspec.PlanArchive(t, in)
}

func main() {}
