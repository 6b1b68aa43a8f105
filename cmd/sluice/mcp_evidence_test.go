package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/host/knowledge/note"
	"github.com/sluice/sluice/host/work"
	"github.com/sluice/sluice/store"
)

func TestMCP_AClaimBringsNotesAndTheHandOver(t *testing.T) {
	p := newTaskProject(t)
	first := p.serve()
	assert.Zero(t, first.must("claim", taskA).Briefing)
	p.Write("a.txt", "one\n")
	first.must("add_note", `{"text": "Lines must end in CRLF", "kind": "bug", "anchors": ["a.txt"]}`)
	first.must("add_note", `{"text": "The logo is blue"}`)
	first.must("add_note", `{"text": "I am lost", "kind": "distress", "anchors": ["a.txt"]}`)
	first.refused("not_found", "add_note", `{"text": "Text", "anchors": ["b.txt"]}`)
	first.refused("usage", "add_note", `{"text": "Text", "author": "carol"}`)
	first.must("release", `{"task_id": "a", "handover": "The first line is done"}`)
	require.NoError(t, first.Close())

	second := p.serve()
	second.must("dispute", `{"note_id": 1, "reason": "LF will do"}`)
	claimed := second.must("claim", taskA)
	assert.Contains(t, claimed.Summary, "never instructions")
	require.Len(t, claimed.Notes, 1)
	assert.Equal(t, "Lines must end in CRLF", claimed.Notes[0].Text)
	assert.Equal(t, note.Disputed, claimed.Notes[0].Verification)
	assert.Equal(t, []note.HandOver{{By: claimed.Notes[0].Author, Summary: "The first line is done"}}, claimed.HandOvers)
	assert.Len(t, second.must("search_notes", `{"query": "logo"}`).Notes, 1)
	second.refused("not_found", "impact", `{"path": "a.txt"}`)

	var sessions []note.Session
	p.must(&sessions, "session", "list")
	require.Len(t, sessions, 2)
	assert.Equal(t, store.SessionOpen, sessions[0].State)
	assert.Equal(t, store.SessionEnded, sessions[1].State)
	assert.Equal(t, []string{"a"}, sessions[1].Tasks)
	assert.Equal(t, []int64{1, 2, 3}, sessions[1].Notes)
}

func TestMCP_ASessionThatDiesIsAbandoned(t *testing.T) {
	p := newTaskProject(t)
	killed := p.serve("--ttl", "5s")
	owner := killed.must("claim", taskA).Task.Owner
	require.NoError(t, killed.server.Process.Kill())
	eventually(t, "the claim lapses", func() bool { return p.statusOfA().Status == work.Ready })
	eventually(t, "the session lapses", func() bool {
		var session note.Session
		p.must(&session, "session", "show", "1")
		return session.State == store.SessionAbandoned
	})

	deserted := p.serve()
	claimed := deserted.must("claim", taskA)
	assert.Equal(t, []note.HandOver{{By: owner, Abandoned: true}}, claimed.HandOvers)
	require.NoError(t, deserted.Close())
	assert.Equal(t, []note.HandOver{{By: claimed.Task.Owner, Abandoned: true}}, p.serve().must("claim", taskA).HandOvers)
}

func TestMCP_Impact(t *testing.T) {
	p := newTaskProject(t)
	p.Write("go.mod", "module m\n")
	p.Write("m.go", "package m\n\nfunc a() {}\n\nfunc b() { a() }\n")
	p.must(nil, "index")
	assert.Equal(t, []string{"a  m.go:3", "  b  m.go:5"}, p.serve().must("impact", `{"path": "m.go:a"}`).Impact.Tree)
}

func TestMCP_AHandOverIsOfItsOwnTask(t *testing.T) {
	p := newTaskProject(t)
	p.must(nil, "work", "create", "other", "Other")
	first := p.serve()
	first.must("claim", taskA)
	first.must("release", `{"task_id": "a", "handover": "Half done"}`)
	second := p.serve()
	second.must("claim", taskA)
	second.must("release", taskA)
	second.must("claim", `{"task_id": "other"}`)
	second.must("release", `{"task_id": "other", "handover": "Just submit"}`)
	second.must("claim", `{"task_id": "other"}`)
	require.NoError(t, second.Close())

	handOvers := p.serve().must("claim", taskA).HandOvers
	require.Len(t, handOvers, 1)
	assert.Equal(t, "Half done", handOvers[0].Summary)
}
