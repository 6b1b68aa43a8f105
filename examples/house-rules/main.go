// House-rules is an example validator, which runs beside the built-in one: each
// change's proposal must say how to roll it back.
// It is not a public API; only sdk/... is.
package main

import (
	"slices"
	"strings"

	"github.com/sluice/sluice/sdk"
)

const changes = "openspec/changes"

func init() {
	sdk.Validator("house-rules", sdk.ValidatorMethods{Validate: validate}, sdk.RepoRead.Only(changes))
}

func validate(project *sdk.Project, selection sdk.Selection) ([]sdk.Item, error) {
	if selection.Archived {
		return nil, nil
	}
	entries, err := project.Walk(changes, changes+"/archive")
	if err != nil {
		return nil, err
	}
	var items []sdk.Item
	var proposals []string
	for _, entry := range entries {
		id, _ := strings.CutPrefix(entry.Path, changes+"/")
		if entry.Folder && !entry.Symlink && !strings.Contains(id, "/") && id != "archive" && id[0] != '.' {
			items = append(items, sdk.Item{ID: id, Type: sdk.ItemChange})
			proposals = append(proposals, entry.Path+"/proposal.md")
		}
	}
	files, err := project.Read(proposals...)
	for i, file := range files {
		if !slices.ContainsFunc(strings.Split(file.Text, "\n"), isRollbackHeading) {
			items[i].Issues = []sdk.Issue{{Level: sdk.LevelError, Path: file.Path, Message: `add a "## Rollback" section that says how to undo the change`}}
		}
	}
	return items, err
}

func isRollbackHeading(line string) bool {
	return strings.EqualFold(strings.Trim(line, "\ufeff \t\r"), "## Rollback")
}

func main() {}
