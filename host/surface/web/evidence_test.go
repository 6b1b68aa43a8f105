package web

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/host/knowledge/impact"
	"github.com/sluice/sluice/host/knowledge/note"
	"github.com/sluice/sluice/host/overview"
	"github.com/sluice/sluice/host/work"
)

func TestNotes_DistressWaitsInTheInboxUntilAcknowledged(t *testing.T) {
	s := newSite(t, needsReview)
	agent := s.Memory.As(work.Caller{Name: "bot"})
	for kind, text := range map[string]string{note.Distress: "<b>I am lost</b>", note.Bug: "Uploads <i>hang</i>"} {
		_, err := agent.Add(t.Context(), note.Report{Kind: kind, Text: text})
		require.NoError(t, err)
	}
	inbox := s.ask(http.StatusOK, "GET /")
	assert.Contains(t, inbox, "&lt;b&gt;I am lost")
	assert.Contains(t, inbox, "<title>(1) ")
	found := s.ask(http.StatusOK, "GET /notes?q=hanging+upload")
	assert.Contains(t, found, "Uploads &lt;i&gt;hang")
	assert.NotContains(t, found, "lost")

	distress := decode[overview.Inbox](t, s.ask(http.StatusOK, "GET /api/inbox")).Distress
	require.Len(t, distress, 1)
	mark := fmt.Sprintf(`/api/notes/%d/mark {"verdict": "acknowledged"}`, distress[0].ID)
	s.ask(401, "POST "+mark, "Authorization", "")
	s.act(http.StatusBadRequest, fmt.Sprintf(`/api/notes/%d/mark {"reason": "Fine"}`, distress[0].ID))
	s.act(http.StatusNotFound, "/api/notes/1/marc {}")
	s.act(http.StatusOK, mark)
	assert.Contains(t, s.ask(http.StatusOK, "GET /"), "Nothing needs you")
}

func TestTaskPage_ShowsWhatTheChangeCanBreak(t *testing.T) {
	s := newSite(t, needsReview)
	s.repo.Write("go.mod", "module m\n")
	s.repo.Write("a.go", "package m\n\nfunc a() {}\n")
	s.repo.Write("b.go", "package m\n\nfunc b() { a() }\n")
	s.repo.Commit("Code")
	require.NoError(t, s.submit(work.Spec{ID: "a", Title: "A"}, "a.go", "package m\n\nfunc a() { println() }\n"))
	assert.NotContains(t, s.ask(http.StatusOK, "GET /tasks/a"), "What it can break")
	_, err := s.Evidence.IndexGo(t.Context())
	require.NoError(t, err)
	assert.Contains(t, s.ask(http.StatusOK, "GET /tasks/a"), "a  a.go:3\n  b  b.go:3\n")
	assert.Equal(t, 1, decode[impact.Impact](t, s.ask(http.StatusOK, "GET /api/tasks/a/impact")).Dependents)
}
