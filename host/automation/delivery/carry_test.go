package delivery

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/host/sys/git"
	"github.com/sluice/sluice/internal/forgetest"
	"github.com/sluice/sluice/internal/gittest"
	"github.com/sluice/sluice/sdk/abi"
	"github.com/sluice/sluice/store"
)

func (e *errand) courier() Courier {
	rules, err := e.queue.Policies.Active(e.t.Context())
	require.NoError(e.t, err)
	return Courier{Queue: e.queue.Queue, Pulls: e.pulls, Rules: rules}
}

func TestCarry_OpensOnePullRequestAndLeavesWhatIsHeld(t *testing.T) {
	t.Parallel()
	e := newErrand(t, natural)
	carry := func(h *store.Handover) End {
		end, err := e.courier().Carry(t.Context(), e.run.ID, h, true, nil)
		require.NoError(t, err)
		return end.End
	}
	e.work("api")
	var h store.Handover
	for range 2 { // as after a kill, which has lost the handover
		h = store.Handover{Title: "Mend it", Hold: []string{"API"}}
		require.Zero(t, carry(&h))
		require.Equal(t, 3, h.Pull)
	}
	assert.Equal(t, "sluice/job/r1", e.Pull(h.Pull).Branch)
	assert.Equal(t, "Mend it", e.Pull(h.Pull).Title)
	assert.NotContains(t, e.Pull(h.Pull).Body, "Closes")
	assert.Contains(t, h.Note, `since it changes "api"`)
	assert.True(t, h.Delivery.NeedsPerson)
	require.Len(t, e.reports(h.Pull), 1)
	assert.Contains(t, e.reports(h.Pull)[0], "leaves to a person")

	w := Work{Run: e.run.ID, Pull: h.Pull, Delivery: h.Delivery, Hold: h.Hold}
	st, err := e.Inspect(t.Context(), w)
	require.NoError(t, err)
	_, err = e.Merge(t.Context(), w, st, admitAll)
	require.ErrorIs(t, err, ErrWithheld, "the queue looks again, at what it is about to merge")

	e.Comment(h.Pull, forgetest.Alice, "/sluice revise Add a test")
	h.Delivery.Seen, h.Delivery.Rounds = "", e.courier().Rules.Policy.Factory.MaxReviewRounds
	carry(&h)
	assert.Contains(t, h.Note, "allows no more")
	h.Delivery.Seen, h.Delivery.Rounds = "", 0
	carried, err := e.courier().Carry(t.Context(), e.run.ID, &h, true, nil)
	require.NoError(t, err)
	require.NoError(t, e.queue.DB.Update(t.Context(), carried.Correction.Begin))
	assert.Equal(t, "a correction is due for the review by alice", h.Note)
	assert.Zero(t, carry(&h))

	e.Close(h.Pull) // while the run is open again
	assert.Equal(t, End{Declined: true}, carry(&h))
}

func TestCarry_WithoutAForge(t *testing.T) {
	t.Parallel()
	e := newErrand(t, natural)
	c, ctx := e.courier(), t.Context()
	c.Pulls = nil
	e.work("api")
	var h store.Handover
	end, err := c.Carry(ctx, e.run.ID, &h, false, nil)
	require.NoError(t, err)
	assert.Zero(t, end)
	assert.Contains(t, h.Note, "`sluice work land r1`")

	h.Delivery.Seen = "" // as a new policy has it
	end, err = c.Carry(ctx, e.run.ID, &h, true, func(context.Context) error { return ErrWithheld })
	require.NoError(t, err)
	assert.Zero(t, end)
	end, err = c.Carry(ctx, e.run.ID, &h, true, nil)
	require.NoError(t, err)
	assert.Equal(t, End{Commit: e.clone.Git("rev-parse", "main"), Branch: "main"}, end.End)
}

func TestHeld(t *testing.T) {
	t.Parallel()
	r := gittest.New(t)
	link := func(name, target string) { // through the index, which works on Windows too
		file := filepath.Join(t.TempDir(), "target")
		require.NoError(t, os.WriteFile(file, []byte(target), 0o600))
		r.Git("update-index", "--add", "--cacheinfo", abi.ModeSymlink+","+r.Git("hash-object", "-w", file)+","+name)
	}
	r.Git("config", "core.symlinks", "false")
	for _, name := range []string{"README.md", "sub/AGENTS.md", "docs/guide.md", "docs/how/deploy.md", "old.md"} {
		r.Write(name, name+"\n1\n2\n3\n4\n5\n")
	}
	r.Git("add", ".")
	link("CLAUDE.md", "alias/Guide.md")
	link("alias", "docs")
	link("ops/runbooks", "../docs/how")
	link("self", ".")
	r.Git("commit", "-qm", "Start")
	start := r.Git("rev-parse", "HEAD")
	r.Git("mv", "old.md", "AGENTS.md")
	r.Git("commit", "-qm", "Make instructions of it")
	base := r.Git("rev-parse", "HEAD")
	repo, err := git.Open(t.Context(), r.Dir)
	require.NoError(t, err)

	edit := func(name string) func() {
		return func() { r.Write(name, name+"\n1\n2\n3\n4\n5\n6\n"); r.Git("add", name) }
	}
	w := Work{Hold: []string{"**/{AGENTS,CLAUDE}.md", "**/runbooks"}, Only: []string{"**/*.md", "other"}}
	for want, change := range map[string]func(){
		"":                          edit("README.md"),
		`"a.go", which is outside`:  edit("a.go"),
		`changes "a/agents.MD"`:     edit("a/agents.MD"),
		`changes "sub/AGENTS.md"`:   func() { r.Git("mv", "sub/AGENTS.md", "sub/notes.md") },
		`changes "AGENTS.md"`:       edit("old.md"),
		`link "CLAUDE.md"`:          edit("docs/guide.md"),
		`"ops/runbooks/deploy.md"`:  func() { r.Git("rm", "-q", "docs/how/deploy.md") },
		`link or submodule "other"`: func() { link("other", "docs") },
	} {
		r.Git("checkout", "-qf", "--detach", start)
		change()
		r.Git("commit", "-qm", "Change")
		why, err := w.held(t.Context(), repo, base, r.Git("rev-parse", "HEAD"))
		require.NoError(t, err)
		assert.Contains(t, why, want)
		assert.Equal(t, want == "", why == "", why)
	}
}
