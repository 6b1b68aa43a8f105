package job

import (
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/host/factory"
	"github.com/sluice/sluice/host/factory/run"
	"github.com/sluice/sluice/host/review"
	"github.com/sluice/sluice/host/review/land"
	"github.com/sluice/sluice/host/work"
	"github.com/sluice/sluice/internal/gittest"
	"github.com/sluice/sluice/internal/pgtest"
	"github.com/sluice/sluice/sdk/abi"
	"github.com/sluice/sluice/store"
)

const tidy = `{"work": [{"key": "k", "run": {"goal": "Tidy up"}}]}`

func TestPass_DrainsOneRunAtATime(t *testing.T) {
	s := newShop(t, `"a": {PUPPET, "schedule": "@hourly", "budget_usd": 2, "daily_cap": 1}, "b": {PUPPET, "schedule": "30 * * * *"}`)
	s.answer("a", `{"work": [{"run": {"tasks": [{"task_id": "x", "title": "X"}, {"task_id": "y", "title": "Y", "dependencies": ["x"]}]}}]}`)
	s.answer("b", tidy)
	s.create("mine")
	mine, err := s.Factory.Start(t.Context(), factory.Request{Board: work.DefaultBoard, Detach: true})
	require.NoError(t, err)
	driver, err := s.DB.Lock(t.Context(), run.LockName(mine.ID))
	require.NoError(t, err)
	s.one(30 * time.Minute)
	s.one(30 * time.Minute)
	s.stands("a", Waiting, "yields to delivery")
	assert.Empty(t, s.after(30*time.Minute), "neither overlaps its own work")
	assert.Equal(t, []bool{false, true}, []bool{s.show("a").Stalled, s.show("b").Stalled})

	driver.Release()
	s.after(busyRest)
	s.stands("b", Working, "at work")
	s.stands("a", Waiting, "one at a time")
	assert.True(t, s.request("b").Joined)
	s.answer("b", `{}`)
	failed := s.rest("b", run.Failed, "it broke")
	assert.Equal(t, []abi.JobOutcome{{Key: "k", Failed: true, Run: failed.ID, Text: "run " + failed.ID + " ended as failed: it broke"}}, s.one(0).Ended)

	r := s.rest("a", run.Failed, "")
	assert.Equal(t, store.Dollars(2), r.Budget)
	second := fromStore(s, func(tx *store.Tx) (store.Task, error) { return tx.Task(r.Board + "/y") })
	assert.Equal(t, []string{r.Board + "/x"}, second.Dependencies)
	assert.Empty(t, fromStore(s, func(tx *store.Tx) ([]store.Taking, error) { return tx.Takings(store.LaneDelivery, 0) }), "intake has its own cap")
	s.after(time.Hour)
	s.stands("a", Waiting, "daily cap of 1 run")

	s.now.Add(day.Milliseconds())
	s.update(func(tx *store.Tx) error {
		a := run.Attempt{Run: r.ID, Role: "implement"}
		require.NoError(t, tx.AddAttempt(&a))
		a.State, a.Cost, a.EndedAt = store.AttemptEnded, store.Dollars(50), tx.Now()
		return tx.SaveAttempt(a)
	})
	s.after(0)
	s.stands("a", Waiting, "daily budget of $50.00")
	s.after(day)
	s.stands("a", Working, "at work")
}

func TestPass_GivesItsRunToWorkers(t *testing.T) {
	if os.Getenv(pgtest.Variable) == "" {
		t.Skip("workers need PostgreSQL")
	}
	s := newShop(t, `"a": {PUPPET}`)
	s.clone.Git("remote", "add", "origin", gittest.New(t).Dir)
	s.keys = `"remote": "origin",`
	s.enforce(`"a": {PUPPET}`)
	s.update(func(tx *store.Tx) error {
		return tx.SaveWorker(store.Worker{Name: "w", Agents: []string{"dev"}, Slots: 1, ExpiresAt: tx.Now().Add(day)})
	})
	s.answer("a", tidy)
	s.request("a")
	s.one(0)
	s.stands("a", Working, "at work")
	assert.True(t, s.run(s.show("a").Run).Pooled)
}

func TestPass_FollowsARunToItsMerge(t *testing.T) {
	s := newShop(t, `"a": {PUPPET, "schedule": "@daily", "on": ["run.*", "task.*", "board.*", "decision.*", "gates.*"]}`)
	ctx := t.Context()
	s.answer("a", tidy)
	s.request("a")
	s.one(0)
	r := s.run(s.show("a").Run)
	status := func() run.Status { return s.run(r.ID).Status }

	_, err := Pause(ctx, s.Factory, "a", "")
	require.NoError(t, err)
	s.after(time.Minute)
	assert.Equal(t, run.Stopped, status())
	_, err = Resume(ctx, s.DB, s.Factory.Caller, "a")
	require.NoError(t, err)
	s.after(0)
	assert.Equal(t, run.Running, status())

	var d run.Decision
	s.update(func(tx *store.Tx) (err error) {
		d, err = run.Ask(tx, r, s.Rules.Policy.Factory, run.Question{Cause: run.NoPlan, Reason: "there is no plan"})
		return err
	})
	s.rest("a", run.Escalated, "")
	s.after(time.Minute)
	s.stands("a", Asking, "decision 1")
	_, err = s.Factory.Runs.Decide(ctx, run.Answer{Decision: d.ID, Choice: string(run.Retry)})
	require.NoError(t, err)
	s.after(0)
	assert.Equal(t, run.Running, status())

	s.succeed("a", "w")
	assert.Empty(t, s.after(day), "its work is not merged")
	s.stands("a", Proposed, "sluice work land "+r.ID)

	s.answer("a", `{}`)
	s.enforce(`"a": {PUPPET, "schedule": "@daily", "on": ["run.*", "task.*", "board.*", "decision.*", "gates.*"], "auto_merge": true}`)
	next := s.one(time.Minute)
	require.Len(t, next.Ended, 1)
	assert.True(t, next.Ended[0].Merged, next.Ended[0].Text)
	assert.Empty(t, next.Events, "all were of its own run")
	assert.Empty(t, s.after(time.Minute))
}

// succeed ends a job's run with one task, which writes the file of its name.
func (s *shop) succeed(job, id string) run.Run {
	s.t.Helper()
	r, ctx := s.run(s.show(job).Run), s.t.Context()
	s.clone.Do(work.Spec{ID: id, Board: r.Board}, id, "ours\n")
	_, err := s.Queue.Approve(ctx, work.Ref{ID: id}, review.Opinion{Reviewer: "dev", Verdict: string(abi.ReviewPass)})
	require.NoError(s.t, err)
	approval := fromStore(s, func(tx *store.Tx) (*review.Approval, error) { return review.LoadApproval(tx, id) })
	_, _, err = s.Queue.Merge(ctx, land.Branch{Name: r.Branch, Ref: "refs/heads/" + r.Branch, Refs: s.Queue.Repo, Home: true}, approval)
	require.NoError(s.t, err)
	return s.rest(job, run.Succeeded, "")
}

func TestPass_CorrectsWorkOnceAndLetsItBeTurnedDown(t *testing.T) {
	s := newShop(t, `"a": {PUPPET, "daily_cap": 1}`)
	s.answer("a", tidy)
	s.request("a")
	s.one(0)
	r := s.succeed("a", "w")
	s.clone.Write("w", "theirs\n")
	s.clone.Commit("Get in its way")
	s.after(time.Minute)
	s.stands("a", Working, "at work")
	assert.Equal(t, s.clone.Git("rev-parse", "main"), s.run(r.ID).Upstream)

	s.now.Add(1)
	s.rest("a", run.Succeeded, "")
	s.after(time.Minute)
	s.stands("a", Proposed, "a correction for a conflict with main has changed nothing")
	s.clone.Git("branch", "-D", r.Branch)
	s.after(time.Minute)
	s.stands("a", Idle, "its branch was deleted")
}

func TestPass_GivesUpARunThatCannotGoOn(t *testing.T) {
	s := newShop(t, `"a": {PUPPET, "schedule": "@daily"}`)
	s.answer("a", tidy)
	s.one(day)
	stopped := s.rest("a", run.Stopped, run.StoppedBy+"alice")
	assert.Empty(t, s.after(time.Hour))
	s.stands("a", Asking, "can be resumed")
	assert.Contains(t, s.one(day).Ended[0].Text, "its job is due again")
	assert.Equal(t, run.Failed, s.run(stopped.ID).Status)

	for range maxResumes + 1 {
		s.stands("a", Working, "at work")
		s.rest("a", run.Stopped, "the disk is full")
		s.after(0)
	}
	s.stands("a", Idle, "the disk is full")

	ticket := s.request("a")
	s.one(0)
	r := s.rest("a", run.Escalated, "")
	s.update(func(tx *store.Tx) error {
		a := run.Attempt{Run: r.ID, Role: "implement"}
		require.NoError(t, tx.AddAttempt(&a))
		a.State, a.Outcome, a.Note = store.AttemptEnded, store.Fruitless, run.Unchanged
		return tx.SaveAttempt(a)
	})
	assert.Equal(t, []abi.JobOutcome{{Key: "k", Run: r.ID, Text: nothingToChange}}, s.one(day).Ended)
	assert.Equal(t, work.Cancelled, s.clone.Status(r.Board))
	result, final := ticket.Result(s.show("a"))
	assert.True(t, final && result.Done, "the next call is not the ticket's")
}
