package web

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestJobs_ArePausedAndRunFromTheirPage(t *testing.T) {
	s := newSite(t, `{"agents": {"dev": {"use": "command", "with": {"argv": ["absent-program"]}}}, "factory": {"pools": {"implement": ["dev"], "review": ["dev"]}},
		"jobs": {"tidy": {"use": "prompt", "schedule": "@yearly", "with": {"goal": "<b>Tidy</b>"}}}}`)
	s.act(http.StatusNotFound, `/api/jobs/absent/run {}`)
	s.requireDescribed("POST", "/api/jobs/{id}/pause", s.act(http.StatusOK, `/api/jobs/tidy/pause {"reason": "A release"}`))
	assert.Regexp(t, `(?s)A release.*/api/jobs/tidy/resume`, s.ask(http.StatusOK, "GET /jobs"))
	s.act(http.StatusConflict, `/api/jobs/tidy/run {}`)
	s.act(http.StatusOK, `/api/jobs/tidy/resume {}`)

	for range 3 {
		assert.Contains(t, s.act(http.StatusOK, `/api/jobs/tidy/run {}`), `"state":"failing"`, "its agent is not installed")
	}
	s.requireDescribed("GET", "/api/jobs/{id}", s.ask(http.StatusOK, "GET /api/jobs/tidy"))
	assert.Regexp(t, `(?s)absent-program.*Call 1.*&lt;b&gt;Tidy`, s.ask(http.StatusOK, "GET /jobs?job=tidy"))
	assert.Contains(t, s.ask(http.StatusOK, "GET /api/health"), "job tidy has been held up", "a stall is only an advisory")
	assert.Contains(t, s.ask(http.StatusOK, "GET /"), `/jobs?job=tidy`)
}
