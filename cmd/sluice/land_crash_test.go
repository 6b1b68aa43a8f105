//go:build unix

package main

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/host/work"
	"github.com/sluice/sluice/internal/gittest"
	"github.com/sluice/sluice/internal/soak"
)

// in is the project as one of its linked worktrees has it.
func (p *project) in(worktree *gittest.Repo) *project { return &project{worktree, p.t, p.env} }

// sabotaged is the project with a git that runs some shell commands before the nth call for which
// a condition holds. In them, $GIT is the real git.
func (p *project) sabotaged(condition string, n int, commands string) (_ *project, struck func() bool) {
	p.t.Helper()
	git, err := exec.LookPath("git")
	require.NoError(p.t, err)
	dir := p.t.TempDir()
	script := fmt.Sprintf(`#!/bin/sh
GIT=%q
if %s && echo >>%q/calls && [ "$(wc -l <%[3]q/calls)" -ge %d ] && mkdir %[3]q/struck 2>/dev/null; then %[5]s; fi
exec "$GIT" "$@"
`, git, condition, dir, n, commands)
	require.NoError(p.t, os.WriteFile(filepath.Join(dir, "git"), []byte(script), 0o700))
	env := append([]string{}, p.env...)
	return &project{p.Repo, p.t, append(env, "PATH="+dir+":"+p.variable("PATH"))}, func() bool { return exists(filepath.Join(dir, "struck")) }
}

// requireNoLitter looks for what a landing makes only for a while.
func (p *project) requireNoLitter() {
	p.t.Helper()
	require.NoError(p.t, filepath.WalkDir(p.Dir, func(path string, entry fs.DirEntry, _ error) error {
		if name := entry.Name(); name == "landing.json" || strings.HasPrefix(name, ".sluice-draft") || strings.HasSuffix(name, ".lock") && !strings.Contains(path, "sluice") {
			return fmt.Errorf("%s is left", path)
		}
		return nil
	}))
}

func TestLand_InterruptedAtAnyStep(t *testing.T) {
	t.Parallel()
	stride := soak.Rounds(2, 1)
	for name, commands := range map[string]string{
		"killed":             `kill -KILL $PPID; exit 1`,
		"killed, git lives":  `kill -KILL $PPID`,
		"terminated":         `kill -TERM $PPID`,
		"the disk is full":   `echo 'fatal: No space left on device' >&2; exit 128`,
		"the user commits":   `env -u GIT_INDEX_FILE "$GIT" -C "$ROOT" commit --quiet --allow-empty --message=Meanwhile </dev/null`,
		"git is killed, too": `case "$*" in *update-ref*) : >"$ROOT/.git/refs/heads/main.lock" ;; esac; kill -KILL $PPID; exit 1`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newProject(t)
			p.enforce(`{"gates": [{"use": "scope"}]}`)
			p.Write("mixed", "1\n2\n3\n4\n5\n")
			p.Write("gone", "gone\n")
			start := p.Commit("Policy")
			p.must(nil, "work", "create", "a", "A")
			topic := p.in(p.Worktree("topic"))
			submit := topic.take("--owner=alice")
			topic.Write("mixed", "task\n2\n3\n4\n5\n")
			topic.Write("dir/new", "new\n")
			topic.Remove("gone")
			topic.must(nil, submit...)

			for n := 1 + len(name)%stride; ; n += stride { // each kind starts at another step
				p.Git("reset", "--quiet", "--hard", start)
				p.Write("mixed", "1\n2\n3\n4\nmine\n")
				victim, struck := p.sabotaged(fmt.Sprintf(`ROOT=%q && [ -e "$ROOT/.git/sluice/landing.json" ]`, p.Dir), n, commands)
				victim.run("work", "land", "a")
				if !struck() {
					require.Greater(t, n, 5, "the sweep found no steps")
					return
				}
				staged := p.Git("diff", "--cached", "--name-status")
				require.NotContains(t, staged, "D\tdir/new", "step %d: the next commit would undo the landing", n)

				var task work.Report
				p.must(&task, "work", "status", "a")
				p.requireNoLitter()
				want := "1\n2\n3\n4\nmine\n"
				if p.Git("ls-tree", "main", "dir") != "" {
					want = "task\n2\n3\n4\nmine\n"
					p.Git("merge-base", "--is-ancestor", task.Landed, "main")
				}
				assert.Equal(t, want, readFile(t, p.Path("mixed")), "step %d", n)
				require.Equal(t, "M mixed", p.Git("status", "--porcelain"), "step %d", n)
			}
		})
	}
}

func TestSubmit_LeavesOutWhatANeighbourWritesMeanwhile(t *testing.T) {
	t.Parallel()
	const claim = `sluice work claim b --owner bob | sed -n 's/^ *Token *//p' >"$HOME/token"; echo half >b.txt`
	const submit = `; sluice work transition b --to in_review --claim-token @stdin <"$HOME/token" >/dev/null`
	for name, c := range map[string]struct{ commands, reason string }{
		"leased": {claim, "leased"},
		"done":   {claim + submit, "done"},
		"landed": {`(git worktree add -q "$HOME/b" && cd "$HOME/b" && ` + claim + submit + `; sluice work land b >/dev/null) </dev/null`, "done"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newProject(t)
			p.enforce(`{"gates": [{"use": "scope"}]}`)
			p.Commit("Policy")
			p.must(nil, "work", "create", "b", "B", "--file", "b.txt")
			claim := p.startTask("a", "A")
			slow, _ := p.sabotaged(`echo " $* " | grep -q ' status '`, 1, c.commands)
			r := slow.run(submitArgs(claim)...)
			require.Zero(t, r.status, r.stdout)
			assert.Contains(t, r.stdout, `{"path":"b.txt","reason":"`+c.reason+`","task_id":"b"}`)
		})
	}
}
