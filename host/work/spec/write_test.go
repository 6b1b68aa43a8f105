package spec

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/host/plugin"
	"github.com/sluice/sluice/host/sys/filetx"
	"github.com/sluice/sluice/sdk/abi"
)

func TestStage_KeepsEveryEditInsideANarrowedGrant(t *testing.T) {
	root, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	require.NoError(t, os.MkdirAll(filepath.Join(root, "specs", "old"), 0o700))
	require.NoError(t, os.Symlink("..", filepath.Join(root, "specs", "up")))
	stage := func(grant abi.Capability, e edits) error {
		p := &Project{Root: root, main: plugin.Plugin{Grants: []abi.Capability{grant}}}
		return p.stage(filetx.Journal{Dir: t.TempDir(), Root: root}.Plan(), e)
	}
	require.NoError(t, stage("repo.read:specs", edits{writes: []abi.FileWrite{{Path: "specs/a/b.md"}}, move: &abi.Move{From: "specs/old", To: "specs/new"}}))

	for name, grant := range map[string]abi.Capability{
		"main.go": "repo.read:specs", "specs/../main.go": "repo.read:specs", "specs/up/main.go": "repo.read:specs", "/specs/a": "repo.read:specs",
		"specs/a.md": "repo.read", ".git/hooks/pre-commit": "repo.read:**", ".Sluice/policy.jsonc": "repo.read:**",
	} {
		for _, e := range []edits{
			{writes: []abi.FileWrite{{Path: name}}}, {removals: []string{name}}, {move: &abi.Move{From: "specs/old", To: name}},
		} {
			assert.Error(t, stage(grant, e), "%s under %s", name, grant)
		}
	}
}
