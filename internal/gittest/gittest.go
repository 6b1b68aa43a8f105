// Package gittest makes real git repositories for tests.
//
// It is not a public API; only sdk/... is.
package gittest

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// Repo is a scratch worktree. Its methods fail the test on any error.
type Repo struct {
	t   testing.TB
	Dir string
}

// New makes a repository on branch main, with no commit yet.
func New(tb testing.TB) *Repo {
	tb.Helper()
	r := &Repo{tb, tempDir(tb)}
	r.Git("init", "--quiet", "--initial-branch=main")
	r.Git("config", "user.name", "Test")
	r.Git("config", "user.email", "test@example.com")
	r.Git("config", "commit.gpgsign", "false")
	return r
}

func tempDir(tb testing.TB) string {
	tb.Helper()
	dir, err := filepath.EvalSymlinks(tb.TempDir())
	require.NoError(tb, err)
	return dir
}

// Git runs git in the worktree and returns its output, trimmed.
func (r *Repo) Git(args ...string) string {
	r.t.Helper()
	var stderr strings.Builder
	cmd := exec.CommandContext(r.t.Context(), "git", args...)
	cmd.Dir, cmd.Stderr = r.Dir, &stderr
	cmd.Env = append(os.Environ(), "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1")
	out, err := cmd.Output()
	require.NoError(r.t, err, "git %v: %s", args, &stderr)
	return strings.TrimSpace(string(out))
}

// Path returns the absolute form of a name in the worktree.
func (r *Repo) Path(name string) string { return filepath.Join(r.Dir, filepath.FromSlash(name)) }

// Write writes a file and the folders above it.
func (r *Repo) Write(name, content string) {
	r.t.Helper()
	require.NoError(r.t, os.MkdirAll(filepath.Dir(r.Path(name)), 0o750))
	require.NoError(r.t, os.WriteFile(r.Path(name), []byte(content), 0o600))
}

// Remove deletes a file or folder.
func (r *Repo) Remove(name string) {
	r.t.Helper()
	require.NoError(r.t, os.RemoveAll(r.Path(name)))
}

// Commit commits every file and returns the commit's id.
func (r *Repo) Commit(message string) string {
	r.t.Helper()
	r.Git("add", "--all")
	r.Git("commit", "--quiet", "--allow-empty", "--message", message)
	return r.Git("rev-parse", "HEAD")
}

// Worktree adds a linked worktree on a new branch at HEAD.
func (r *Repo) Worktree(branch string) *Repo {
	r.t.Helper()
	linked := &Repo{r.t, tempDir(r.t)}
	r.Git("worktree", "add", "--quiet", "-b", branch, linked.Dir)
	return linked
}

// Main runs a package's tests with none of the user's git settings.
func Main(m *testing.M) {
	os.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	os.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	os.Exit(m.Run())
}
