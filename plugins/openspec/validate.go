package openspec

import (
	"fmt"
	"slices"

	"github.com/sluice/sluice/sdk/abi"
)

// Validate checks the items that the input selects: changes, then specs. A
// change and a spec may share an id, and then both are returned.
func (p *Project) Validate(in abi.ValidateInput) abi.ValidateResult {
	result := abi.ValidateResult{Items: []abi.Item{}}
	check := func(kind abi.ItemType, ids []string, validate func(id string) []abi.Issue) {
		for _, id := range ids {
			if (in.Type == "" || in.Type == kind) && (in.ID == "" || in.ID == id) {
				result.Items = append(result.Items, abi.Item{ID: id, Type: kind, Issues: append([]abi.Issue{}, validate(id)...)})
			}
		}
	}
	if in.Archived {
		check(abi.ItemChange, folders(p, ChangeDir("archive")), p.validateArchived)
	} else {
		check(abi.ItemChange, ChangeIDs(p), p.ValidateChange)
		check(abi.ItemSpec, SpecIDs(p, "specs"), p.validateMainSpec)
	}
	if in.ID != "" && len(result.Items) == 0 {
		result.Refusal = &abi.Refusal{
			Code:    abi.RefusalUnknownItem,
			Message: fmt.Sprintf("there is no %s named %q", describeType(in.Type), in.ID),
			Fix:     "See the names with `sluice openspec list` and `sluice openspec list --specs`.",
		}
	}
	return result
}

func describeType(kind abi.ItemType) string {
	if kind == "" {
		return "change or spec"
	}
	return string(kind)
}

// HasError reports whether issues make their item invalid.
func HasError(issues []abi.Issue) bool {
	return slices.ContainsFunc(issues, func(i abi.Issue) bool { return i.Level == abi.LevelError })
}

// findings collects issues. File is the name in the tree that new ones are about.
type findings struct {
	file   string
	issues []abi.Issue
}

func (f *findings) add(level abi.Level, line int, format string, args ...any) {
	f.issues = append(f.issues, abi.Issue{Level: level, Path: Root + f.file, Line: line, Message: fmt.Sprintf(format, args...)})
}

func (f *findings) addProblems(problems ...Problem) {
	for _, p := range problems {
		f.add(abi.LevelError, p.Line, "%s", p.Message)
	}
}

// byLine returns the issues of one file from top to bottom.
func (f *findings) byLine() []abi.Issue {
	slices.SortStableFunc(f.issues, func(a, b abi.Issue) int { return a.Line - b.Line })
	return f.issues
}

func unreadable(err error) string {
	return fmt.Sprintf("the file cannot be read (%v); make it a readable text file inside the project", err)
}
