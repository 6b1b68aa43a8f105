package openspec

import "github.com/sluice/sluice/sdk/abi"

// Summarize lists the specs or, for any other type, the open changes, by id.
// A tree has no times, so Modified is left to the caller.
func (p *Project) Summarize(in abi.ListInput) abi.ListResult {
	result := abi.ListResult{Items: []abi.Summary{}}
	if in.Type == abi.ItemSpec {
		for _, id := range SpecIDs(p, "specs") {
			result.Items = append(result.Items, abi.Summary{ID: id, Requirements: p.countRequirements(id)})
		}
		return result
	}
	for _, id := range ChangeIDs(p) {
		change := abi.Summary{ID: id, Nested: p.Nested(id)}
		change.Done, change.Tasks = Progress(p.TaskFiles(id))
		result.Items = append(result.Items, change)
		if len(change.Nested) > 0 {
			result.Warnings = append(result.Warnings, abi.Refusal{Code: "nested_change_directory", Message: Root + ChangeDir(id) + ": " + describeNested(change.Nested)})
		}
	}
	return result
}

// countRequirements gives 0 for a file that is not a spec.
func (p *Project) countRequirements(id string) int {
	if spec, err := p.Spec(id); err == nil {
		if _, requirements, problem := spec.mainSections(); problem == nil {
			return len(requirements.Children)
		}
	}
	return 0
}
