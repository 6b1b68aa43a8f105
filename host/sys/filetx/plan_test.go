//go:build unix

package filetx

import (
	"cmp"
	"context"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/host/sys/fault"
)

func TestDiff(t *testing.T) {
	j := confined(t, allOld)
	p := j.Plan()
	require.NoError(t, cmp.Or(scenario(p), writing("empty", "")(p), writing("image", "\xff")(p)))
	const noNewline = "\n\\ No newline at end of file\n"
	assert.Equal(t, "rename from change/link\nrename to archive/change/link\n"+
		"rename from change/tasks\nrename to archive/change/tasks\n"+
		"--- a/config\n+++ b/config\n@@ -1 +1 @@\n-old"+noNewline+"+new"+noNewline+
		"--- /dev/null\n+++ b/empty\n"+
		"Binary files /dev/null and b/image differ\n"+
		"--- /dev/null\n+++ b/keys/key\n@@ -0,0 +1 @@\n+secret"+noNewline+
		"--- a/gone\n+++ /dev/null\n@@ -1 +0,0 @@\n-gone"+noNewline, p.Diff())
	assert.Subset(t, p.Changes(), []Change{{"keys", Create, true}, {"config", Update, false}, {"gone", Remove, false}})
	assert.Equal(t, allOld, readTree(t, j.Root))
	assert.NoDirExists(t, j.Dir)
}

func TestAnEmptyPlanWritesNothing(t *testing.T) {
	j := confined(t, allOld)
	j.Intercept = func(operation string) error {
		assert.Equal(t, "look", operation)
		return nil
	}
	p := update(t, j, func(p *Plan) error {
		p.Keep = "nothing"
		return cmp.Or(writing("dotfile", "old")(p), p.Remove("none/none"), p.Prune("change"), p.Move("change", "x"), p.Move("x", "change"))
	})
	require.NoError(t, j.Apply(t.Context(), p))
	assert.Empty(t, p.Diff())
}

func TestDriftAborts(t *testing.T) {
	for name, drift := range map[string]tree{
		"content":         {"config": "640:edited"},
		"mode":            {"config": "600:old"},
		"link":            {"dotfile": "->gone"},
		"file only read":  {"input": "600:"},
		"new file":        {"keys": "700/", "keys/key": "600:theirs"},
		"in moved folder": {"change/more": "600:"},
		"place of a move": {"archive": "700/", "archive/change": "700/"},
	} {
		j := confined(t, allOld)
		p := j.Plan()
		_, err := p.Read("input")
		require.ErrorIs(t, err, fs.ErrNotExist)
		require.NoError(t, scenario(p))
		if name == "link" {
			require.NoError(t, os.Remove(filepath.Join(j.Root, "dotfile")))
		}
		drift.write(t, j.Root)
		want := readTree(t, j.Root)
		require.ErrorIs(t, j.Apply(t.Context(), p), fault.Conflict, name)
		assert.Equal(t, want, readTree(t, j.Root), name)
	}
}

func TestAnEditDuringTheApplySurvives(t *testing.T) {
	j, edit := confined(t, allOld), tree{"config": "640:edited"}
	j.Intercept = func(operation string) error {
		if operation == "link" {
			edit.write(t, j.Root)
		}
		return nil
	}
	_, err := j.Update(t.Context(), scenario)
	require.ErrorIs(t, err, fault.Conflict)
	want := maps.Clone(allOld)
	maps.Copy(want, edit)
	assert.Equal(t, want, readTree(t, j.Root))
}

func TestConfinement(t *testing.T) {
	outside := t.TempDir()
	j := confined(t, tree{"abs": "->" + outside, "dir": "700/", "dir/up": "->../..", "loop": "->loop", "new": "->../new", "file": "600:"})
	require.NoError(t, syscall.Mkfifo(filepath.Join(j.Root, "pipe"), 0o600))
	for _, name := range []string{"../x", outside + "/x", "abs/x", "dir/up/x", "new", "loop", "", "dir", "file/x", "pipe"} {
		require.ErrorIs(t, writing(name, "x")(j.Plan()), fault.Invalid, name)
	}
	require.ErrorIs(t, j.Plan().Move("file", "abs/file"), fault.Invalid)
	require.ErrorIs(t, j.Plan().Move(".", "x"), fault.Invalid)

	tree{"in": "->" + filepath.Join(j.Root, "dir")}.write(t, j.Root)
	update(t, j, writing("in/x", "x"))
	assert.FileExists(t, filepath.Join(j.Root, "dir/x"))

	j.Intercept = func(operation string) error {
		if dir := filepath.Join(j.Root, "dir"); operation == "verify" { // after the check for drift
			return cmp.Or(os.RemoveAll(dir), os.Symlink(outside, dir))
		}
		return nil
	}
	_, err := j.Update(t.Context(), writing("dir/y", "y"))
	require.Error(t, err)
	assert.Empty(t, readTree(t, outside))
}

func TestAHomeWithDotfilesElsewhere(t *testing.T) {
	home := t.TempDir()
	// On Linux this is a second file system.
	dotfiles, err := os.MkdirTemp("/dev/shm", "filetx") //nolint:usetesting // t.TempDir cannot choose the file system
	if err != nil {
		dotfiles = t.TempDir()
	}
	t.Cleanup(func() { _ = os.RemoveAll(dotfiles) })
	oldHome := tree{".rc": "->" + dotfiles + "/rc", ".later": "->" + dotfiles + "/later", "d": "750/", "d/f": "640:f"}
	oldHome.write(t, home)
	tree{"rc": "444:old"}.write(t, dotfiles)

	j := Journal{Dir: filepath.Join(home, ".local/state/journal")}
	p := j.Plan()
	p.Keep = "install"
	_, err = p.Read(home + "/.local/state/record")
	require.ErrorIs(t, err, fs.ErrNotExist)
	require.NoError(t, cmp.Or(writing(home+"/.rc", "new")(p), writing(home+"/.later", "made")(p),
		writing(home+"/.local/share/x", "x")(p), p.Move(home+"/d", dotfiles+"/d")))
	require.NoError(t, j.Apply(t.Context(), p), "the journal's own folders are no drift")
	assert.Equal(t, tree{"rc": "444:new", "later": "600:made", "d": "750/", "d/f": "640:f"}, readTree(t, dotfiles))

	backups, err := j.Backups()
	require.NoError(t, err)
	require.Len(t, backups, 1)
	assert.Equal(t, "install", backups[0].Label)
	now := readTree(t, home)
	assert.Equal(t, "700/", now[".local/state/journal"])
	assert.Regexp(t, "^600:", now[".local/state/journal/"+backups[0].ID+backupSuffix])

	update(t, j, undoLatest)
	maps.Copy(oldHome, tree{".local": "700/", ".local/state": "700/"})
	assert.Equal(t, oldHome, readTree(t, home))
	assert.Equal(t, tree{"rc": "444:old"}, readTree(t, dotfiles))
}

func TestUndoKeepsLaterWork(t *testing.T) {
	j := confined(t, nil)
	keep := func(p *Plan) error { p.Keep = "k"; return writing("dir/file", "ours")(p) }
	update(t, j, keep)
	tree{"dir/file": "600:edited", "dir/other": "600:theirs"}.write(t, j.Root)
	_, err := j.Update(t.Context(), undoLatest)
	require.EqualError(t, err, `edited: map["dir/file":""]`)

	tree{"dir/file": "600:ours"}.write(t, j.Root)
	second := j.Plan()
	require.NoError(t, undoLatest(second))
	update(t, j, undoLatest)
	assert.Equal(t, tree{"dir": "700/", "dir/other": "600:theirs"}, readTree(t, j.Root))
	require.Error(t, j.Apply(t.Context(), second))

	update(t, j, keep)
	backups, err := j.Backups()
	require.NoError(t, err)
	require.NoError(t, j.Discard(t.Context(), backups[0].ID))
	for _, id := range []string{backups[0].ID, "../x", ""} {
		_, err := j.Plan().Undo(id)
		require.ErrorIs(t, err, fault.NotFound)
	}
	assert.NoDirExists(t, j.Dir)
}

func TestUmaskNarrowsOnlyNewFiles(t *testing.T) {
	j := confined(t, tree{"old": "666:"})
	defer syscall.Umask(syscall.Umask(0o027))
	update(t, j, func(p *Plan) error { return cmp.Or(p.Write("d/new", nil, 0o666), writing("old", "x")(p)) })
	assert.Equal(t, tree{"d": "750/", "d/new": "640:", "old": "666:x"}, readTree(t, j.Root))
}

func TestAHugeFileIsRefused(t *testing.T) {
	j := confined(t, tree{"huge": "600:"})
	require.NoError(t, os.Truncate(filepath.Join(j.Root, "huge"), maxBytes+1))
	require.ErrorIs(t, j.Plan().Remove("huge"), fault.TooLarge)
}

func TestCancelling(t *testing.T) {
	j := confined(t, allOld)
	require.NoError(t, j.locked(t.Context(), func() error {
		ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
		defer cancel()
		assert.ErrorIs(t, j.Recover(ctx), fault.Conflict)
		return nil
	}))

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	j.Intercept = func(operation string) error {
		if operation == "link" {
			cancel()
		}
		return nil
	}
	_, err := j.Update(ctx, scenario)
	require.ErrorIs(t, err, context.Canceled)
	assert.Equal(t, allOld, readTree(t, j.Root))
}
