package web

import (
	"encoding/json"
	"flag"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/host/policy"
	"github.com/sluice/sluice/host/work"
)

var update = flag.Bool("update", false, "rewrite docs/openapi.json")

func TestOpenAPI_IsTheOneInTheDocs(t *testing.T) {
	const file = "../../../docs/openapi.json"
	described, err := json.MarshalIndent(describe(new(console).endpoints()), "", "\t")
	require.NoError(t, err)
	if *update {
		require.NoError(t, os.WriteFile(file, append(described, '\n'), 0o600))
	}
	kept, err := os.ReadFile(file)
	require.NoError(t, err)
	assert.JSONEq(t, string(described), string(kept), "run: go test ./host/surface/web -run OpenAPI -update")
}

// requireDescribed holds an answer to the schema that the served document has for it.
func (s *site) requireDescribed(method, path, answer string) {
	s.t.Helper()
	doc := decode[openAPI](s.t, strings.ReplaceAll(s.ask(200, "GET /api/openapi.json"), "#/components/schemas/", "#/$defs/"))
	schema := doc.Paths[path][strings.ToLower(method)].Responses["200"].Content["application/json"].Schema
	resolved, err := (&jsonschema.Schema{Defs: doc.Components.Schemas, AllOf: []*jsonschema.Schema{schema}}).Resolve(nil)
	require.NoError(s.t, err)
	require.NoError(s.t, resolved.Validate(decode[any](s.t, answer)), path)
	require.Error(s.t, resolved.Validate("text"), path)
}

func TestAPI_ActsOnlyOnTheRevisionThatWasSeen(t *testing.T) {
	s := newSite(t, `{"gates": [{"use": "approvals"}, {"use": "banned", "with": {"rules": [{"text": "bad"}]}}]}`)
	require.NoError(t, s.submit(work.Spec{ID: "a", Title: "A"}, "a.txt", "fine\n"))
	require.Error(t, s.submit(work.Spec{ID: "b", Title: "B"}, "b.txt", "bad\n"))
	for _, e := range new(console).endpoints() {
		if e.method == http.MethodGet && e.response != nil && e.path != "/api/runs/{id}" && e.path != "/api/jobs/{id}" {
			s.requireDescribed(e.method, e.path, s.ask(200, "GET "+strings.ReplaceAll(e.path, "{id}", "a")))
		}
	}
	seen := func(id string) int64 { return decode[work.Task](t, s.ask(200, "GET /api/tasks/"+id)).Revision }

	s.act(400, `/api/tasks/a/review {"verdict": "PASS"}`)
	s.act(400, `/api/tasks/a/review {"verdict": "PASS", "revision": 1, "reviewer": "another"}`)
	s.act(413, `/api/tasks/a/review {"evidence": "`+strings.Repeat("x", maxBodyBytes)+`"}`)
	s.act(409, `/api/tasks/a/retry {"revision": 1}`)
	s.act(409, `/api/tasks/b/override {"revision": 1, "gates": ["banned"], "reason": "Known"}`)
	approval := fmt.Sprintf(`/api/tasks/a/review {"revision": %d, "verdict": "PASS"}`, seen("a"))
	s.requireDescribed("POST", "/api/tasks/{id}/review", s.act(200, approval))
	assert.Contains(t, s.act(409, approval), "stale_revision")
	report := decode[work.Report](t, s.ask(200, "GET /api/tasks/a"))
	require.Len(t, report.Reviews, 1)
	assert.Equal(t, "done operator true", fmt.Sprintf("%s %s %t", report.Status, report.Reviews[0].Reviewer, report.Reviews[0].Human))

	assert.Contains(t, s.ask(200, "GET /tasks/b"), "<code>bad<", "the change that was refused")
	shown, err := s.Overview.Task(t.Context(), "b")
	require.NoError(t, err)
	override := func(change string) string {
		return fmt.Sprintf(`/api/tasks/b/override {"revision": %d, "head": %q, "gates": ["banned"], "reason": "Known"}`, seen("b"), change)
	}
	assert.Contains(t, s.act(409, override(work.Unjudged)), "stale_review", "a refusal leaves the revision as it was")
	s.act(409, override(shown.Change.Base))
	s.act(200, override(shown.Change.Head))
	assert.Contains(t, s.ask(200, "GET /tasks/b"), "Waived by operator: Known")
}

func TestAPI_AcceptsAFinding(t *testing.T) {
	s := newSite(t, `{"gates": [{"use": "test-integrity"}]}`)
	const test = "def test_tag():\n    assert tag() == '<b>'\n"
	s.repo.Write("test_tag.py", test+"\ndef test_more():\n    assert more()\n")
	s.repo.Commit("Add tests")
	require.NoError(t, s.submit(work.Spec{ID: "a", Title: "A"}, "test_tag.py", "def test_more():\n    assert more()\n"))
	report := decode[work.Report](t, s.ask(200, "GET /api/tasks/a"))
	fingerprint := work.Held(report.Gates)[0].Fingerprint
	page := s.ask(200, "GET /tasks/a")
	assert.Contains(t, page, `name="fingerprints" value="`+fingerprint+`"`)
	assert.Regexp(t, `<del title="Before">[^<]*&lt;b&gt;`, page)

	accept := func(reason string) string {
		return fmt.Sprintf(`/api/tasks/a/accept {"revision": %d, "fingerprints": [%q], "reason": %q}`, report.Revision, fingerprint, reason)
	}
	s.act(400, accept(""))
	assert.Contains(t, s.act(200, accept("No <i> now")), `"status":"done"`)
	assert.Contains(t, s.ask(200, "GET /tasks/a"), "Accepted by <b>operator</b>: No &lt;i&gt; now")
}

func TestAPI_ListsTasksInPages(t *testing.T) {
	s := newSite(t, needsReview)
	for _, id := range []string{"a", "b", "c"} {
		_, err := s.Work.Create(t.Context(), work.Spec{ID: id, Title: "Task"})
		require.NoError(t, err)
	}
	for query, want := range map[string]string{"": "abc", "limit=2": "ab", "after=b": "c", "status=READY&q=c": "c", "status=done": ""} {
		var got strings.Builder
		for _, task := range decode[[]work.Task](t, s.ask(200, "GET /api/tasks?"+query)) {
			got.WriteString(task.ID)
		}
		assert.Equal(t, want, got.String(), query)
	}
	for query, status := range map[string]int{"limit=0": 400, "limit=5001": 400, "status=late": 400, "q=%00": 400, "after=z": 404, "board=z": 404} {
		assert.Contains(t, s.ask(status, "GET /api/tasks?"+query), `"hint"`)
	}
}

func TestHealth_TellsFatalFromAdvisory(t *testing.T) {
	s := newSite(t, needsReview)
	assert.NotContains(t, s.ask(200, "GET /api/health"), `"warn"`)
	s.repo.Write(policy.Path, "{}")
	assert.Contains(t, s.ask(200, "GET /api/health"), `"name":"policy files","status":"warn"`)
	require.NoError(t, os.Remove(s.repo.Path(".git/sluice/sluice.db")))
	assert.Contains(t, s.ask(503, "GET /api/health"), `"name":"store","status":"fail"`)
	s.ask(200, "GET /healthz")
}
