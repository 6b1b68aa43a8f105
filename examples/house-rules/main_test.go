package main

import (
	"testing"

	"github.com/sluice/sluice/sdk/sdktest"
)

func TestOnlyOpenChangesWithoutARollbackHaveIssues(t *testing.T) {
	items := sdktest.Validate(t, "house-rules", sdktest.Files{
		"openspec/changes/archive/old/proposal.md": "## Why\n",
		"openspec/changes/careful/proposal.md":     "## Why\r\n## rollback\r\nRevert it.\r\n",
		"openspec/changes/hasty/tasks.md":          "- [ ] 1.1 Ship\n",
	})
	if len(items) != 2 || len(items[0].Issues) != 0 || items[1].ID != "hasty" || len(items[1].Issues) != 1 {
		t.Errorf("got %+v, want careful with no issue and hasty with one", items)
	}
}
