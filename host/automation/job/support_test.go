package job

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/host/factory"
	"github.com/sluice/sluice/host/factory/run"
	"github.com/sluice/sluice/host/plugin"
	"github.com/sluice/sluice/host/review/land"
	"github.com/sluice/sluice/host/work"
	"github.com/sluice/sluice/internal/drivertest"
	"github.com/sluice/sluice/internal/reviewtest"
	"github.com/sluice/sluice/internal/wasmtest"
	"github.com/sluice/sluice/sdk/abi"
	"github.com/sluice/sluice/store"
)

func TestMain(m *testing.M) { drivertest.Main(m) }

// given is what the puppet has been given, and has read.
type given struct {
	Job       string
	Cause     abi.JobCause
	Now, Last time.Time
	State     json.RawMessage
	Events    []abi.LogEvent
	Ended     []abi.JobOutcome
	Files     []string
	Tasks     []abi.Task
}

// shop is a repository with no forge, whose jobs are puppets, and whose clock stands still.
type shop struct {
	*Service
	t     *testing.T
	clone *reviewtest.Project
	url   string
	now   atomic.Int64
	// keys are more of the policy's, each with its comma.
	keys string

	mu sync.Mutex
	// answers has each job's as JSON, and calls what the jobs have been given since it was last asked.
	answers map[string]func() string
	calls   []given
}

// newShop starts at noon on a Monday. In the policy's jobs, PUPPET stands for the plugin and its settings.
func newShop(t *testing.T, jobs string) *shop {
	t.Helper()
	t.Parallel()
	s := &shop{t: t, clone: reviewtest.New(t, `{}`), answers: map[string]func() string{}}
	server := httptest.NewServer(http.HandlerFunc(s.answerCall))
	t.Cleanup(server.Close)
	s.url = server.URL
	s.now.Store(time.Date(2026, 1, 5, 12, 0, 0, 0, time.UTC).UnixMilli())
	r := s.clone.Review
	r.DB.Clock, r.Memory.Repo = func() time.Time { return time.UnixMilli(s.now.Load()) }, r.Repo

	shelf := plugin.NewShelf(r.Repo, r.Loader)
	grant := abi.Capability("http:" + server.Listener.Addr().String())
	added, err := shelf.Plan(t.Context(), plugin.Candidate{Wasm: wasmtest.Build(t, "testdata/puppet"), Source: "puppet.wasm", Grants: []abi.Capability{grant}})
	require.NoError(t, err)
	require.NoError(t, shelf.Add(t.Context(), added))
	s.clone.Write(".gitignore", "*.wasm\n") // which git would take long to store
	s.clone.Write("docs/a.md", "A\n")
	s.enforce(jobs)
	return s
}

func (s *shop) answerCall(w http.ResponseWriter, r *http.Request) {
	var in given
	assert.NoError(s.t, json.NewDecoder(r.Body).Decode(&in))
	s.mu.Lock()
	answer := s.answers[in.Job]
	s.calls = append(s.calls, in)
	s.mu.Unlock()
	text := "{}"
	if answer != nil {
		text = answer()
	}
	_, _ = io.WriteString(w, text)
}

func (s *shop) answer(job, text string) { s.answerWith(job, func() string { return text }) }

func (s *shop) answerWith(job string, answer func() string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.answers[job] = answer
}

func (s *shop) enforce(jobs string) {
	s.t.Helper()
	s.clone.Enforce(`{` + s.keys + `"sandbox": "off", "gates": [{"use": "approvals"}], "agents": {"dev": {"use": "command", "with": {"argv": ["true"]}}},
		"factory": {"pools": {"implement": ["dev"], "review": ["dev"]}},
		"jobs": {` + strings.ReplaceAll(jobs, "PUPPET", `"use": "puppet", "with": {"url": "`+s.url+`"}`) + `}}`)
	s.Service = s.another()
}

// another returns the service of another process.
func (s *shop) another() *Service {
	s.t.Helper()
	r := s.clone.Review
	rules, err := r.Policies.Active(s.t.Context())
	require.NoError(s.t, err)
	self, err := os.Executable()
	require.NoError(s.t, err)
	runs := &run.Service{DB: r.DB, Caller: r.Caller, Work: r.Work, Review: r}
	return &Service{DB: r.DB, Rules: rules, Queue: land.Queue{Service: r}, Log: r.Log, Interval: 30 * time.Second, Factory: &factory.Factory{
		DB: r.DB, Repo: r.Repo, Caller: r.Caller, Policies: r.Policies, Loader: r.Loader, Work: r.Work, Review: r, Runs: runs, Log: r.Log,
		StateDir: s.t.TempDir(), Program: self, Tell: func(_, _ string) {},
	}}
}

// after makes a pass some time later, and returns the calls since the last.
func (s *shop) after(d time.Duration) (calls []given) {
	s.t.Helper()
	s.now.Add(d.Milliseconds())
	require.NoError(s.t, s.Pass(s.t.Context()))
	s.mu.Lock()
	defer s.mu.Unlock()
	calls, s.calls = s.calls, nil
	return calls
}

// one is [shop.after] for a pass that must make one call.
func (s *shop) one(d time.Duration) given {
	s.t.Helper()
	calls := s.after(d)
	require.Len(s.t, calls, 1)
	return calls[0]
}

func fromStore[T any](s *shop, read func(*store.Tx) (T, error)) T {
	s.t.Helper()
	value, err := store.Read(s.t.Context(), s.DB, read)
	require.NoError(s.t, err)
	return value
}

func (s *shop) update(write func(*store.Tx) error) {
	s.t.Helper()
	require.NoError(s.t, s.DB.Update(s.t.Context(), write))
}

func (s *shop) show(job string) Detail {
	s.t.Helper()
	return fromStore(s, func(tx *store.Tx) (Detail, error) { return Show(tx, job) })
}

// stands asserts a job's state, and a part of its note.
func (s *shop) stands(job string, state State, note string) {
	s.t.Helper()
	v := s.show(job)
	assert.Equal(s.t, state, v.State, v.Note)
	assert.Contains(s.t, v.Note, note)
}

func (s *shop) request(job string) Ticket {
	s.t.Helper()
	ticket, err := Ask(s.t.Context(), s.DB, s.Factory.Caller, job)
	require.NoError(s.t, err)
	return ticket
}

func (s *shop) create(ids ...string) {
	s.t.Helper()
	for _, id := range ids {
		_, err := s.Queue.Work.Create(s.t.Context(), work.Spec{ID: id, Title: id})
		require.NoError(s.t, err)
	}
}

func (s *shop) run(id string) run.Run {
	s.t.Helper()
	return fromStore(s, func(tx *store.Tx) (run.Run, error) { return tx.Run(id) })
}

// rest gives a job's run another status, and returns it.
func (s *shop) rest(job string, status run.Status, note string) run.Run {
	s.t.Helper()
	r := s.run(s.show(job).Run)
	s.update(func(tx *store.Tx) error { return run.SetStatus(tx, &r, status, run.Actor(r.ID), note) })
	return r
}
