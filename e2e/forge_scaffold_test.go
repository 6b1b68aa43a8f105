//go:build e2e

package e2e

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/soak"
)

func TestForgeScaffold_PassesItsOwnTests(t *testing.T) { testScaffold(t, "forge") }

func TestChatScaffold_PassesItsOwnTests(t *testing.T) {
	if !soak.On {
		t.Skip("it builds one more module, so only a soak runs it")
	}
	testScaffold(t, "chat")
}

func TestExtractorScaffold_PassesItsOwnTests(t *testing.T) {
	if !soak.On {
		t.Skip("it builds one more module, so only a soak runs it")
	}
	testScaffold(t, "extractor")
}

// testScaffold runs the Go tests and the two cases of a new project.
func testScaffold(t *testing.T, kind string) {
	t.Helper()
	t.Parallel()
	binary, err := builtSluice()
	require.NoError(t, err)
	dir := filepath.Join(t.TempDir(), "bucket")
	require.Zero(t, runIsolated(t, ".", binary, "plugin", "new", dir, "--kind", kind).exit)

	// Go's build cache is shared, since a cold build is slow.
	goTest := exec.CommandContext(t.Context(), "go", "test")
	goTest.Dir = dir
	out, err := goTest.CombinedOutput()
	require.NoError(t, err, "%s", out)
	cache, err := exec.CommandContext(t.Context(), "go", "env", "GOCACHE").Output()
	require.NoError(t, err)
	got := runIsolated(t, dir, "env", "GOCACHE="+strings.TrimSpace(string(cache)), binary, "plugin", "test", ".")
	assert.Contains(t, got.stdout, "2 cases passed.", got.stderr)
}
