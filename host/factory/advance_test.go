package factory

import (
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/host/factory/run"
	"github.com/sluice/sluice/host/sys/git"
	"github.com/sluice/sluice/host/work"
	"github.com/sluice/sluice/sdk/abi"
	"github.com/sluice/sluice/store"
)

const (
	noPlanner   = `"pools": {"implement": ["dev"], "review": ["critic", "second"]}`
	withPlanner = `"pools": {"plan": ["lead"], "implement": ["dev"], "review": ["critic"]}`
)

// scene is a store with one run, "r", in which the test plays the agents and the merging.
type scene struct {
	*run.Service
	t   *testing.T
	now time.Time
	// step is the last, and live holds its attempts by task.
	step *step
	live map[string]run.Attempt
}

func newScene(t *testing.T, factory string, r run.Run, tasks ...work.Spec) *scene {
	t.Helper()
	dir := t.TempDir()
	db, err := store.Create(t.Context(), filepath.Join(dir, "sluice.db"))
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, db.Close()) })
	caller := work.Caller{Name: "olga", Operator: true}
	s := &scene{Service: &run.Service{DB: db, Caller: caller, Work: work.NewService(db, &git.Repo{Root: dir}, caller)}, t: t, now: time.Unix(2e9, 0)}
	db.Clock = func() time.Time { return s.now }
	const agent = `{"use": "command", "ceiling_usd": 1}`
	source := `{"shared": [{"path": "go.sum"}], "factory": {` + factory + `},
		"agents": {"lead": ` + agent + `, "dev": ` + agent + `, "critic": ` + agent + `, "second": ` + agent + `}}`
	if r.ID, r.Board, r.Status, r.Revision = "r", "b", run.Running, 1; r.Budget == 0 {
		r.Budget = store.Dollars(100)
	}
	s.update(func(tx *store.Tx) error {
		require.NoError(t, tx.AddPolicy(&store.Policy{Source: []byte(source)}))
		require.NoError(t, s.Work.EnsureBoard(tx, r.Board))
		return tx.AddRun(&r)
	})
	for _, spec := range tasks {
		spec.Title, spec.Board = "Work", r.Board
		_, err := s.Work.Create(t.Context(), spec)
		require.NoError(t, err)
	}
	return s
}

func task(id string, files ...string) work.Spec { return work.Spec{ID: id, Files: files} }

func after(dependency, id string) work.Spec {
	return work.Spec{ID: id, Dependencies: []string{dependency}}
}

func (s *scene) update(write func(*store.Tx) error) {
	s.t.Helper()
	s.now = s.now.Add(time.Millisecond)
	require.NoError(s.t, s.DB.Update(s.t.Context(), write))
}

func (s *scene) edit(id string, edit func(*store.Tx, *work.Task) error) {
	s.t.Helper()
	s.update(func(tx *store.Tx) error {
		task, err := tx.Task(id)
		require.NoError(s.t, err)
		return edit(tx, &task)
	})
}

// expect takes a step, after which the live attempts must be these, each as AGENT:TASK.
func (s *scene) expect(want ...string) {
	s.t.Helper()
	s.update(func(tx *store.Tx) (err error) { s.step, err = advance(tx, s.Work, "r", false); return err })
	var got []string
	s.live = map[string]run.Attempt{}
	for _, a := range s.step.live {
		got, s.live[a.Task] = append(got, a.Agent+":"+a.Task), a
	}
	require.ElementsMatch(s.t, want, got)
}

// expectEscalation takes a step that leaves only one decision, and returns that.
func (s *scene) expectEscalation(task string, cause store.Cause) run.Decision {
	s.t.Helper()
	s.expect()
	open, err := s.Decisions(s.t.Context())
	require.NoError(s.t, err)
	require.Len(s.t, open, 1)
	assert.Equal(s.t, []any{run.Escalated, task, cause}, []any{s.step.run.Status, open[0].Task, open[0].Cause})
	return open[0]
}

// answer decides, and resumes the run.
func (s *scene) answer(d run.Decision, effect store.Effect) {
	s.t.Helper()
	_, err := s.Decide(s.t.Context(), run.Answer{Decision: d.ID, Choice: string(effect)})
	require.NoError(s.t, err)
	require.NoError(s.t, (&Factory{DB: s.DB}).setStatus(s.t.Context(), "r", run.Running, "olga", ""))
}

// end settles a task's live attempt, at all that it was allowed.
func (s *scene) end(task string, outcome store.Outcome) {
	s.t.Helper()
	s.update(func(tx *store.Tx) error {
		a := s.live[task]
		a.Cost = a.Reserved
		require.NoError(s.t, tx.SaveAttempt(a))
		_, err := run.Settle(tx, a.ID, run.Ending{Outcome: outcome, Note: "so it went"})
		return err
	})
}

func (s *scene) submit(id string) {
	s.t.Helper()
	s.edit(id, func(tx *store.Tx, task *work.Task) error {
		task.Attempt, task.Authors = task.Attempt+1, append(task.Authors, task.Owner)
		require.NoError(s.t, tx.AddEvaluation(&store.Evaluation{Task: id, Step: "submit", PolicyVersion: 1, Input: []byte("{}")}))
		return work.EnterReview(tx, task, store.Submission{Task: id, Detail: []byte("{}")}, nil)
	})
	s.end(id, store.Accepted)
}

// pass gives a review that satisfies no gate by itself.
func (s *scene) pass(id string) {
	s.t.Helper()
	s.edit(id, func(tx *store.Tx, task *work.Task) error {
		return work.AddReview(tx, task, store.Review{Reviewer: s.live[id].Agent, Verdict: string(abi.ReviewPass)})
	})
	s.end(id, store.Accepted)
}

func (s *scene) complete(id string) {
	s.t.Helper()
	s.edit(id, func(tx *store.Tx, task *work.Task) error { _, err := work.Complete(tx, task, "critic"); return err })
	s.end(id, store.Accepted)
}

func (s *scene) reject(id string) {
	s.t.Helper()
	s.edit(id, func(tx *store.Tx, task *work.Task) error { return work.SendBack(tx, task, "critic", "no") })
	s.end(id, store.Rejected)
}

func (s *scene) merge(id string) {
	s.t.Helper()
	require.NotNil(s.t, s.step.merge)
	require.Equal(s.t, id, s.step.merge.Task)
	s.update(func(tx *store.Tx) error { return closeNode(tx, s.step.merge.Node, store.NodeMerged) })
}

func TestAdvance_StartsTheBestTasksWhoseFilesAreFree(t *testing.T) {
	s := newScene(t, noPlanner+`, "max_parallel": 3`, run.Run{},
		task("a", "src", "go.sum"), task("inside-a", "src/a.go"), task("b", "docs", "go.sum"), task("c"), work.Spec{ID: "urgent", Priority: 9})
	s.expect("dev:urgent", "dev:a", "dev:b")
	s.expect("dev:urgent", "dev:a", "dev:b")

	s.submit("a") // the free slot goes to its review
	s.expect("dev:urgent", "critic:a", "dev:b")
	s.complete("a") // it holds its files until it is merged
	s.expect("dev:urgent", "dev:b", "dev:c")
	s.merge("a")
	s.end("b", store.Asked)
	s.expect("dev:urgent", "dev:c", "dev:inside-a")
}

func TestAdvance_WaitsForADependencyToBeMerged_AndThenFinishes(t *testing.T) {
	s := newScene(t, noPlanner, run.Run{}, task("a"), after("a", "b"))
	for _, id := range []string{"a", "b"} {
		s.expect("dev:" + id)
		s.submit(id)
		s.expect("critic:" + id)
		s.complete(id)
		s.expect()
		assert.False(t, s.step.finished)
		s.merge(id)
	}
	s.expect()
	assert.True(t, s.step.finished)
}

func TestAdvance_GivesTheLastMoneyToAReview(t *testing.T) {
	s := newScene(t, noPlanner+`, "max_parallel": 1`, run.Run{Budget: store.Dollars(2)}, task("a"), task("b"))
	s.expect("dev:a")
	s.submit("a")
	s.expect("critic:a")
	s.complete("a")
	s.expect()
	assert.True(t, s.step.stalled)
	s.merge("a")
	s.answer(s.expectEscalation("", run.BudgetSpent), run.Extend)
	s.expect("dev:b")
}

func TestAdvance_LeavesToPeopleWhatNoReviewerCanComplete(t *testing.T) {
	s := newScene(t, noPlanner, run.Run{}, task("a"))
	s.expect("dev:a")
	s.submit("a")
	for _, reviewer := range []string{"critic", "second"} {
		s.expect(reviewer + ":a")
		s.pass("a")
	}
	s.expectEscalation("a", run.NeedsReview)
}

func TestAdvance_AsksWhenAttemptsAreSpent(t *testing.T) {
	s := newScene(t, noPlanner, run.Run{}, task("a"), after("a", "b"))
	for _, effect := range []store.Effect{run.Retry, run.Skip} { // to retry gives all its attempts back
		for _, outcome := range []store.Outcome{store.Fruitless, store.Interrupted, store.SetupFailed, store.Fruitless} {
			s.expect("dev:a")
			s.end("a", outcome)
		}
		s.answer(s.expectEscalation("a", run.AttemptsSpent), effect)
	}
	s.expect()
	assert.True(t, s.step.finished, "what depends on it is skipped too")
}

func TestAdvance_KeepsReviewRoundsSpent(t *testing.T) {
	s := newScene(t, noPlanner+`, "max_review_rounds": 1`, run.Run{}, task("a"))
	for _, rounds := range []int{2, 1} {
		for range rounds {
			s.expect("dev:a")
			s.submit("a")
			s.expect("critic:a")
			s.reject("a")
		}
		s.answer(s.expectEscalation("a", run.RoundsSpent), run.Retry)
	}
}

func TestAdvance_TakesADeviationToThePlannerOnce(t *testing.T) {
	s := newScene(t, withPlanner+`, "max_attempts": 1`, run.Run{}, task("a", "x"), task("b", "x"))
	s.expect("dev:a")
	s.end("a", store.Fruitless)
	s.expect("lead:a") // no task starts beside a planner
	s.end("a", store.Accepted)
	s.expect("dev:b")
	assert.True(t, slices.ContainsFunc(s.step.decisions, func(d run.Decision) bool { return d.Task == "a" && d.Cause == run.AttemptsSpent }))

	_, err := s.Work.Cancel(t.Context(), work.Ref{ID: "a"}, "by hand")
	require.NoError(t, err)
	s.expect("dev:b")
	assert.False(t, s.step.anyOpen())
}

func TestAdvance_PlansAGoalFirst(t *testing.T) {
	s := newScene(t, withPlanner, run.Run{Goal: "Do it all"})
	for range 2 {
		s.expect("lead:")
		s.end("", store.Fruitless)
	}
	s.answer(s.expectEscalation("", run.NoPlan), run.Retry)
	s.expect("lead:")
	s.end("", store.Asked)
	s.answer(s.expectEscalation("", run.AgentAsked), run.Abort)
	s.expect()
	assert.Equal(t, run.Failed, s.step.run.Status)
}

func TestAdvance_FailsWhenADecisionExpires(t *testing.T) {
	s := newScene(t, noPlanner+`, "decision_ttl": "1m"`, run.Run{}, task("a"), task("b"))
	s.expect("dev:a", "dev:b")
	s.end("a", store.Asked)
	s.expect("dev:b")
	assert.Equal(t, run.Running, s.step.run.Status)
	s.now = s.now.Add(time.Minute)
	s.expect("dev:b")
	assert.Equal(t, run.Failed, s.step.run.Status)
}

func TestAdvance_AsksAboutATaskThatNothingWillMakeReady(t *testing.T) {
	s := newScene(t, withPlanner, run.Run{}, task("a"))
	s.edit("a", func(tx *store.Tx, task *work.Task) error { return work.Move(tx, task, work.Blocked, "olga", "no key") })
	assert.Equal(t, "Task a cannot go on: it is blocked: no key", s.expectEscalation("a", run.Stuck).Text)
}

func TestAdvance_WaitsForWhatEndsByItself(t *testing.T) {
	s := newScene(t, noPlanner, run.Run{}, task("theirs", "x"), task("ours", "x"))
	s.update(func(tx *store.Tx) error { _, err := s.Work.Assign(tx, "theirs", "ann", time.Hour); return err })
	s.expect()
	assert.Equal(t, []any{run.Running, "task theirs holds x"}, []any{s.step.run.Status, s.step.run.Note})

	s = newScene(t, noPlanner, run.Run{Pooled: true}, task("a"), task("b"))
	s.expect()
	assert.Equal(t, []any{run.Running, "no worker is free"}, []any{s.step.run.Status, s.step.run.Note})
	s.update(func(tx *store.Tx) error {
		return tx.SaveWorker(store.Worker{Name: "w", Agents: []string{"dev"}, Slots: 1, ExpiresAt: tx.Now().Add(time.Hour)})
	})
	s.expect("dev:a")
	assert.Empty(t, s.step.run.Note)
}
