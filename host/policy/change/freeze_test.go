package change_test

import (
	"encoding/json"
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/host/policy/change"
	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/internal/gittest"
)

func TestFreeze_EveryKindOfEdit(t *testing.T) {
	t.Parallel()
	w := newTree(t, files{"edit": "a\n", "gone": "gone\n", "old": text("1", "9"), "file": "f\n", "folder/x": "x\n", "run": "r\n", "linked/y": "y\n", ".gitignore": "*.log\n"})
	req := w.begin("t")
	w.Write("committed", "c\n")
	w.Commit("the author's own\n\nWith a body.")
	w.Remove("gone")
	w.Remove("file")
	w.Remove("folder")
	w.Remove("linked")
	w.move("old", "new")
	require.NoError(t, os.Chmod(w.Path("run"), 0o700))
	require.NoError(t, os.Symlink("file", w.Path("linked")))
	w.write(files{"edit": "b\n", "file/y": "in\n", "folder": "out\n", "bin": "\x00\x01", "é/日本.go": "1", "-n": "2", "a\nb": "3", "[*]?": "4", ":(top)x": "5", `"q\`: "6", "x.log": "ignored"})
	w.Git("add", "edit")
	status, tip := w.Git("status", "--porcelain"), w.Git("rev-parse", "HEAD")
	index := w.read(".git/index")

	frozen := w.freeze(req)

	assert.Equal(t, index, w.read(".git/index"))
	assert.Equal(t, status, w.Git("status", "--porcelain"))
	assert.Equal(t, tip, w.Git("rev-parse", "HEAD"))
	assert.Contains(t, w.changed(frozen), "renamed new from old")
	assert.Equal(t, req.Start.Commit, frozen.Base)
	assert.Equal(t, frozen.Base, w.Git("rev-parse", frozen.Head+"^@"))
	assert.Equal(t, frozen.Head, w.Git("for-each-ref", "--format=%(objectname)", "refs/sluice/changes/"))
	assert.Equal(t, tip, frozen.Tip())
	require.Len(t, frozen.Commits, 1)
	assert.Equal(t, "the author's own\n\nWith a body.", frozen.Commits[0].Message)
	assert.Empty(t, frozen.LeftOut)
	assert.Equal(t, w.Git("rev-parse", w.Commit("all")+"^{tree}"), w.Git("rev-parse", frozen.Head+"^{tree}"), "git itself commits the same files")
	assert.Equal(t, frozen.Head, w.freeze(req).Head, "equal content, committed or not, has one id")
}

func TestFreeze_NoCommitAndNoIdentity(t *testing.T) {
	t.Parallel()
	w := newTree(t, nil)
	w.Git("config", "--remove-section", "user")
	w.Git("config", "user.useConfigOnly", "true")
	w.Git("config", "commit.gpgsign", "true")
	w.Write("before", "b")
	req := w.begin("t")
	assert.Empty(t, req.Start.Commit)
	assert.Empty(t, w.changed(w.freeze(req)))

	w.Write("a", "a")
	frozen := w.freeze(req)
	assert.Equal(t, []string{"added a"}, w.changed(frozen))
	assert.Equal(t, []string{"before untouched"}, leftOut(frozen))

	w.land(w.finish(req))
	assert.Equal(t, "t", w.Git("log", "--format=%s"))
	assert.Equal(t, "?? before", w.Git("status", "--porcelain"))
	assert.Equal(t, frozen.Head, w.freeze(req).Head)
}

func TestFreeze_SHA256(t *testing.T) {
	t.Parallel()
	scratch := gittest.New(t)
	scratch.Remove(".git")
	scratch.Git("init", "--quiet", "--initial-branch=main", "--object-format=sha256")
	w := openTree(t, scratch)
	first := w.land(w.do("first", files{"a": "a"}))
	assert.Len(t, w.open("", first.Head).Files(), 1)
	req := w.begin("t")
	w.Remove("a")
	assert.Equal(t, []string{"deleted a"}, w.changed(w.freeze(req)))
}

func TestFreeze_AlreadyDirty(t *testing.T) {
	t.Parallel()
	for _, listed := range []bool{true, false} {
		w := newTree(t, files{"edited": "0", "deleted": "0", "removed": "0", "again": "0", "later": "later"})
		w.write(files{"edited": "1", "again": "1", "untracked": "1", "own/x": "1", "backdated": "1"})
		w.Remove("deleted")
		w.Git("rm", "--quiet", "removed")
		req := w.begin("t", "own")
		if !listed {
			req.Start.Dirty = nil
		}
		w.write(files{"again": "2", "backdated": "2"})
		require.NoError(t, os.Chtimes(w.Path("backdated"), time.Time{}, time.Now().Add(-time.Hour)))
		w.Remove("later")

		frozen := w.freeze(req)
		assert.Equal(t, []string{"modified again", "added backdated", "deleted later", "added own/x"}, w.changed(frozen))
		assert.Equal(t, []string{"deleted untouched", "edited untouched", "removed untouched", "untracked untouched"}, leftOut(frozen))
	}
}

func TestBegin_SeparatesWritesOnEitherSide(t *testing.T) {
	t.Parallel()
	w := newTree(t, files{"a": "a"})
	for round := range 15 {
		w.write(files{"after": "0", "before": fmt.Sprint(round)})
		req := w.begin("t")
		w.Write("after", "1")
		require.Equal(t, []string{"before untouched"}, leftOut(w.freeze(req)))
	}
}

func TestStart_SurvivesJSON(t *testing.T) {
	t.Parallel()
	start := newTree(t, files{"a": "a"}).begin("t").Start
	stored, err := json.Marshal(start)
	require.NoError(t, err)
	var loaded change.Start
	require.NoError(t, json.Unmarshal(stored, &loaded))
	assert.Equal(t, start, loaded)
}

func TestFreeze_MovedFolderIsTouched(t *testing.T) {
	t.Parallel()
	w := newTree(t, files{"old/a": "a\n"})
	req := w.begin("t")
	w.move("old", "new")
	assert.Equal(t, []string{"renamed new/a from old/a"}, w.changed(w.freeze(req)))
}

func TestFreeze_UntrackingAnIgnoredFileDeletesIt(t *testing.T) {
	t.Parallel()
	w := newTree(t, files{".env": "secret"})
	req := w.begin("t")
	w.Git("rm", "--quiet", "--cached", ".env")
	assert.Empty(t, w.changed(w.freeze(req)))

	w.Write(".gitignore", ".env\n")
	frozen := w.freeze(req)
	assert.Equal(t, []string{"deleted .env", "added .gitignore"}, w.changed(frozen))
	differing, err := change.Differing(t.Context(), w.repo, frozen.Base, frozen.Head, nil)
	require.NoError(t, err)
	assert.Empty(t, differing)
}

func TestFreeze_Leases(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		lease   change.Lease
		shared  []string
		changed []string
	}{
		"live in this worktree": {lease: change.Lease{SameWorktree: true}, changed: []string{"added mine"}},
		"live elsewhere":        {},
		"reserved":              {lease: change.Lease{SameWorktree: true, Reserved: true}},
		"shared":                {shared: []string{"src/*"}, changed: []string{"added mine", "added src/new", "deleted src/old"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newTree(t, files{"src/old": "old"})
			req := w.begin("t", "mine")
			test.lease.Task, test.lease.Pattern = "other", "SRC"
			req.Leases, req.Shared = []change.Lease{test.lease}, test.shared
			w.write(files{"mine": "1", "src/new": "2"})
			w.Remove("src/old")

			frozen, err := change.Freeze(t.Context(), w.repo, req)
			if test.changed == nil {
				require.ErrorIs(t, err, fault.Leased)
				require.ErrorContains(t, err, `"src/new", which task other`)
				assert.Empty(t, w.Git("for-each-ref", "refs/sluice/"))
				return
			}
			require.NoError(t, err)
			assert.Equal(t, test.changed, w.changed(frozen))
		})
	}
}

func TestFreeze_UnfinishedWorkIsInNeitherCommit(t *testing.T) {
	t.Parallel()
	w := newTree(t, files{"a": "0", "b": "0", "c": "0"})
	req := w.begin("b", "b")
	inReview := w.do("a", files{"a": "1"})
	inReview.Done = false
	w.Write("c", "1")
	w.Git("commit", "--message=c's", "c")
	w.Write("b", "1")
	req.Leases = []change.Lease{{Task: "a", Pattern: "a", SameWorktree: true, Reserved: true}, {Task: "c", Pattern: "c", SameWorktree: true}}

	frozen := w.freeze(req, inReview)
	assert.Equal(t, files{"a": "0", "b": "1", "c": "0"}, w.contents(frozen.Head))
	assert.Equal(t, []string{"a submitted a", "c leased c"}, leftOut(frozen))
	assert.Empty(t, frozen.Commits)

	inReview.SameWorktree = false
	req.Accepted = []change.Submission{inReview}
	_, err := change.Freeze(t.Context(), w.repo, req)
	require.ErrorIs(t, err, fault.Leased, "equal content from another worktree accounts for nothing")

	req.Accepted[0].SameWorktree = true
	w.Write("a", "2")
	_, err = change.Freeze(t.Context(), w.repo, req)
	require.ErrorIs(t, err, fault.Leased)
}

func TestFreeze_DoneWorkGoesIntoTheParent(t *testing.T) {
	t.Parallel()
	for _, startsFirst := range []bool{true, false} {
		w := newTree(t, files{"f": "0", "gone": "gone"})
		req := w.begin("c")
		first := w.begin("a")
		w.write(files{"f": "1", "kept": "kept", "undone": "undone"})
		w.Remove("gone")
		a := w.finish(first)
		b := w.do("b", files{"f": "2"}, a)
		if !startsFirst {
			req = w.begin("c")
		}
		w.Write("f", "1")
		w.Remove("undone")

		frozen := w.freeze(req, a, b)
		assert.Equal(t, files{"f": "2", "kept": "kept", "undone": "undone"}, w.contents(frozen.Base))
		assert.Equal(t, files{"f": "1", "kept": "kept"}, w.contents(frozen.Head))
		assert.Equal(t, []string{"gone done a", "kept done a"}, leftOut(frozen))
	}
}

func TestFreeze_DoneWorkThatIsNoLongerThere(t *testing.T) {
	t.Parallel()
	w := newTree(t, files{"f": "0"})
	a := w.do("a", files{"f": "1", "added": "1"})
	w.Commit("a")
	w.Git("revert", "--no-edit", "HEAD")
	req := w.begin("b")
	w.Write("f", "1")

	frozen := w.freeze(req, a, change.Submission{Task: "of another clone", Head: fmt.Sprintf("%040d", 1), Done: true, SameWorktree: true})
	assert.Equal(t, req.Start.Commit, frozen.Base)
	assert.Equal(t, []string{"modified f"}, w.changed(frozen))
}

func TestFreeze_WorkLandedFromOtherWorktrees(t *testing.T) {
	t.Parallel()
	w := newTree(t, files{"f": text("0", "0"), "g": "0"})
	req := w.begin("c")
	one, two := w.linked("one"), w.linked("two")
	a, b := one.do("a", files{"f": text("a", "0")}), two.do("b", files{"f": text("0", "b"), "g": "b"})
	b = two.land(b)
	a = one.land(a)
	w.Write("g", "c")

	frozen := w.freeze(req, a, b)
	assert.Equal(t, files{"f": text("a", "b"), "g": "b"}, w.contents(frozen.Base))
	assert.Equal(t, []string{"modified g"}, w.changed(frozen))
	assert.Empty(t, frozen.Commits)
}

func TestFreeze_LandingCannotHideTheTasksOwnCommit(t *testing.T) {
	t.Parallel()
	w := newTree(t, files{"f": text("0", "0")})
	req := w.begin("b")
	other := w.linked("other")
	w.Write("f", text("0", "unreviewed"))
	w.Commit("b's")
	a := other.land(other.do("a", files{"f": text("a", "0")}))

	assert.NotContains(t, w.contents(w.freeze(req, a).Base)["f"], "unreviewed")
}

func TestFreeze_WhatCameFromTheTarget(t *testing.T) {
	t.Parallel()
	for _, update := range [][]string{{"merge", "--no-edit", "main"}, {"rebase", "main"}, {"status"}} {
		for _, diverged := range []bool{false, true} {
			main := newTree(t, files{"f": text("0", "0")})
			w := main.linked("topic")
			want := []string{"modified f"}
			if diverged {
				want = []string{"added earlier", "modified f"}
				w.Write("earlier", "e")
				w.Commit("earlier")
			}
			req := w.begin("t")
			w.Write("f", text("mine", "0"))
			w.Commit("mine")
			main.write(files{"f": text("0", "theirs"), "theirs": "t"})
			main.Commit("theirs")
			w.Git(update...)

			frozen := w.freeze(req)
			assert.Equal(t, want, w.changed(frozen), update)
			assert.Equal(t, 1, w.open(frozen.Base, frozen.Head).Files()[len(want)-1].Additions, update)
			assert.Equal(t, w.contents("HEAD"), w.contents(frozen.Head), update)
			if update[0] != "status" {
				assert.Equal(t, []string{"theirs target"}, leftOut(frozen), update)
			}
			for _, commit := range frozen.Commits {
				assert.NotEqual(t, "theirs", commit.Message)
			}
		}
	}
}

func TestFreeze_ResolvedConflictWithTheTarget(t *testing.T) {
	t.Parallel()
	main := newTree(t, files{"f": "0\n"})
	w := main.linked("topic")
	w.Write("f", "topic\n")
	w.Commit("earlier")
	req := w.begin("t")
	main.Write("f", "main\n")
	main.Commit("theirs")
	w.Git("merge", "--no-edit", "--strategy=ours", "main")
	w.Write("f", "both\n")

	frozen := w.freeze(req)
	assert.Equal(t, files{"f": "main\n"}, w.contents(frozen.Base))
	assert.Equal(t, files{"f": "both\n"}, w.contents(frozen.Head))
}

func TestFreeze_WorktreeBehindTheStart(t *testing.T) {
	t.Parallel()
	main := newTree(t, files{"f": "0"})
	w := main.linked("topic")
	main.Write("later", "l")
	main.Commit("later")
	req := main.begin("t")
	w.Write("f", "1")
	assert.Equal(t, []string{"modified f"}, w.changed(w.freeze(req)))
}

func TestFreeze_PolicyFiles(t *testing.T) {
	t.Parallel()
	w := newTree(t, files{"a": "a"})
	req := w.begin("t")
	applied := func(content []byte) bool { return string(content) == "applied" }
	req.PolicyFiles = map[string]func([]byte) bool{".sluice/policy.jsonc": applied, ".sluice/plugins.lock": applied}
	w.write(files{".sluice/policy.jsonc": "applied", ".sluice/plugins.lock": "edited"})

	frozen := w.freeze(req)
	assert.Equal(t, []string{"added .sluice/plugins.lock"}, w.changed(frozen))
	assert.Equal(t, []string{".sluice/policy.jsonc policy"}, leftOut(frozen))
}

func TestFreeze_Submodules(t *testing.T) {
	t.Parallel()
	library := newTree(t, files{"lib": "0"})
	w := newTree(t, files{"a": "a"})
	w.Git("-c", "protocol.file.allow=always", "submodule", "add", "--quiet", library.Dir, "sub")
	w.Commit("add a submodule")
	w.Git("config", "--file=.gitmodules", "submodule.sub.ignore", "all")
	w.Git("config", "diff.ignoreSubmodules", "all")
	w.Commit("hide it")
	req := w.begin("t")
	for _, name := range []string{"sub/lib", "sub/untracked"} {
		w.Write(name, "1")
		_, err := change.Freeze(t.Context(), w.repo, req)
		require.ErrorIs(t, err, fault.DirtySubmodule)
		require.ErrorContains(t, err, `"sub"`)
		w.Git("-C", "sub", "add", ".")
		w.Git("-C", "sub", "-c", "user.name=T", "-c", "user.email=t@example.com", "commit", "--message=move")
	}
	w.Git("init", "--quiet", "vendor/nested")

	frozen := w.freeze(req)
	changed := w.open(frozen.Base, frozen.Head).Files()
	require.Len(t, changed, 1)
	assert.Equal(t, w.Git("-C", "sub", "rev-parse", "HEAD"), changed[0].ID)
	assert.Equal(t, []string{"vendor/nested nested_repository"}, leftOut(frozen))
	differing, err := change.Differing(t.Context(), w.repo, frozen.Base, frozen.Head, nil)
	require.NoError(t, err)
	assert.Empty(t, differing)

	assert.Contains(t, leftOut(w.freeze(w.begin("later"))), "sub untouched")
	w.land(w.finish(req))
	assert.Equal(t, "?? vendor/", w.Git("status", "--porcelain", "--ignore-submodules=none"))
}

func TestFreeze_FilesThatGitDoesNotWatch(t *testing.T) {
	t.Parallel()
	w := newTree(t, files{"in/a": "0", "in/assumed": "0", "in/local": "0", "out/b": "0"})
	w.Git("sparse-checkout", "set", "--sparse-index", "in")
	w.Git("update-index", "--assume-unchanged", "in/assumed", "in/local")
	w.Write("in/local", "private")
	req := w.begin("t", "out")
	w.write(files{"in/a": "1", "in/assumed": "1"})

	assert.Equal(t, files{"in/a": "1", "in/assumed": "1", "in/local": "0", "out/b": "0"}, w.contents(w.freeze(req).Head))
}

func TestFreeze_ConvertsAsGitAddDoes(t *testing.T) {
	t.Parallel()
	w := newTree(t, files{"kept": "a\r\n", "mode": "m"})
	w.Git("config", "core.autocrlf", "true")
	w.Git("config", "core.fileMode", "false")
	req := w.begin("t")
	w.write(files{"kept": "a\r\nb\r\n", "new": "n\r\n", "mode": "edited"})
	require.NoError(t, os.Chmod(w.Path("mode"), 0o700))

	frozen := w.freeze(req)
	assert.Equal(t, w.Git("rev-parse", w.Commit("all")+"^{tree}"), w.Git("rev-parse", frozen.Head+"^{tree}"))
}

func TestFreeze_ManyFiles(t *testing.T) {
	t.Parallel()
	many := files{}
	for i := range 100 {
		many[fmt.Sprintf("%0100d", i)] = "0"
	}
	w := newTree(t, many)
	req := w.begin("t")
	for name := range many {
		many[name] = "1"
	}
	w.write(many)
	assert.Equal(t, many, w.contents(w.freeze(req).Head))
}

func TestFreeze_NeedsNoStartCommit(t *testing.T) {
	t.Parallel()
	main := newTree(t, files{"a": "a"})
	for _, w := range []tree{main, main.linked("topic")} {
		req := w.begin("t")
		req.Start.Commit = fmt.Sprintf("%040d", 1)
		w.Write("b", "b")
		assert.Equal(t, []string{"added b"}, w.changed(w.freeze(req)))
	}
}

func TestFreeze_TrustsNothingFromBeforeTheClaim(t *testing.T) {
	t.Parallel()
	for _, detour := range [][]string{{"status"}, {"switch", "--detach"}, {"commit", "--amend", "--message=amended"}} {
		main := newTree(t, files{"f": "0"})
		w := main.linked("topic")
		w.Write("before", "b")
		w.Commit("before the claim")
		req := w.begin("t", "after")
		w.Git(detour...)
		w.Write("after", "a")

		frozen := w.freeze(req)
		assert.Equal(t, main.Git("rev-parse", "main"), frozen.Base, detour)
		assert.Equal(t, []string{"added after", "added before"}, w.changed(frozen), detour)
		assert.Len(t, frozen.Commits, 1, detour)
	}
}

func TestFreeze_NoGraftMovesTheBase(t *testing.T) {
	t.Parallel()
	main := newTree(t, files{"f": "0"})
	w := main.linked("topic")
	w.Write("hidden", "h")
	hidden := w.Commit("hidden")
	tip := main.Commit("move on")
	main.Write(".git/info/grafts", tip+" "+hidden+"\n")
	main.Git("replace", "--graft", tip, hidden)
	main.Git("config", "core.useReplaceRefs", "true")
	assert.Equal(t, []string{"added hidden"}, w.changed(w.freeze(w.begin("t"))))
}

func TestFreeze_ATeamsRemoteIsTheTarget(t *testing.T) {
	t.Parallel()
	w := newTree(t, files{"f": "0"}).clone()
	w.Write("unpushed", "u")
	w.Git("add", "unpushed")
	w.Git("-c", "user.name=T", "-c", "user.email=t@example.com", "commit", "--message=unpushed")
	req := w.begin("t")
	w.Write("f", "1")
	assert.Equal(t, []string{"modified f"}, w.changed(w.freeze(req)))
	req.Remote = "origin"
	assert.Equal(t, []string{"modified f", "added unpushed"}, w.changed(w.freeze(req)))
}

func TestFreeze_NeedsItsTarget(t *testing.T) {
	t.Parallel()
	w := newTree(t, files{"f": "0"}).linked("topic")
	req := w.begin("t")
	for target, code := range map[string]fault.Code{"": fault.Usage, "gone": fault.NotFound} {
		req.Target = target
		_, err := change.Freeze(t.Context(), w.repo, req)
		assert.ErrorIs(t, err, code)
	}
	w.Git("switch", "--orphan", "unrelated")
	w.Commit("root")
	req.Target = "main"
	_, err := change.Freeze(t.Context(), w.repo, req)
	assert.ErrorContains(t, err, "shares no history")
}

func TestFreeze_BranchThatGoesOnFromDoneWork(t *testing.T) {
	t.Parallel()
	main := newTree(t, files{"f": text("0", "0")})
	w := main.linked("topic")
	first := w.begin("first")
	w.write(files{"f": text("1", "0"), "one": "1"})
	w.Commit("first")
	done := w.finish(first)
	done.SameWorktree = false

	second := w.begin("second")
	w.Write("f", text("1", "2"))
	w.Commit("second")
	frozen := w.freeze(second, done)
	assert.Equal(t, []string{"modified f"}, w.changed(frozen))
	assert.Equal(t, files{"f": text("1", "0"), "one": "1"}, w.contents(frozen.Base))
	require.Len(t, frozen.Commits, 1)
	assert.Equal(t, "second", frozen.Commits[0].Message)

	done.Done = false // work that is only submitted is trusted no more than any other
	assert.Equal(t, []string{"modified f", "added one"}, w.changed(w.freeze(second, done)))
}

func TestFreeze_RevertedWorkThatIsBroughtBack(t *testing.T) {
	t.Parallel()
	main := newTree(t, files{"f": "0"})
	done := main.land(main.linked("first").do("first", files{"f": "1"}))
	main.Git("revert", "--no-edit", "HEAD")
	w := main.linked("again")
	req := w.begin("again")
	w.Write("f", "1")
	w.Commit("again")
	assert.Equal(t, []string{"modified f"}, w.changed(w.freeze(req, done)))
}
