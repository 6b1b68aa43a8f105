package job

import (
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/sdk/abi"
	"github.com/sluice/sluice/store"
)

func TestPass_KeepsTheSchedule(t *testing.T) {
	const nightly = `"a": {PUPPET, "schedule": "0 3 * * *", "time_zone": "Asia/Tokyo"}`
	s := newShop(t, nightly)
	assert.Empty(t, s.after(6*time.Hour-time.Second), "nothing is due for the past")

	s.answer("a", `{"state": {"n": 1}, "work": [{"key": "k", "tasks": [{"task_id": "t", "title": "T"}]}, {"note": {"text": "The cache is cold", "anchors": ["docs/a.md"]}}]}`)
	s.now.Add(1000)
	var hosts sync.WaitGroup
	for range 3 {
		other := s.another()
		hosts.Go(func() { assert.NoError(t, other.Pass(t.Context())) })
	}
	hosts.Wait()
	first := s.one(0)
	assert.Equal(t, "schedule 2026-01-06T03:00:00+09:00 [docs/a.md]", fmt.Sprint(first.Cause, " ", first.Now.Format(time.RFC3339), " ", first.Files))

	s.enforce(nightly + `, "b": {PUPPET}`)
	late := s.one(10 * day)
	assert.JSONEq(t, `{"n": 1}`, string(late.State))
	assert.Equal(t, []abi.JobOutcome{{Key: "k", Text: "added t"}, {Text: "added as note 1"}}, late.Ended)
	assert.True(t, late.Last.Equal(first.Now))
	assert.Len(t, late.Tasks, 1)
	assert.Empty(t, s.after(time.Hour), "it catches up once")
	assert.Equal(t, "there already", s.show("a").History[0].Work[0].Text)

	_, err := Pause(t.Context(), s.Factory, "a", "")
	require.NoError(t, err)
	assert.Empty(t, s.after(3*day))
	assert.False(t, s.show("a").Stalled)
	_, err = Ask(t.Context(), s.DB, s.Factory.Caller, "a")
	require.ErrorIs(t, err, fault.Conflict)
	_, err = Resume(t.Context(), s.DB, s.Factory.Caller, "a")
	require.NoError(t, err)
	s.one(0)

	s.enforce(`"b": {PUPPET}`)
	assert.Empty(t, s.after(3*day))
	s.enforce(nightly)
	assert.Empty(t, s.after(0), "a job that comes back has missed nothing")
	s.now.Add((2 * day).Milliseconds())
	assert.True(t, s.show("a").Stalled, "no conductor has come")
}

func TestPass_HearsOthersEventsOnce(t *testing.T) {
	s := newShop(t, ``)
	s.create("past")
	s.enforce(`"a": {PUPPET, "on": ["task.created"]}`)
	var n atomic.Int64
	fresh := func() string {
		return fmt.Sprintf(`{"work": [{"tasks": [{"task_id": "own-%d", "title": "T"}]}]}`, n.Add(1))
	}
	s.answerWith("a", fresh)
	s.create("x", "y")
	assert.Empty(t, s.after(time.Second), "the burst may go on")
	s.create("z")
	var tasks []string
	for _, e := range s.one(burstGap).Events {
		tasks = append(tasks, e.Task)
	}
	assert.Equal(t, []string{"x", "y", "z"}, tasks)
	assert.Empty(t, s.after(time.Minute), "its own task does not wake it")

	s.enforce(`"a": {PUPPET, "on": ["task.created"]}, "b": {PUPPET, "on": ["task.*"]}`)
	s.answerWith("b", fresh)
	s.request("a")
	var chain []string
	for range 2 * maxDepth {
		for _, in := range s.after(time.Minute) {
			chain = append(chain, in.Job)
		}
	}
	assert.Equal(t, []string{"a", "b", "a", "b"}, chain)
}

func TestPass_LosesNothingToAFailure(t *testing.T) {
	s := newShop(t, `"a": {PUPPET, "on": ["task.created"]}, "b": {PUPPET, "on": ["task.created"]}`)
	// The first job hangs until the second has been answered and stored.
	s.answerWith("a", func() string {
		assert.Eventually(t, func() bool { return s.show("b").Calls == 1 }, 20*time.Second, 10*time.Millisecond)
		return "nonsense"
	})
	s.create("x")
	assert.Len(t, s.after(burstGap), 2)
	s.stands("a", Failing, "invalid character")
	assert.Empty(t, s.after(time.Second))

	const good = `{"tasks": [{"task_id": "half", "title": "T"}]}`
	for bad, why := range map[string]string{
		`{}`: "exactly one of",
		`{"tasks": [{"task_id": "t", "title": "T", "dependencies": ["absent"]}]}`:     "no such task",
		`{"tasks": [{"task_id": "t", "title": "T", "status": "done"}]}`:               "open or blocked",
		`{"run": {"tasks": [{"task_id": "t", "title": "T", "dependencies": ["t"]}]}}`: "work 2",
		`{"advice": {"goal": "G", "inputs": ["i"]}}`:                                  "not granted inputs.read",
	} {
		s.answer("a", `{"state": 1, "work": [`+good+`, `+bad+`]}`)
		in := s.one(2 * lastRetry)
		assert.Equal(t, "null 1 1", fmt.Sprint(string(in.State), " ", len(in.Tasks), len(in.Events)), "nothing of the last answer was kept")
		s.stands("a", Failing, why)
	}
	assert.True(t, s.show("a").Stalled)

	key := "ghp_" + "Zk3vQ9tLm2XcR7bNw4YdH8sJf5GpA1eUo6Ti"
	s.answer("a", `{"work": [{"note": {"text": "The token is `+key+`"}}]}`)
	assert.Len(t, s.one(2*lastRetry).Events, 1)
	d := s.show("a")
	assert.Equal(t, "idle false true", fmt.Sprint(d.State, " ", d.Stalled, d.History[0].Work[0].Failed), "a gate has refused the note")
	assert.NotContains(t, fmt.Sprint(d), key)
}

func TestRehearse_KeepsNothing(t *testing.T) {
	s := newShop(t, `"a": {PUPPET, "daily_cap": 3}`)
	s.answer("a", `{"state": 1, "again": true, "work": [{"tasks": [{"task_id": "t", "title": "T"}]}]}`)
	before := fromStore(s, (*store.Tx).LastEventID)
	r, err := s.Rehearse(t.Context(), "a")
	require.NoError(t, err)
	assert.Equal(t, "added t", r.Work[0].Text)
	assert.Equal(t, before, fromStore(s, (*store.Tx).LastEventID))
	s.one(0)

	s.request("a")
	calls := s.after(0)
	require.Len(t, calls, 1+3, "to ask again counts against the cap")
	assert.Equal(t, "null []", fmt.Sprint(string(calls[0].State), " ", calls[0].Tasks))
	s.stands("a", Waiting, "daily cap of 3 runs")
	assert.Len(t, s.after(day), 3)
}
