package review_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/host/plugin"
	"github.com/sluice/sluice/internal/reviewtest"
	"github.com/sluice/sluice/sdk/abi"
)

func TestReadLanded_ServesAJob(t *testing.T) {
	t.Parallel()
	p, ctx := reviewtest.New(t, `{"gates": [{"use": "approvals"}]}`), t.Context()
	offer, err := p.Review.Loader.Offer(ctx, abi.KindJob, &plugin.Lock{})
	require.NoError(t, err)
	docfix, err := offer.Find("docfix")
	require.NoError(t, err)
	plan := func(since, tip string) (from, objective string) {
		landed, err := p.Review.ReadLanded(ctx, since, tip)
		require.NoError(t, err)
		defer landed.Close()
		in := abi.JobInput{Now: "2026-01-05T09:00:00Z", Tip: tip, Since: landed.Since}
		result, err := plugin.Call[abi.JobResult](ctx, offer, docfix, plugin.Request{Method: abi.MethodPlan, Config: []byte("{}"), Input: in, Host: landed.Serve})
		require.NoError(t, err)
		for _, work := range result.Work {
			objective += work.Run.Tasks[0].Objective
		}
		return landed.Since, objective
	}
	p.Write("README.md", "Call `old_name`, in src/a.go.\n")
	p.Write("src/a.go", "same\n")
	p.Write("src/b.go", "old_name\n")
	start := p.Commit("Start")
	rewritten := p.Git("commit-tree", "HEAD^{tree}", "-p", start, "-m", "Since dropped")
	p.Git("mv", "src/a.go", "src/c.go")
	p.Write("src/b.go", "new_name\n")
	tip := p.Commit("Rename")

	from, objective := plan(rewritten, tip)
	assert.Equal(t, start, from)
	assert.Contains(t, objective, `"old_name", which "src/b.go" had`)
	assert.Contains(t, objective, `renamed to "src/c.go"`)
	for _, unknown := range []string{"", "1234567890123456789012345678901234567890"} {
		from, objective = plan(unknown, tip)
		assert.Empty(t, from+objective)
	}

	// A name that is not UTF-8 keeps a range from being compared, as its size can.
	p.Write("index", "100644 "+p.Git("rev-parse", "HEAD:src/c.go")+"\t\"\\377\"\n")
	p.Git("-c", "alias.load=!git update-index --index-info <index", "load")
	_, objective = plan(start, p.Git("commit-tree", p.Git("write-tree"), "-p", tip, "-m", "Odd"))
	assert.Contains(t, objective, `"old_name", which "src/b.go" had`)
	assert.Contains(t, objective, `"src/a.go", which has been removed or moved`)
}
