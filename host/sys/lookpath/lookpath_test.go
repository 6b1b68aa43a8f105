//go:build unix

package lookpath_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/host/sys/lookpath"
)

// machine makes a home that is itself a repository, as for dotfiles. It holds a
// project with a linked worktree and a submodule, and a tool in every bin.
func machine(t *testing.T) string {
	t.Helper()
	home := t.TempDir()
	script := `set -e
		export HOME=$PWD GIT_CONFIG_NOSYSTEM=1
		git() { command git -c user.name=t -c user.email=t@example.com -c protocol.file.allow=always "$@"; }
		for repo in . project other; do git init -q $repo; git -C $repo commit -q --allow-empty -m first; done
		git -C project worktree add -q ../linked
		git -C project submodule -q add ../other module
		git init -q project/nested
		for dir in . project linked other project/nested project/.git; do
			mkdir $dir/bin; printf '#!/bin/sh\necho "$PATH"\n' >$dir/bin/tool; chmod +x $dir/bin/tool
		done
		mkdir file-link relay project/src
		ln -s project/bin folder-link
		ln -s ../project/bin/tool file-link/tool
		ln -s ../other/bin project/way-out
		ln -s ../project/way-out/tool relay/tool
		ln -s project/src shortcut
		ln -s loop loop`
	cmd := exec.CommandContext(t.Context(), "sh", "-c", script)
	cmd.Dir, cmd.Env = home, []string{"PATH=" + os.Getenv("PATH")}
	output, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", output)
	return home
}

func TestFind(t *testing.T) {
	home := machine(t)
	at := func(name string) string { return filepath.Join(home, name) }
	for _, dir := range []string{"project", "project/src", "linked", "project/module", "shortcut"} {
		for _, entry := range []string{
			at("project/bin"), at("project/bin") + "/", at("linked/bin"), at("project/nested/bin"), at("project/.git/bin"),
			at("folder-link"), at("file-link"), at("project/way-out"), at("relay"), at("loop"), "", ".", "bin", "../bin",
		} {
			t.Setenv("PATH", entry+":"+at("bin"))
			for _, place := range [][2]string{{at(dir), ""}, {"/", at(dir)}} {
				t.Chdir(place[0])
				found, err := lookpath.Find("tool", place[1])
				require.NoError(t, err)
				assert.Equal(t, at("bin/tool"), found, "with %q first on PATH, in %s", entry, dir)
			}
		}
	}

	t.Chdir(at("project"))
	t.Setenv("PATH", at("other/bin")+":"+at("bin"))
	found, err := lookpath.Find("tool", "")
	require.NoError(t, err)
	assert.Equal(t, at("other/bin/tool"), found, "another repository's programs are as good as any")

	t.Setenv("PATH", at("project/bin"))
	_, err = lookpath.Find("tool", "")
	require.ErrorIs(t, err, exec.ErrNotFound)
	assert.ErrorContains(t, err, at("project/bin/tool")+" is inside the repository")
}

func TestCommand(t *testing.T) {
	home := machine(t)
	project, bin := filepath.Join(home, "project"), filepath.Join(home, "bin")
	pathSeenBy := func(name string) string {
		output, err := lookpath.Command(t.Context(), project, nil, name).Output()
		require.NoError(t, err)
		return strings.TrimSpace(string(output))
	}
	t.Setenv("PATH", project+"/bin::"+bin+":node_modules/.bin")
	assert.Equal(t, bin, pathSeenBy("tool"))

	t.Setenv("PATH", project+"/bin")
	assert.Equal(t, os.DevNull, pathSeenBy("./bin/tool"), "a path is no search, and is run as it is given")
	assert.ErrorIs(t, lookpath.Command(t.Context(), project, nil, "tool").Run(), exec.ErrNotFound)
}
