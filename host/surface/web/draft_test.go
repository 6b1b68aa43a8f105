package web

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/store"
)

func TestDrafts_AreOfferedUntilDismissed(t *testing.T) {
	s := newSite(t, needsReview)
	const said = "Print through the <b>logger</b>"
	d := store.RuleDraft{
		State: store.DraftOffered, Summary: said, Tasks: 3, Pattern: "print", Source: "def check(ctx):\n    pass\n",
		Findings: []store.RaisedFinding{{Task: "a", Reviewer: "bob", Text: said, LineText: "print(a)", Caught: true}, {Task: "b", Reviewer: "ann", Text: said}},
		Backtest: &store.DraftBacktest{Caught: 1, Commits: 200, Refused: 1, Examples: []store.RefusedCommit{{Commit: "0123456789abcdef", Title: "Add it", Path: "a.py", Line: 4}}},
	}
	require.NoError(t, s.DB.Update(t.Context(), func(tx *store.Tx) error {
		d.At = tx.Now()
		return tx.SaveDraft(&d)
	}))
	assert.Contains(t, s.ask(http.StatusOK, "GET /"), `href="/policy#draft-1"`)
	page := s.ask(http.StatusOK, "GET /policy")
	assert.Contains(t, page, "it catches 1 of 2 findings, and would have refused 1 of the last 200 commits")
	assert.NotContains(t, page, "<b>logger")
	s.act(http.StatusNotFound, "/api/drafts/2/dismiss {}")
	s.act(http.StatusOK, "/api/drafts/1/dismiss {}")
	assert.JSONEq(t, "[]", s.ask(http.StatusOK, "GET /api/drafts"))
	assert.Contains(t, s.ask(http.StatusOK, "GET /"), "Nothing needs you")
}
