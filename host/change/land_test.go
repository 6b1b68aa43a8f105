package change_test

import (
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/host/change"
	"github.com/sluice/sluice/host/fault"
)

func TestLand_SharedTree(t *testing.T) {
	t.Parallel()
	w := newTree(t, files{"a": "0", "staged": "0", "further": "0"})
	first := w.do("first", files{"first": "1"})
	task := w.do("task", files{"a": "1", "new": "1", "further": "1"}, first)
	w.write(files{"staged": "2", "further": "2"})
	w.Git("add", "staged")

	landed := w.land(task).Landed
	assert.Equal(t, files{"a": "1", "new": "1", "further": "1", "staged": "0"}, w.contents("main"))
	assert.Equal(t, "M further\nM  staged\n?? first", w.Git("status", "--porcelain"))
	assert.Equal(t, "2", w.read("further"))
	assert.Equal(t, "task by Test\nstart by Test", w.Git("log", "--format=%s by %an"))
	assert.Equal(t, landed, w.land(task).Landed)
}

func TestLand_BringsAWorktreeAlong(t *testing.T) {
	t.Parallel()
	main := newTree(t, files{"moved": text("0", "0"), "dirty": text("0", "0"), "clash": "0\n", "dir/gone": "g", "swap": "s"})
	w := main.linked("topic")
	req := w.begin("t")
	w.Remove("dir")
	w.Remove("swap")
	w.write(files{"moved": text("t", "0"), "dirty": text("t", "0"), "clash": "t\n", "swap/x": "x", "taken": "t", "folder": "t", "file/x": "t"})
	task := w.finish(req)
	main.Write("moved", text("0", "main"))
	main.Commit("move on")
	local := files{"clash": "local\n", "taken": "local", "folder/x": "local", "file": "local"}
	main.write(local)
	main.Write("dirty", text("0", "local"))

	landed, err := change.Land(t.Context(), w.repo, w.repo, task.Base, task.Head, "main", "t")
	require.NoError(t, err)
	assert.Equal(t, map[string][]string{main.repo.Root: {"clash", "file/x", "folder", "taken"}}, landed.Behind)
	assert.Equal(t, text("t", "main"), main.read("moved"))
	assert.Equal(t, text("t", "local"), main.read("dirty"))
	assert.Equal(t, "x", main.read("swap/x"))
	assert.NoDirExists(t, main.Path("dir"))
	for name, content := range local {
		assert.Equal(t, content, main.read(name))
	}
	assert.Empty(t, main.Git("diff", "--cached", "--name-only"))
}

func TestLand_Conflict(t *testing.T) {
	t.Parallel()
	main := newTree(t, files{"f": "0\n"})
	task := main.linked("topic").do("t", files{"f": "t\n"})
	main.Write("f", "main\n")
	tip := main.Commit("move on")

	_, err := change.Land(t.Context(), main.repo, main.repo, task.Base, task.Head, "main", "t")
	require.ErrorIs(t, err, fault.Conflict)
	require.ErrorContains(t, err, `"f"`)
	assert.Equal(t, tip, main.Git("rev-parse", "main"))
	assert.Empty(t, main.Git("status", "--porcelain"))
}

func TestLand_NeedsTheWorkThatItEdits(t *testing.T) {
	t.Parallel()
	w := newTree(t, files{"f": text("0", "0")})
	a := w.do("a", files{"f": text("a", "0")})
	b := w.do("b", files{"f": text("a", "b")}, a)

	_, err := change.Land(t.Context(), w.repo, w.repo, b.Base, b.Head, "main", "b")
	require.ErrorIs(t, err, fault.Conflict)
	w.land(a)
	w.land(b)
	assert.Equal(t, files{"f": text("a", "b")}, w.contents("main"))
	assert.Empty(t, w.Git("status", "--porcelain"))
}

func TestLand_NewBranch(t *testing.T) {
	t.Parallel()
	w := newTree(t, files{"f": "0"})
	b := w.do("b", files{"b": "b"}, w.do("a", files{"a": "a"}))

	landed, err := change.Land(t.Context(), w.repo, w.repo, b.Base, b.Head, "new/branch", "b")
	require.NoError(t, err)
	assert.Equal(t, files{"f": "0", "b": "b"}, w.contents("new/branch"))
	assert.Equal(t, w.Git("rev-parse", "main"), w.Git("rev-parse", landed.Commit+"^"))
	for _, name := range []string{"", "HEAD", "-f", "a..b", "a b", "/a"} {
		_, err := change.Land(t.Context(), w.repo, w.repo, b.Base, b.Head, name, "b")
		require.ErrorIs(t, err, fault.Invalid, name)
	}
}

func TestLand_AgainAfterALockedIndex(t *testing.T) {
	t.Parallel()
	w := newTree(t, files{"f": "0"})
	task := w.do("t", files{"f": "1"})
	w.Write(".git/index.lock", "")
	_, err := change.Land(t.Context(), w.repo, w.repo, task.Base, task.Head, "main", "t")
	require.ErrorContains(t, err, "was not updated")

	w.Remove(".git/index.lock")
	w.land(task)
	assert.Empty(t, w.Git("status", "--porcelain"))
	assert.Equal(t, "2", w.Git("rev-list", "--count", "main"))
}

func TestLand_Concurrently(t *testing.T) {
	t.Parallel()
	w := newTree(t, files{"f": "0"})
	var tasks []change.Submission
	for i := range 4 {
		name := fmt.Sprint("t", i)
		tasks = append(tasks, w.linked(name).do(name, files{name: name}))
	}
	var landings sync.WaitGroup
	for _, task := range tasks {
		landings.Go(func() {
			_, err := change.Land(t.Context(), w.repo, w.repo, task.Base, task.Head, "main", task.Task)
			assert.NoError(t, err)
		})
	}
	landings.Wait()
	assert.Len(t, w.contents("main"), 5)
	assert.Empty(t, w.Git("status", "--porcelain"))
}

func TestBundle(t *testing.T) {
	t.Parallel()
	w := newTree(t, files{"f": "0"})
	file := filepath.Join(t.TempDir(), "changes.bundle")
	require.NoError(t, change.Bundle(t.Context(), w.repo, file))
	require.NoError(t, change.Unbundle(t.Context(), w.repo, file))

	task := w.do("t", files{"f": "1"})
	require.NoError(t, change.Bundle(t.Context(), w.repo, file))
	for _, restored := range []tree{newTree(t, nil), w.clone(), w} {
		require.NoError(t, change.Unbundle(t.Context(), restored.repo, file))
		assert.Equal(t, task.Head, restored.Git("for-each-ref", "--format=%(objectname)", "refs/sluice/"))
		assert.Equal(t, files{"f": "0"}, restored.contents(task.Base))
	}

	info, err := os.Stat(file)
	require.NoError(t, err)
	require.NoError(t, os.Truncate(file, info.Size()-30))
	damaged := newTree(t, nil)
	require.ErrorIs(t, change.Unbundle(t.Context(), damaged.repo, file), fault.Invalid)
	assert.Empty(t, damaged.Git("for-each-ref"))
}

func TestBundle_ShallowClone(t *testing.T) {
	t.Parallel()
	full := newTree(t, files{"f": "0"})
	full.Commit("second")
	shallow := full.clone("--depth=1")
	task := shallow.do("t", files{"f": "1"})
	file := filepath.Join(t.TempDir(), "changes.bundle")
	require.NoError(t, change.Bundle(t.Context(), shallow.repo, file))
	for _, restored := range []tree{full, full.clone("--depth=1")} {
		require.NoError(t, change.Unbundle(t.Context(), restored.repo, file))
		restored.Git("fsck")
		assert.Equal(t, files{"f": "1"}, restored.contents(task.Head))
	}
	empty := newTree(t, nil)
	require.ErrorIs(t, change.Unbundle(t.Context(), empty.repo, file), fault.Invalid)
	assert.Empty(t, empty.Git("for-each-ref"))
}
