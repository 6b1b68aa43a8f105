package change_test

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/host/policy/change"
	"github.com/sluice/sluice/host/sys/git"
	"github.com/sluice/sluice/internal/gittest"
	"github.com/sluice/sluice/sdk/abi"
)

func TestMain(m *testing.M) { gittest.Main(m) }

// tree is a worktree in which tasks are done.
type tree struct {
	*gittest.Repo
	t    *testing.T
	repo *git.Repo
}

type files = map[string]string

// newTree makes a repository, with one commit if it is given files.
func newTree(t *testing.T, committed files) tree {
	t.Helper()
	w := openTree(t, gittest.New(t))
	if len(committed) > 0 {
		w.write(committed)
		w.Commit("start")
	}
	return w
}

func openTree(t *testing.T, scratch *gittest.Repo) tree {
	t.Helper()
	repo, err := git.Open(t.Context(), scratch.Dir)
	require.NoError(t, err)
	return tree{scratch, t, repo}
}

func (w tree) linked(branch string) tree { return openTree(w.t, w.Worktree(branch)) }

// clone runs git clone with these options into a new folder.
func (w tree) clone(options ...string) tree {
	scratch := gittest.New(w.t)
	scratch.Remove(".git")
	scratch.Git(append(append([]string{"clone", "--quiet"}, options...), "file://"+w.Dir, ".")...)
	return openTree(w.t, scratch)
}

func (w tree) write(all files) {
	for name, content := range all {
		w.Write(name, content)
	}
}

func (w tree) read(name string) string {
	w.t.Helper()
	content, err := os.ReadFile(w.Path(name))
	require.NoError(w.t, err)
	return string(content)
}

func (w tree) move(from, to string) {
	w.t.Helper()
	require.NoError(w.t, os.Rename(w.Path(from), w.Path(to)))
}

func (w tree) begin(task string, own ...string) change.Request {
	w.t.Helper()
	start, err := change.Begin(w.t.Context(), w.repo)
	require.NoError(w.t, err)
	return change.Request{Task: task, Message: task, Start: start, Target: "main", Own: own}
}

func (w tree) freeze(req change.Request, accepted ...change.Submission) *change.Frozen {
	w.t.Helper()
	req.Accepted = accepted
	frozen, err := change.Freeze(w.t.Context(), w.repo, req)
	require.NoError(w.t, err)
	return frozen
}

// finish freezes a task and describes it as done in this worktree.
func (w tree) finish(req change.Request, accepted ...change.Submission) change.Submission {
	w.t.Helper()
	frozen := w.freeze(req, accepted...)
	return change.Submission{Task: req.Task, Base: frozen.Base, Head: frozen.Head, Done: true, SameWorktree: true, At: time.Now()}
}

// do plays a whole task that writes these files.
func (w tree) do(task string, written files, accepted ...change.Submission) change.Submission {
	w.t.Helper()
	req := w.begin(task)
	w.write(written)
	return w.finish(req, accepted...)
}

// land commits a task on main, and describes it as seen from another worktree.
func (w tree) land(s change.Submission) change.Submission {
	w.t.Helper()
	ctx := w.t.Context()
	main, err := w.repo.MainWorktree(ctx)
	require.NoError(w.t, err)
	commit := git.Commit{Tree: s.Head + "^{tree}", Message: s.Task}
	if tip, err := w.repo.Describe(ctx, "main"); err == nil {
		commit.Parents = []string{tip.ID}
		commit.Tree, _, err = change.Apply(ctx, w.repo, tip, s.Base, s.Head)
		require.NoError(w.t, err)
	}
	commit, err = w.repo.WriteUserCommit(ctx, commit, false)
	require.NoError(w.t, err)
	w.Git("-C", main.Root, "reset", "--quiet", "--hard", commit.ID)
	s.Landed, s.LandedCommits, s.SameWorktree = commit.ID, 1, false
	return s
}

func (w tree) open(base, head string) *change.Reader {
	w.t.Helper()
	reader, err := change.Open(w.t.Context(), w.repo, base, head)
	require.NoError(w.t, err)
	w.t.Cleanup(func() { reader.Close() })
	return reader
}

// changed describes each file of a change as "status path".
func (w tree) changed(frozen *change.Frozen) (described []string) {
	w.t.Helper()
	for _, file := range w.open(frozen.Base, frozen.Head).Files() {
		described = append(described, string(file.Status)+" "+strings.Join(file.Paths(), " from "))
	}
	return described
}

// contents returns every file of a commit.
func (w tree) contents(rev string) files {
	w.t.Helper()
	reader := w.open(rev, rev)
	paths, err := reader.List(w.t.Context(), abi.Head)
	require.NoError(w.t, err)
	all := files{}
	for _, path := range paths {
		content, _, err := reader.Read(w.t.Context(), abi.Head, path)
		require.NoError(w.t, err)
		all[path] = string(content)
	}
	return all
}

func leftOut(frozen *change.Frozen) (described []string) {
	for _, file := range frozen.LeftOut {
		described = append(described, strings.TrimSpace(file.Path+" "+string(file.Reason)+" "+file.Task))
	}
	return described
}

// text is a file with a first and a last line that merge independently.
func text(first, last string) string { return first + "\n2\n3\n4\n5\n6\n7\n8\n" + last + "\n" }
