package policy_test

import (
	"io/fs"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/host/policy"
	"github.com/sluice/sluice/host/sys/fault"
)

const (
	promptsPath  = ".sluice/prompts.tmpl"
	namesPrompts = `{"factory": {"prompts": ".sluice/prompts.tmpl"}}`
	useTabs      = "{{define \"goal\"}}\nUse tabs.\n{{end}}\n"
)

func TestNamedFiles_ArePartOfAVersion(t *testing.T) {
	f := setup(t)
	f.tree.Write(promptsPath, useTabs)
	assert.EqualValues(t, 1, f.apply(f.plan(namesPrompts)))

	asSaved := "\ufeff" + strings.ReplaceAll(useTabs, "\n", "\r\n")
	f.tree.Write(promptsPath, asSaved)
	assert.True(t, f.plan(namesPrompts).Unchanged)
	assert.Contains(t, f.active().Files(), promptsPath)
	assert.True(t, f.active().Owns(promptsPath, []byte(asSaved)))

	useSpaces := strings.Replace(useTabs, "tabs", "spaces", 1)
	f.tree.Write(promptsPath, useSpaces)
	assert.False(t, f.active().Owns(promptsPath, []byte(useSpaces)))
	drifts, err := f.Drift(t.Context(), f.tree.Commit("Use spaces"))
	require.NoError(t, err)
	assert.True(t, drifts)

	plan := f.plan(namesPrompts)
	assert.Contains(t, plan.Diff, "+++ b/"+promptsPath)
	assert.Contains(t, plan.Diff, "-Use tabs.\n+Use spaces.\n")
	f.tree.Write(promptsPath, "edited after it was shown")
	assert.EqualValues(t, 2, f.apply(plan))
	assert.Equal(t, policy.NamedFiles{promptsPath: useSpaces}, f.active().Named)

	plan = f.plan(`{}`)
	assert.Contains(t, plan.Diff, "-Use spaces.\n")
	f.apply(plan)
	assert.Empty(t, f.active().Named)

	plan, err = f.PlanVersion(t.Context(), 1)
	require.NoError(t, err)
	f.apply(plan)
	assert.Equal(t, policy.NamedFiles{promptsPath: useTabs}, f.active().Named)
	log, err := f.Log(t.Context())
	require.NoError(t, err)
	assert.Equal(t, []int64{1, 0, 0, 0}, []int64{log[0].SameAs, log[1].SameAs, log[2].SameAs, log[3].SameAs})
}

func TestNamedFiles_AreRefused(t *testing.T) {
	f := setup(t)
	f.tree.Write(".sluice/broken", `{{define "plan"}}{{.Gaol}}{{end}}`)
	f.tree.Write(".sluice/huge", strings.Repeat(" ", 256<<10+1))
	f.tree.Write(".sluice/folder/file", "")
	f.tree.Write("prompts.tmpl", useTabs)
	for path, cause := range map[string]string{
		".sluice/broken":          ".sluice/broken:1:19",
		".sluice/huge":            "limit of 256 KiB",
		".sluice/absent":          ".sluice/absent does not exist",
		".sluice/folder":          "folder",
		"prompts.tmpl":            "begins with .sluice/",
		".sluice/../prompts.tmpl": "begins with .sluice/",
		"":                        "begins with .sluice/",
	} {
		f.tree.Write(policy.Path, `{"factory": {"prompts": `+strconv.Quote(path)+`}}`)
		_, err := f.PlanVersion(t.Context(), 0)
		assert.ErrorContains(t, err, cause)
		assert.ErrorIs(t, err, fault.InvalidPolicy, path)
		assert.NotErrorIs(t, err, fs.ErrNotExist, "the default policy would take its place")
	}
}
