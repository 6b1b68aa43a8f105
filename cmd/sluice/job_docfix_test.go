//go:build unix

package main

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/host/automation/conductor"
	"github.com/sluice/sluice/internal/forgetest"
	"github.com/sluice/sluice/internal/soak"
	"github.com/sluice/sluice/sdk/abi"
	"github.com/sluice/sluice/store"
)

func TestDocfix_FromItsScheduleToAMergeAndARefusal(t *testing.T) {
	t.Parallel()
	p, hub := newProject(t), forgetest.GitHub(t)
	p.env = append(p.env, "GITHUB_TOKEN="+hub.Token(forgetest.Bot))
	p.enforce(fmt.Sprintf(`{"forge": {"use": "github", "url": %q, "repo": %q}, "gates": [{"use": "approvals"}, {"use": "scope"}],
		"agents": {
			"dev": {"use": "command", "with": {"argv": ["sh", "-c", "doc=$(grep -o '[A-Z]*[.]md' | head -1); [ $doc != RIGHT.md ] || exit 0; sed -i.old /[a-z][-N]/d $doc; rm $doc.old; echo Mended. >> $doc"]}},
			"lead": {"use": "command", "with": {"argv": ["sluice", "report", "review", "--verdict", "PASS"]}}},
		"factory": {"pools": {"implement": ["dev"], "review": ["lead"]}},
		"jobs": {"docs": {"use": "docfix", "schedule": "0 3 * * 1", "auto_merge": true}}}`, hub.Site().URL, hub.Site().Repo))
	p.Write("README.md", "Pass `--first-flag`.\n")
	p.Write("RIGHT.md", "There once was a `--first-flag`.\n") // which the agent leaves, and nobody is asked about
	p.Write("AGENTS.md", "Call `secondName`.\n")
	remote := hub.Remote(forgetest.Carol)
	// night lands some code on the forge, and lets the job's time come.
	night := func(code string) (report conductor.Report) {
		p.Write("main.go", code)
		p.Commit("Change the code")
		p.Git("push", "--quiet", remote, "main")
		address := p.variable("SLUICE_DB")
		if address == "" {
			address = p.storePath()
		}
		db, err := store.Open(t.Context(), address)
		require.NoError(t, err)
		defer db.Close()
		require.NoError(t, db.Update(t.Context(), func(tx *store.Tx) error {
			j, err := tx.Job("docs")
			if j.Due = tx.Now() - 1; err != nil {
				return err
			}
			return tx.SaveJob(j)
		}))
		p.must(&report, "conduct", "--once")
		return report
	}
	require.Empty(t, night("first-flag secondName\n").Runs, "nothing is outdated")

	require.Len(t, night("secondName\n").Runs, 1)
	require.Equal(t, abi.PullMerged, hub.Pull(1).State)
	p.Git("pull", "--quiet", "--ff-only", remote, "main")
	assert.Equal(t, "Mended.", p.Git("show", "main:README.md"))
	assert.Empty(t, p.status().NeedsYou)

	if !soak.On { // the tests of delivery and of the plugin have the parts of the rest
		return
	}
	require.Len(t, night("\n").Runs, 1)
	require.Equal(t, abi.PullOpen, hub.Pull(2).State)
	const why = "which the job leaves to a person"
	assert.Contains(t, fmt.Sprint(hub.Comments(2)), why)
	needs := p.status().NeedsYou
	require.Len(t, needs, 1)
	assert.Contains(t, needs[0].Text, `"AGENTS.md", `+why)

	var report conductor.Report
	hub.Comment(2, forgetest.Alice, "/sluice revise Say it twice in AGENTS.md")
	before := hub.Pull(2).Head
	p.must(&report, "conduct", "--once")
	assert.NotEqual(t, before, hub.Pull(2).Head)
	assert.Contains(t, p.status().NeedsYou[0].Text, why)

	hub.Close(2)
	p.must(&report, "conduct", "--once")
	assert.Empty(t, report.Runs)
	assert.Empty(t, p.status().NeedsYou)
}
