package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/host/review"
	"github.com/sluice/sluice/host/work"
)

// moveOn puts an ordinary commit on the remote's target branch.
func (m *team) moveOn(path, content string) {
	m.Write(path, content)
	m.Commit("Move on")
	m.Git("push", "--quiet", "origin", "main")
}

func (p *project) submitted(submit []string) (paths []string) {
	p.t.Helper()
	var outcome review.Outcome
	p.must(&outcome, submit...)
	for _, file := range outcome.Change.Files {
		paths = append(paths, file.Path)
	}
	return paths
}

func TestTeam_ATaskStartsAnewInAnotherClone(t *testing.T) {
	m := newTeam(t, teamPolicy)
	bob := m.member("bob", "--role=implement")
	m.moveOn("later.txt", "x\n")
	ann := m.member("ann", "--role=implement,plan")
	ann.Write("private.txt", "x\n")
	ann.Commit("Never pushed")
	ann.must(nil, "work", "create", "a", "Task")
	ann.must(nil, append(ann.take(), "--to=ready")...)

	submit := bob.take()
	bob.Write("a.txt", "one\n")
	assert.Equal(t, []string{"a.txt"}, bob.submitted(submit))
}

func TestTeam_MergingTheTargetClearsAConflict(t *testing.T) {
	m := newTeam(t, teamPolicy)
	ann := m.member("ann", "--role=implement,plan")
	ann.must(nil, "work", "create", "a", "Task")
	submit := ann.take()
	ann.Write("README.md", "# Mine\n")
	ann.Commit("Mine")
	m.moveOn("README.md", "# Theirs\n")
	m.moveOn("later.txt", "x\n")
	assert.Contains(t, ann.refused("conflict", submit...), "merge origin/main")

	ann.Git("pull", "--quiet", "--no-rebase", "--no-edit", "--strategy-option=ours", "origin", "main")
	assert.Equal(t, []string{"README.md"}, ann.submitted(submit))
}

func TestTeam_CommitsFromBeforeTheClaimAreNotJudged(t *testing.T) {
	m := newTeam(t, `{"remote": "origin", "gates": [{"use": "approvals"}, {"use": "size", "with": {"max_commits": 1}}]}`)
	ann := m.member("ann", "--role=implement,plan")
	ann.Write("earlier.txt", "x\n")
	ann.Commit("An earlier task's")
	ann.must(nil, "work", "create", "a", "Task")
	submit := ann.take()
	ann.Write("a.txt", "one\n")
	ann.Commit("Write one")
	assert.Equal(t, []string{"a.txt"}, ann.submitted(submit))
}

func TestTeam_TheServerShowsNoFileOfItsOwn(t *testing.T) {
	m := newTeam(t, teamPolicy)
	m.must(nil, "work", "create", "a", "Task")
	m.take("--owner=operator")
	m.Write("key.pem", "private\n")

	token := m.token("ann", "--role=implement")
	assert.Contains(t, m.post(token, "work/diff", `{"task_id": "a"}`), `"not_found"`)
	assert.Contains(t, m.post(token, "work/claim", `{"from": {"start": {"commit": "--all"}}}`), "does not say where")
}

func TestTeam_OnlyAnOperatorPlansForARunThatIsUnderWay(t *testing.T) {
	m := newTeam(t, `{"remote": "origin", "gates": [{"use": "scope"}], "factory": {"pools": {"implement": ["dev"]}},
		"agents": {"dev": {"use": "command", "with": {"argv": ["sluice", "report", "question", "Why?"]}}}}`)
	ann := m.member("ann", "--role=plan")
	ann.must(nil, "work", "create", "a", "Task")
	ann.must(nil, "board", "create", "other")
	ann.must(nil, "work", "create", "b", "Task", "--board=other")
	require.Contains(t, m.run("run", "start", "--board=default").stdout, `"escalated"`)

	ann.Write("tasks.jsonl", `{"task_id": "c", "title": "Task"}`)
	for _, command := range []string{"create c Task", "edit a --objective=Other", "edit b --board=default", "import tasks.jsonl", "decompose a --part=c=Task", "edit a --board=other", "cancel a", "retry a"} {
		assert.Contains(t, ann.refused("operator_only", strings.Fields("work "+command)...), "under way")
	}
	m.member("root", "--role=operator").must(&work.Task{}, "work", "create", "c", "Task")
}
