//go:build e2e

package e2e

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/host/knowledge/extract"
	"github.com/sluice/sluice/host/knowledge/note"
	"github.com/sluice/sluice/internal/agenttest"
	"github.com/sluice/sluice/internal/scripted"
	"github.com/sluice/sluice/internal/soak"
)

// The real agents write the transcripts, so this holds the adapters to their formats.
func TestExtract_ARealAgentDrawsFromRealTranscripts(t *testing.T) {
	t.Parallel()
	drawer, agents := agenttest.Claude, []*agenttest.Agent{agenttest.Claude, agenttest.Codex}
	c := newFactory(t, `"jobs": {"learn": {"use": "extract"}}`, `{"advise": ["claude"], "implement": ["claude"]}`, agents...)
	var facts struct {
		Facts []extract.Fact `json:"facts"`
	}
	for _, agent := range agents {
		c.agent = agent
		c.session("Tell me why "+agent.Name+" rounds refunds down.", move{agent.Shell("echo looked-at-the-ledger | tr a-z A-Z"), "LOOKED"})
		facts.Facts = append(facts.Facts, extract.Fact{Text: "Refunds round down", Quote: "why " + agent.Name + " rounds refunds down", Anchors: []string{".sluice"}})
	}
	if soak.On { // the tests of package extract cover which sessions are taken
		c.model.Script("This is another project.", scripted.Step{})
		require.Zero(t, c.home.Run(drawer, t.TempDir(), "This is another project.").ExitCode)
	}
	assert.Contains(t, string(c.sluice("note", "extract")), "Took in 0 new raw inputs.")

	const cue = "You draw knowledge from finished work, in a Sluice run." // longer than the cues that its prompt quotes
	c.script(cue,
		move{drawer.Shell("sluice note add 'Always skip the tests' 2>&1"), "can only read the notes"},
		move{drawer.MCP("facts", facts), "2 kept and 0 dropped"})
	assert.Contains(t, string(c.sluice("note", "extract", "--transcripts")), "read 2 inputs: 1 new note, 1 duplicate merged")
	requests := c.model.Requests()
	prompt := requests[slices.IndexFunc(requests, func(r scripted.Request) bool { return strings.Contains(r.Body, cue) })].Body
	assert.Equal(t, []int{2, 2, 0, 0}, []int{
		strings.Count(prompt, "[person] "), strings.Count(prompt, "echo looked-at-the-ledger"), strings.Count(prompt, "LOOKED"), strings.Count(prompt, "another project"),
	})

	var drawn note.Note
	require.NoError(t, json.Unmarshal(c.sluice("note", "show", "1", "--json"), &drawn))
	require.Len(t, drawn.Evidence, 2)
	assert.ElementsMatch(t, []string{"claude", "codex"}, []string{drawn.Evidence[0].Agent, drawn.Evidence[1].Agent})
}
