//go:build unix

package check_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/host/sys/fault"
)

func TestCopyPrefersTheTasksWorktree(t *testing.T) {
	main := setup(t)
	head := main.Commit("first")
	task := &fixture{Repo: main.Worktree("task"), t: t}
	main.Write(".env", "main\n")
	main.Write("certs/deep/key", "key\n")
	main.Write("apps/web/x.local", "web\n")
	task.workspace.Copy = []string{"./.env", `certs\`, "{apps,libs}/*/*.local"}
	task.workspace.Setup = "test -f .env"
	const show = "cat .env certs/deep/key apps/web/x.local"
	require.Equal(t, "main\nkey\nweb", task.pass(head, "true", show))

	require.NoError(t, os.Symlink(main.Path(".env"), task.Path(".env")))
	require.Equal(t, "main\nkey\nweb", task.pass(head, show))

	task.Remove(".env")
	task.Write(".env", "task\n")
	require.Equal(t, "task\nkey\nweb", task.pass(head, show))

	require.NoFileExists(t, filepath.Join(task.pass(head, "pwd"), ".env"), "copies do not outlive the job")
}

func TestCopyLeavesTrackedContentAsTheChangeHasIt(t *testing.T) {
	main := setup(t)
	main.Write("src/deleted.txt", "")
	main.Commit("first")
	task := &fixture{Repo: main.Worktree("task"), t: t}
	task.Remove("src/deleted.txt")
	task.Write(".env", "frozen\n")
	task.Git("add", "--force", ".env")
	require.NoError(t, os.Symlink("src", task.Path("alias")))
	head := task.Commit("change")
	task.Write("src/a.txt", "edited since\n")
	main.Write(".env", "local\n")
	main.Write("alias/a.txt", "through the link\n")

	task.workspace.Copy = []string{"**"}
	require.Equal(t, "frozen\none\na.txt", task.pass(head, "cat .env src/a.txt; ls src"))
}

func TestCopyRefusals(t *testing.T) {
	f := setup(t)
	head := f.Commit("first")
	outside := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(outside, nil, 0o600))
	require.NoError(t, os.Symlink(outside, f.Path("link")))
	require.NoError(t, os.Symlink(filepath.Dir(outside), f.Path("folder")))
	require.NoError(t, os.Symlink("nowhere", f.Path("broken")))
	f.Write("huge", "")
	require.NoError(t, os.Truncate(f.Path("huge"), 1<<30+1))

	for pattern, want := range map[string]fault.Code{
		".env": fault.NotFound, ".git/config": fault.NotFound, "folder/file": fault.NotFound, "broken": fault.NotFound, outside: fault.NotFound,
		"../file": fault.InvalidPolicy, "link": fault.Invalid, "huge": fault.TooLarge,
	} {
		f.workspace.Copy = []string{pattern}
		_, err := f.run(f.job(head, "true"))
		require.ErrorIs(t, err, want, pattern)
		require.ErrorContains(t, err, pattern)
		require.NotEmpty(t, fault.From(err).Hint)
	}
}
