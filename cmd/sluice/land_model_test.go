//go:build unix

package main

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/host/work"
	"github.com/sluice/sluice/internal/soak"
)

// world is a repository in which each file under use/ must name one under lib/. No name comes
// back, so no change can hide another's breakage.
type world struct {
	*project
	random *rand.Rand
	tasks  []*player
	names  int
	// banned is a word that the policy in force refuses, and judged the commit up to which main has been looked at.
	banned, judged string
}

// player has a task, and a worktree for it. The task's mark is a file that only it writes.
type player struct {
	*project
	id               string
	approved, landed bool
}

// TestLand_Model plays random histories, and holds each of their steps to the promise.
func TestLand_Model(t *testing.T) {
	t.Parallel()
	for seed := range soak.Rounds[uint64](1, 12) {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			t.Parallel()
			w := &world{project: newProject(t), random: rand.New(rand.NewPCG(seed, 14))}
			w.Write("lib/first", "first\n")
			w.Write("use/first", "first\n")
			w.Write("line", "start\n")
			w.editPolicy()
			w.judged = w.Commit("Policy")
			steps := []func(){w.begin, w.begin, w.begin, w.begin, w.redo, w.landOne, w.landAll, w.raceLandings, w.killLanding, w.editPolicy}
			for range soak.Rounds(30, 60) {
				steps[w.random.IntN(len(steps))]()
				w.holds()
			}
			w.landAll()
			w.holds()
			require.True(t, slices.ContainsFunc(w.tasks, func(task *player) bool { return task.landed }), "nothing landed")
			for _, task := range w.tasks {
				require.False(t, w.report(task).Status == work.Done && !task.landed, "task %s is stuck", task.id)
			}
		})
	}
}

func pick[T any](w *world, choices ...T) T { return choices[w.random.IntN(len(choices))] }

func (w *world) editPolicy() {
	w.banned = pick(w, "red", "green", "blue")
	w.enforce(fmt.Sprintf(`{
		"land": {"method": %q, "batch": %d},
		"checks": {"test": {"run": "for name in $(cat use/*); do test -e lib/$name || exit 1; done"}},
		"gates": [{"use": "approvals"}, {"use": "checks"}, {"use": "secrets"}, {"use": "banned", "with": {"rules": [{"text": %q}]}}]
	}`, pick(w, "squash", "rebase", "merge"), pick(w, 1, 2, 64), w.banned))
}

func (w *world) begin() {
	task := &player{id: fmt.Sprint("t", len(w.tasks))}
	task.project = w.in(w.Worktree(task.id))
	w.tasks = append(w.tasks, task)
	w.must(nil, "work", "create", task.id, "Do "+task.id)
	w.work(task)
}

// redo starts a task that has gone back, or was refused, from the target as it is now.
func (w *world) redo() {
	for _, task := range w.tasks {
		if w.report(task).Status == work.Ready {
			task.Git("reset", "--quiet", "--hard", "main")
			task.Git("clean", "--quiet", "--force", "-d")
			w.work(task)
			return
		}
	}
}

func (w *world) work(task *player) {
	if w.random.IntN(2) == 0 {
		w.edit(task)
		task.Commit("Before the claim")
	}
	var claim work.Claim
	task.must(&claim, "work", "claim", task.id, "--owner", "alice")
	w.edit(task)
	task.Remove("settings") // which leaves any key in the history
	task.Write("mark/"+task.id, task.id+"\n")
	if w.random.IntN(3) > 0 {
		task.Commit("After the claim")
		w.landOne()
		task.Git("-c", "alias.follow=!git "+pick(w, "rebase main || git rebase --abort", "merge --no-edit main || git merge --abort", "status"), "follow")
	}
	if r := task.run(submitArgs(claim)...); r.status != 0 {
		require.Equal(w.t, "gate_refused", r.errorCode(), r.stdout)
		task.must(nil, "work", "release", task.id, "--claim-token", string(claim.Token))
		return
	}
	if w.report(task).Status == work.InReview {
		task.must(nil, passArgs(task.id, "bob")...)
	}
	task.approved = true
}

func (w *world) edit(task *player) {
	w.names++
	name, lib := fmt.Sprint("n", w.names), strings.TrimSpace(readFile(w.t, task.Path("use/first")))
	switch w.random.IntN(8) {
	case 0, 1:
		task.Git("add", "--all")
		task.Git("mv", "lib/"+lib, "lib/"+name)
		for use := range strings.FieldsSeq(task.Git("ls-files", "use")) {
			task.Write(use, name+"\n")
		}
	case 2, 3, 4:
		task.Write("use/"+name, lib+"\n")
	case 5:
		task.Write("line", name+"\n")
	case 6:
		task.Write(name, pick(w, "red", "green", "blue")+"\n")
	case 7:
		task.Write("settings", "id = "+leakedKey+"\n")
	}
}

func (w *world) report(task *player) (r work.Report) {
	w.must(&r, "work", "status", task.id)
	return r
}

func (w *world) land(args ...string) {
	r := w.run(append([]string{"work", "land"}, args...)...)
	if !slices.Contains([]string{"", "conflict", "gate_refused", "wrong_status"}, r.errorCode()) {
		w.t.Errorf("land %v: %+v", args, r)
	}
}

func (w *world) anyTask() string {
	for _, i := range w.random.Perm(len(w.tasks)) {
		if task := w.tasks[i]; task.approved && !task.landed {
			return task.id
		}
	}
	return "--all"
}

func (w *world) landOne() { w.land(w.anyTask()) }

func (w *world) landAll() { w.land("--all") }

func (w *world) raceLandings() {
	args := []string{w.anyTask(), w.anyTask(), "--all"}
	together(len(args), func(i int) { w.land(args[i]) })
}

func (w *world) killLanding() {
	when := pick(w, "true", "[ -e .git/sluice/landing.json ]")
	victim, _ := w.sabotaged(when, 1+w.random.IntN(12), pick(w, "kill -KILL $PPID", "kill -TERM $PPID", "exit 128"))
	victim.run("work", "land", "--all")
}

// holds asserts the promise, with no help from Sluice for the check and the key.
func (w *world) holds() {
	for _, task := range w.tasks {
		if !task.approved || task.landed {
			continue
		}
		switch r := w.report(task); {
		case r.Landed != "":
			task.landed = true
			w.Git("merge-base", "--is-ancestor", r.Landed, "main")
			w.Git("cat-file", "-e", r.Landed+":mark/"+task.id)
		case r.Status == work.Done:
			require.Contains(w.t, w.run("work", "diff", task.id).stdout, "mark/"+task.id)
		default:
			require.Contains(w.t, r.Note, "main", "task %s went back with no evidence", task.id)
			task.approved = false
		}
	}
	marks := strings.Fields(w.Git("ls-tree", "--name-only", "main", "mark/"))
	for _, task := range w.tasks {
		require.Equal(w.t, task.landed, slices.Contains(marks, "mark/"+task.id), "the mark of task %s", task.id)
	}
	w.requireNoLitter()
	require.Empty(w.t, w.Git("status", "--porcelain", "--", ".", ":!.sluice"))

	span := w.judged + "..main"
	for commit := range strings.FieldsSeq(w.Git("rev-list", span)) {
		for name := range strings.FieldsSeq(w.Git("grep", "-h", ".", commit, "--", "use")) {
			if w.Git("ls-tree", commit, "lib/"+name) == "" {
				w.t.Fatalf("%s fails the check, for want of lib/%s:\n%s", commit, name, w.Git("log", "--graph", "--format=%h %s", "--name-status", "--root", "main"))
			}
		}
	}
	require.NotContains(w.t, w.Git("log", "--patch", span), leakedKey)
	require.NotContains(w.t, w.Git("diff", w.judged, "main"), "+"+w.banned)
	if tip := w.Git("rev-parse", "main"); tip != w.judged {
		w.must(nil, "gate", "check", "--base", w.judged, "--policy", ".sluice/policy.jsonc")
		w.judged = tip
	}
}
