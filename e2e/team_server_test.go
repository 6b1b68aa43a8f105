//go:build e2e && linux

package e2e

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/sluice/sluice/host/factory/run"
	"github.com/sluice/sluice/host/review"
	"github.com/sluice/sluice/host/team/auth"
	"github.com/sluice/sluice/host/work"
	"github.com/sluice/sluice/internal/gittest"
	"github.com/sluice/sluice/internal/pgtest"
)

// spans is an OTLP collector. It keeps the trace of the last span of each name.
type spans struct{ sync.Map }

func (s *spans) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var request tracepb.TracesData // which is the request, field for field
	if body, err := io.ReadAll(r.Body); err != nil || proto.Unmarshal(body, &request) != nil {
		w.WriteHeader(http.StatusBadRequest)
	}
	for _, resource := range request.GetResourceSpans() {
		for _, scope := range resource.GetScopeSpans() {
			for _, span := range scope.GetSpans() {
				s.Store(span.GetName(), string(span.GetTraceId()))
			}
		}
	}
}

func (s *spans) traceOf(t *testing.T, name string) string {
	t.Helper()
	until(t, "there is a span "+name, func() bool { _, found := s.Load(name); return found })
	trace, _ := s.Load(name)
	return trace.(string)
}

func TestServer_HasWorkersRunChecksAndKeepsTheDatabaseFromAgents(t *testing.T) {
	t.Parallel()
	policy := strings.Replace(workersPolicy, `"gates": [`, `"checks": {"where": {"run": "echo on $USER with [$SLUICE_DB$PGPASSWORD]"}}, "gates": [{"use": "checks"}, `, 1)
	f := newFirm(t, policy, `set -e
[ -z "$SLUICE_DB$PGPASSWORD" ]
if [ $SLUICE_ROLE = review ]; then exec sluice report review --verdict PASS; fi
sluice note add 'Seen from a turn'
if sluice work create mine Mine; then exit 1; fi
echo line > t0.txt`)
	var traces spans
	otlp := httptest.NewServer(&traces)
	t.Cleanup(otlp.Close)
	f.env = append(f.env, "OTEL_EXPORTER_OTLP_ENDPOINT="+otlp.URL, "OTEL_BSP_SCHEDULE_DELAY=100")
	server, url := f.machine().server("--profile", "agents", "--monitor-addr", "127.0.0.1:0")
	f.machine("USER=worker", "PGPASSWORD=secret").worker("one")

	token := printed[auth.Issued](f.plant, "token", "create", "ann", "--role", "implement,plan").Token
	ann := f.machine("SLUICE_DB=", "SLUICE_SERVER="+url, "SLUICE_TOKEN="+string(token))
	ann.must("board", "create", "mine")
	ann.must("work", "create", "a", "Task", "--board", "mine")
	claim := printed[work.Claim](ann, "work", "claim", "--next")
	ann.Write("a.txt", "one\n")
	outcome := printed[review.Outcome](ann, "work", "transition", "a", "--to", "in_review", "--claim-token", string(claim.Token))
	assert.Equal(t, "on worker with []\n", outcome.Checks[0].Output)
	request := traces.traceOf(t, "request POST /v1/work/submit")
	assert.Equal(t, request, traces.traceOf(t, "gate approvals"))
	assert.Equal(t, request, traces.traceOf(t, "checks"))

	f.importTasks(1)
	assert.Equal(t, run.Succeeded, printed[run.Run](f.plant, "run", "start", "--board", "default", "--workers").Status)
	assert.Regexp(t, `"author":"dev@\w+\.1"`, string(ann.must("note", "list")))
	assert.NotEqual(t, request, traces.traceOf(t, "attempt review"))

	monitor := server.find(`"monitoring".*"url":"(.*?)"`)
	_, metrics := fetch(t, monitor+"/metrics")
	for _, line := range []string{`sluice_workers 1`, `sluice_tasks{status="in_review"} 1`, `sluice_gate_seconds_count{name="approvals",outcome="pending"} 1`} {
		assert.Contains(t, metrics, line+"\n")
	}
	status, health := fetch(t, monitor+"/api/health")
	assert.Equal(t, http.StatusOK, status, health)
	for line := range strings.Lines(server.said()) {
		assert.True(t, json.Valid([]byte(line)), line)
		assert.NotContains(t, line, token)
	}
	require.NoError(t, f.postgres.Kill())
	status, _ = fetch(t, monitor+"/api/health")
	assert.Equal(t, http.StatusServiceUnavailable, status)
	require.NoError(t, f.postgres.Restart())
	until(t, "the server is back", func() bool { return ann.command("work", "list").Run() == nil })
}

func TestServer_AClientsCheckSeesNoSecretAndLeavesNothing(t *testing.T) {
	t.Parallel()
	f := newFirm(t, `{"remote": "origin", "gates": [{"use": "checks"}], "checks": {"test": {"run": "sh test.sh"}}}`, "")
	_, url := f.machine().server("--profile", "agents")
	worker := f.machine("PGPASSWORD=secret")
	worker.Write("key.pem", "secret")
	worker.worker("one")
	token := printed[auth.Issued](f.plant, "token", "create", "ann", "--role", "implement,plan").Token
	ann := f.machine("SLUICE_DB=", "SLUICE_SERVER="+url, "SLUICE_TOKEN="+string(token))
	ann.must("work", "create", "a", "Task")
	submit := []string{"work", "transition", "a", "--to=in_review", "--claim-token=" + string(printed[work.Claim](ann, "work", "claim", "a").Token)}

	ann.Write(".gitignore", "planted\n")
	ann.Write("test.sh", "touch planted; exit 3")
	refusal, _ := ann.command(submit...).Output()
	require.Contains(t, string(refusal), "exit status 3")
	ann.Write("test.sh", "env; cat /proc/*/environ "+worker.Path("key.pem")+"; ls")
	output := printed[review.Outcome](ann, submit...).Checks[0].Output
	assert.Contains(t, output, "test.sh")
	assert.NotRegexp(t, "secret|planted|postgres:", output)
}

func TestServer_ThePublicSeesOnlyWhatIsPublished(t *testing.T) {
	t.Parallel()
	f := newFirm(t, workersPolicy, "")
	f.must("board", "create", "roadmap", "The <b>plan")
	f.must("work", "create", "shown", "Ship <script>", "--board", "roadmap", "--objective", "Hidden objective")
	f.must("work", "create", "private", "Hidden task")
	f.must("board", "publish", "roadmap")
	out, err := f.command("serve", "--profile", "public").Output()
	require.Error(t, err)
	assert.Contains(t, string(out), "more than the published boards")

	grants := regexp.MustCompile("(?s)```sql\n(CREATE ROLE sluice_public.*?)```").FindStringSubmatch(textOf(t, "../docs/guides/teams.md"))[1]
	require.NoError(t, pgtest.Exec(f.database, grants))
	restricted := strings.Replace(f.database, "postgres@", "sluice_public@", 1)
	for _, statement := range []string{"SELECT FROM sluice.tasks", "SELECT FROM sluice.notes", "UPDATE sluice_public.boards SET title = ''"} {
		assert.ErrorContains(t, pgtest.Exec(restricted, statement), "permission denied")
	}
	_, url := (&plant{&gittest.Repo{Dir: t.TempDir()}, t, f.program, t.TempDir(), []string{"SLUICE_DB=" + restricted}}).server("--profile", "public")
	for path, want := range map[string]string{"/": "The &lt;b&gt;plan", "/boards/roadmap": "Ship &lt;script&gt;", "/api/boards": `[{"board_id":"roadmap"`, "/api/boards/roadmap": `"status":"ready"`} {
		_, body := fetch(t, url+path)
		assert.Contains(t, body, want)
		assert.NotRegexp(t, "Hidden|private|default", body)
	}
	f.must("board", "unpublish", "roadmap")
	for _, path := range []string{"/boards/default", "/api/boards/default", "/api/boards/roadmap", "/api/tasks", "/notes"} {
		status, _ := fetch(t, url+path)
		assert.Equal(t, http.StatusNotFound, status, path)
	}
}
