package main

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
)

// benchLand counts how often `work land --all` runs the checks. Each change passes alone, and a bad
// one fails with what the target has gained since.
func benchLand(l *lab) {
	const changes = 32
	for _, c := range []struct{ bad, most int }{{-1, 2}, {0, 12}, {changes / 2, 12}, {changes - 1, 12}} {
		f, runs := l.repository(), filepath.Join(l.folder().path, "runs")
		f.write(".sluice/policy.jsonc", fmt.Appendf(nil, `{
			"checks": {"test": {"run": "echo >>%s; test ! -e bad || test ! -e strict"}},
			"gates": [{"use": "approvals"}, {"use": "checks"}, {"use": "scope"}, {"use": "secrets"}]}`, runs))
		f.commit()
		f.cli("init", "--yes")
		for i := range changes {
			id, worktree := fmt.Sprint("t", i), l.folder()
			f.run("git", "worktree", "add", "--quiet", "-b", id, worktree.path)
			f.cli("work", "create", id, "Change "+id)
			token := worktree.cli("work", "claim", id, "--owner", "alice").claimToken()
			if worktree.write(id+".go", sourceLines(100, i)); i == c.bad {
				worktree.write("bad", nil)
			}
			worktree.cli("work", "transition", id, "--claim-token", token, "--to", "in_review")
			f.cli("work", "approve", id, "--reviewer", "bob", "--verdict", "PASS")
		}
		f.write("strict", nil)
		f.commit()
		check(os.Remove(runs))

		name, status, want := "all clean", 0, changes
		if c.bad >= 0 {
			name, status, want = fmt.Sprintf("number %d is bad", c.bad+1), 4, changes-1
		}
		took := f.expect(status, l.sluice, "work", "land", "--all")
		if landed := bytes.Count(f.run("git", "log", "main").stdout, []byte("Sluice-Task:")); landed != want {
			check(fmt.Errorf("%s: %d changes landed, not %d", name, landed, want))
		}
		count, verdict := len(must(os.ReadFile(runs))), "met"
		if count > c.most {
			verdict = "MISSED"
		}
		fmt.Printf("  %s  %2d runs of the checks  target %d: %s\n", figure{fmt.Sprintf("%d changes, %s", changes, name), took.wall, took.peakBytes}, count, c.most, verdict)
	}
}
