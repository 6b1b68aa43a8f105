package frozen

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// witness counts failures in place of the test.
type witness struct {
	testing.TB
	failures int
}

func (w *witness) Errorf(string, ...any) { w.failures++ }

func TestRequire(t *testing.T) {
	root := t.TempDir()
	put := func(name, text string) {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(root, name)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(root, name), []byte(text), 0o600))
	}
	put("testdata/contract/flags.txt", "")
	put("docs/work.md", "Run `work land --all`. It is quiet.\r\n\r\n```\r\nwork list\r\n```\r\n")
	put("docs/design/architecture.md", "`work land --trace`")
	land, list := Fact{Name: "work land"}, Fact{Name: "work list"}
	all := land.Under(" --all").Is("bool")

	defer func(was bool) { *Releasing = was }(*Releasing)
	*Releasing = true
	Require(t, root, "flags", []Fact{land, list, all, land.Under(" --trace"), land.Under(" quiet")})
	*Releasing = false

	for name, c := range map[string]struct {
		present   []Fact
		changelog string
		failures  int
	}{
		"what the docs do not show goes": {[]Fact{land, list, all}, "", 0},
		"a flag comes":                   {[]Fact{land, list, all, land.Under(" --new")}, "", 0},
		"a flag goes":                    {[]Fact{land, list}, "", 1},
		"a flag changes its type":        {[]Fact{land, list, all.Is("string")}, "", 1},
		"with a step under a heading":    {[]Fact{land, list}, "## Next\n### Upgrading\n- Leave out\n  `--all`.", 0},
		"with a step in its entry":       {[]Fact{land, list}, "## Next\n- `--all` is gone.\n  Upgrade: leave it out.\n", 0},
		"with a mention and no step":     {[]Fact{land, list}, "## Next\n- `--all` is gone.\n- Upgrade: run `init`.\n", 1},
		"with its command's step":        {[]Fact{land, list}, "## Next\n- Upgrade: run `work land` twice.\n", 1},
		"with an earlier release's step": {[]Fact{land, list}, "## Next\n## Last\n- Upgrade: add `--all`.\n", 1},
		"a command goes":                 {[]Fact{list}, "", 2},
		"a command goes with its step":   {[]Fact{list}, "## Next\n- Upgrade: for `work land`, use `merge`.\n", 0},
	} {
		put("CHANGELOG.md", c.changelog)
		w := &witness{TB: t}
		Require(w, root, "flags", c.present)
		assert.Equal(t, c.failures, w.failures, name)
	}
}
