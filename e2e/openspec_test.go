//go:build e2e

package e2e

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

// openspecCorpus holds one folder for each project, with an openspec tree and
// the results recorded from the real tool.
const openspecCorpus = "../../shared/corpus/openspec"

// outcome is what a finished command left behind.
type outcome struct {
	stdout, stderr string
	exit           int
}

// realOpenSpec runs the pinned @fission-ai/openspec in dir.
func realOpenSpec(t *testing.T, dir string, args ...string) outcome {
	t.Helper()
	tool, err := filepath.Abs("node_modules/@fission-ai/openspec/bin/openspec.js")
	require.NoError(t, err)
	require.FileExists(t, tool, "run `npm install` in e2e")
	return runIsolated(t, dir, "node", append([]string{tool}, args...)...)
}

// sluiceOpenSpec runs `sluice openspec` in dir.
func sluiceOpenSpec(t *testing.T, dir string, args ...string) outcome {
	t.Helper()
	binary, err := builtSluice()
	require.NoError(t, err)
	return runIsolated(t, dir, binary, append([]string{"openspec"}, args...)...)
}

// builtSluice builds bin/sluice once, as users do, with its plugins inside.
var builtSluice = sync.OnceValues(func() (string, error) {
	if out, err := exec.CommandContext(context.Background(), "make", "-C", "..", "build").CombinedOutput(); err != nil {
		return "", fmt.Errorf("make build: %w\n%s", err, out)
	}
	return filepath.Abs("../bin/sluice")
})

// runIsolated runs a program with a scratch home and no telemetry. Runs share
// only their compiled code, which would otherwise cost more than the work.
func runIsolated(t *testing.T, dir, program string, args ...string) outcome {
	t.Helper()
	cache, err := filepath.Abs("node_modules/.cache")
	require.NoError(t, err)
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, &stdout, &stderr
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "OPENSPEC_TELEMETRY=0", "NO_COLOR=1",
		"XDG_CACHE_HOME=" + cache, "NODE_COMPILE_CACHE=" + filepath.Join(cache, "node"),
	}
	if err := cmd.Run(); err != nil {
		require.ErrorAs(t, err, new(*exec.ExitError))
	}
	return outcome{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

// corpusProjects names the projects of the corpus.
func corpusProjects(t *testing.T) []string {
	t.Helper()
	trees, err := filepath.Glob(filepath.Join(openspecCorpus, "*", "openspec"))
	require.NoError(t, err)
	require.NotEmpty(t, trees, "the corpus is missing from %s", openspecCorpus)
	names := make([]string, len(trees))
	for i, tree := range trees {
		names[i] = filepath.Base(filepath.Dir(tree))
	}
	return names
}

// copyCorpus returns a scratch folder that holds a project's openspec tree.
func copyCorpus(t *testing.T, project string) string {
	t.Helper()
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(filepath.Join(dir, "openspec"), os.DirFS(filepath.Join(openspecCorpus, project, "openspec"))))
	return dir
}

// readFiles returns the text of every file under dir by its slash path.
func readFiles(t *testing.T, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	require.NoError(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			files[name] = textOf(t, filepath.Join(dir, name))
		}
		return err
	}))
	return files
}

// writeFiles returns a scratch folder that holds files, keyed by slash path.
func writeFiles(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		name = filepath.Join(dir, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(name), 0o750))
		require.NoError(t, os.WriteFile(name, []byte(text), 0o600))
	}
	return dir
}
