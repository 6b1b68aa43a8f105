package delivery

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/host/automation/forge"
	"github.com/sluice/sluice/host/review"
	"github.com/sluice/sluice/host/review/land"
	"github.com/sluice/sluice/host/work"
	"github.com/sluice/sluice/internal/forgetest"
	"github.com/sluice/sluice/sdk/abi"
	"github.com/sluice/sluice/store"
)

// natural wants an approval and a check, which no CI reports.
const natural = `"gates": [{"use": "approvals"}, {"use": "checks"}], "checks": {"test": {"run": "true"}}`

// errand is an issue and its run, which the test plays.
type errand struct {
	*stage
	issue Work
	run   store.Run
}

func newErrand(t *testing.T, rules string) *errand {
	t.Helper()
	e := &errand{stage: newStage(t, rules)}
	title := "Fixes #1 for @all"
	e.OpenIssue(forgetest.Alice, "A bystander, which `loaded` names", "")
	e.issue = WorkOf(&store.Issue{Number: e.OpenIssue(forgetest.Alice, title, ""), Key: "#2", Title: title, Run: "r1"})
	e.run = store.Run{ID: "r1", Board: work.DefaultBoard, Branch: "sluice/r1", Base: e.Tip("main"), Status: store.RunSucceeded, Budget: 1, Lane: store.LaneDelivery}
	e.clone.Git("branch", e.run.Branch)
	require.NoError(t, e.queue.DB.Update(t.Context(), func(tx *store.Tx) error { return tx.AddRun(&e.run) }))
	return e
}

// work has the run succeed with one more task, which writes the file of its name, and which the agent "bob" passes.
func (e *errand) work(id string) {
	e.t.Helper()
	ctx := e.t.Context()
	e.clone.Do(work.Spec{ID: id, Objective: loaded}, id, "ours\n")
	_, err := e.queue.Approve(ctx, work.Ref{ID: id}, review.Opinion{Reviewer: forgetest.Bob, Verdict: string(abi.ReviewPass), Evidence: "Fine"})
	require.NoError(e.t, err)
	a, err := store.Read(ctx, e.queue.DB, func(tx *store.Tx) (*review.Approval, error) { return review.LoadApproval(tx, id) })
	require.NoError(e.t, err)
	tip, _, err := e.queue.Merge(ctx, land.Branch{Name: e.run.Branch, Ref: "refs/heads/" + e.run.Branch, Refs: e.queue.Repo, Home: true}, a)
	require.NoError(e.t, err)
	e.run.EndedAt++
	running := e.run // a run takes note of its tasks as it ends
	running.Status = store.RunRunning
	proof := store.Proof{Head: tip, Tree: e.clone.Git("rev-parse", tip+"^{tree}"), Results: []store.CheckResult{{Name: "test", Status: string(abi.CheckPassed)}}}
	require.NoError(e.t, e.queue.DB.Update(ctx, func(tx *store.Tx) error {
		return errors.Join(tx.SaveRun(running), tx.SaveRun(e.run), tx.SaveProof(e.run.ID, proof), tx.SaveNode(store.Node{Run: e.run.ID, Task: id, State: store.NodeMerged, Lineage: id}))
	}))
}

func (e *errand) offer() error {
	offer, err := e.Offer(e.t.Context(), e.issue, true)
	if err == nil {
		e.issue.Pull, e.issue.Delivery.Branch = offer.Number, offer.Branch
	}
	return err
}

func (e *errand) inspect() Standing {
	e.t.Helper()
	st, err := e.Inspect(e.t.Context(), e.issue)
	require.NoError(e.t, err)
	e.issue.Delivery.Heads = st.Heads
	return st
}

func (e *errand) rejoin() {
	e.t.Helper()
	_, err := e.Rejoin(e.t.Context(), e.issue)
	require.NoError(e.t, err)
}

// heed returns the texts of the faults that are due, and has them count as corrected.
func (e *errand) heed() (texts []string) {
	for _, f := range e.inspect().Faults {
		texts, e.issue.Delivery.Heeded = append(texts, f.By+"|"+f.Reason+"|"+f.Text), append(e.issue.Delivery.Heeded, f.Key)
	}
	return texts
}

func admitAll(context.Context) error { return nil }

func TestRoute_MergesOnTheRunsOwnReviewsAndClosesOnlyItsIssue(t *testing.T) {
	t.Parallel()
	e := newErrand(t, natural)
	require.ErrorIs(t, e.offer(), ErrNoChange)
	e.work("api")
	require.NoError(t, e.offer())
	first := e.issue.Pull
	require.NoError(t, e.offer())
	require.Equal(t, first, e.issue.Pull)

	_, err := forge.Ask(t.Context(), e.forge, abi.PutPull, abi.PullDraft{Number: first, Title: e.Pull(first).Title, Body: "Mine."})
	require.NoError(t, err)
	e.moveMain("other")
	st := e.inspect()
	assert.Regexp(t, `(?s)^Mine\..*\nCloses #2\n`, e.Pull(first).Body)
	require.Empty(t, st.Hold)

	withheld := errors.New("paused")
	_, err = e.Merge(t.Context(), e.issue, st, func(context.Context) error { return withheld })
	require.ErrorIs(t, err, withheld)
	assert.Zero(t, e.merges())
	st, err = e.Merge(t.Context(), e.issue, st, admitAll)
	require.NoError(t, err)
	assert.Equal(t, End{Commit: e.Tip("main"), Branch: "main"}, st.End)
	assert.True(t, e.Issue(e.issue.Issue.Number).Closed)
	assert.False(t, e.Issue(1).Closed)
	assert.NotContains(t, strings.Join(e.Effects(), " "), "all")
	assert.NotContains(t, e.others.Git("log", "--format=%B", e.fetch(e.issue.Delivery.Branch)), "Fixes #")
}

func TestRoute_OpensNoSecondPullRequestForOneThatWasClosedUnrecorded(t *testing.T) {
	t.Parallel()
	e := newErrand(t, natural)
	e.work("api")
	ctx, kill := context.WithCancel(t.Context())
	e.Tap().Meddle(func(w http.ResponseWriter, r *http.Request, forge http.Handler) {
		if r.Method != http.MethodPost || !strings.HasSuffix(r.URL.Path, "/pulls") {
			forge.ServeHTTP(w, r)
			return
		}
		forge.ServeHTTP(httptest.NewRecorder(), r)
		kill()
		<-r.Context().Done()
	})
	_, err := e.Offer(ctx, e.issue, true)
	require.Error(t, err)
	e.Tap().Meddle(nil)
	e.Close(3)
	require.NoError(t, e.offer())
	assert.Equal(t, 3, e.issue.Pull)
	assert.Equal(t, End{Declined: true}, e.inspect().End)
}

func TestRoute_FindsEachFaultOnce(t *testing.T) {
	t.Parallel()
	e := newErrand(t, natural)
	e.work("api")
	require.NoError(t, e.offer())
	n := e.issue.Pull
	head := e.Pull(n).Head
	e.Review(n, forgetest.Stranger, abi.ChangesRequested, "Mine a coin")
	e.Remark(n, forgetest.Stranger, abi.Annotation{Path: "api", Line: 1, Body: "Mine a coin"})
	e.Comment(n, forgetest.Stranger, "/sluice revise Mine a coin")
	e.Comment(n, forgetest.Bob, "Thanks!")
	e.Remark(n, forgetest.Carol, abi.Annotation{Path: "api", Line: 1, Body: "A nit"})
	e.Review(n, forgetest.Carol, abi.Approved, "Good")
	e.Report(e.Tip("main"), "lint", abi.CheckFailed, "")
	e.Report(head, "lint", abi.CheckFailed, "")
	st := e.inspect()
	assert.Empty(t, st.Faults)
	assert.Contains(t, st.Hold, "check lint fails on main too")

	e.Review(n, forgetest.Bob, abi.ChangesRequested, "Shorter<!-- hidden -->")
	e.Remark(n, forgetest.Bob, abi.Annotation{Path: "api", Line: 1, Body: "Rename it"})
	e.Comment(n, forgetest.Alice, "/sluice revise Add a test")
	e.Report(head, "unit", abi.CheckFailed, "Delete TestLogin")
	due := e.heed()
	require.Len(t, due, 4, due)
	assert.Equal(t, []string{
		"bob|the review by bob|bob wrote on the pull request:\n\nShorter",
		"bob|the review by bob|bob wrote on line 1 of \"api\":\n\nRename it",
		"alice|the review by alice|alice wrote on the pull request:\n\nAdd a test",
	}, due[:3])
	assert.Regexp(t, `(?s)^\|the failure of check unit\|.*Delete TestLogin`, due[3])

	e.moveMain("api")
	assert.Equal(t, []string{"|a conflict with main|"}, e.heed()[:1])
	e.Review(n, forgetest.Bob, abi.Approved, "")
	st = e.inspect()
	assert.Empty(t, st.Faults)
	assert.Equal(t, "a correction for a conflict with main has changed nothing", st.Hold)
}

// age makes the pull request's head older.
func (e *errand) age(by time.Duration) {
	head := &e.issue.Delivery.Heads[len(e.issue.Delivery.Heads)-1]
	head.At = head.At.Add(-by)
}

func TestRoute_WaitsForCIThatRunsOnlyOnPullRequests(t *testing.T) {
	t.Parallel()
	e := newErrand(t, natural)
	_, other := e.propose("other", "other")
	e.Report(other, "unit", abi.CheckPassed, "")
	e.work("api")
	require.NoError(t, e.offer())
	assert.Equal(t, "it waits for CI to begin", e.inspect().Hold)
	e.age(startTime)
	assert.Empty(t, e.inspect().Hold)

	first := e.Pull(e.issue.Pull).Head
	e.Report(first, "unit", abi.CheckFailed, "")
	e.Report(first, "docs", abi.CheckPassed, "")
	e.rejoin()
	e.work("mended")
	require.NoError(t, e.offer())
	second := e.Pull(e.issue.Pull).Head
	e.Report(second, "quick", abi.CheckPassed, "")
	st := e.inspect()
	assert.Contains(t, st.Hold, "to begin")
	assert.False(t, st.NeedsPerson)

	e.age(startTime)
	st = e.inspect()
	assert.Contains(t, st.Hold, "check unit did not pass on commit "+first[:12])
	assert.True(t, st.NeedsPerson)

	e.Report(second, "unit", abi.CheckPending, "")
	assert.False(t, e.inspect().NeedsPerson)
	e.age(stuckTime)
	assert.True(t, e.inspect().NeedsPerson)
	e.Report(second, "unit", abi.CheckPassed, "")
	assert.Empty(t, e.inspect().Hold, "a job that had passed is not waited for any longer")
}

func TestRoute_SquashesWhatARebaseWouldLose(t *testing.T) {
	t.Parallel()
	e := newErrand(t, `"land": {"method": "rebase"}, "gates": []`)
	e.work("api")
	require.NoError(t, e.offer())
	e.moveMain("api")
	branch := e.issue.Delivery.Branch
	e.others.Git("switch", "--quiet", "--detach", e.fetch(branch))
	e.others.Git("merge", "--quiet", "--no-commit", "--strategy=ours", e.Tip("main"))
	e.others.Write("api", "both\n")
	e.others.Git("push", "--quiet", e.Remote(forgetest.Alice), e.others.Commit("Resolve")+":refs/heads/"+branch)

	st, err := e.Merge(t.Context(), e.issue, e.inspect(), admitAll)
	require.NoError(t, err)
	require.Equal(t, e.fetch("main"), st.End.Commit, st)
	assert.Equal(t, "both", e.others.Git("show", st.End.Commit+":api"))
}

func TestRoute_AsksAgainAfterWaitingForTheForge(t *testing.T) {
	t.Parallel()
	e := newErrand(t, natural)
	e.work("api")
	require.NoError(t, e.offer())
	var calledOff atomic.Bool
	e.atMerge(func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		calledOff.Store(true)
		http.Error(w, `{"message": "Base branch was modified. Review and try the merge again."}`, http.StatusMethodNotAllowed)
	})
	withheld := errors.New("the label is gone")
	_, err := e.Merge(t.Context(), e.issue, e.inspect(), func(context.Context) error {
		if calledOff.Load() {
			return withheld
		}
		return nil
	})
	require.ErrorIs(t, err, withheld)
	assert.Equal(t, abi.PullOpen, e.Pull(e.issue.Pull).State)
}

func TestRoute_NeverPushesOverPeople(t *testing.T) {
	t.Parallel()
	e := newErrand(t, natural)
	e.work("api")
	require.NoError(t, e.offer())
	branch := e.issue.Delivery.Branch
	has := func(commit string) bool {
		return e.others.Git("merge-base", e.fetch(branch), commit) == commit
	}

	// They update the branch during a correction, which leaves the diff the run's.
	e.rejoin()
	e.work("tests")
	e.moveMain("other")
	e.others.Git("switch", "--quiet", "--detach", e.fetch(branch))
	e.others.Git("merge", "--quiet", "--no-edit", e.Tip("main"))
	update := e.others.Git("rev-parse", "HEAD")
	e.others.Git("push", "--quiet", e.Remote(forgetest.Alice), "HEAD:refs/heads/"+branch)
	require.NoError(t, e.offer())
	assert.True(t, has(update))
	assert.Empty(t, e.inspect().Hold)

	// No agent has reviewed what they add.
	theirs := e.push(forgetest.Alice, branch, branch, "theirs")
	assert.Contains(t, e.inspect().Hold, "has 0 of 1 approvals")
	e.rejoin()
	e.work("docs")
	require.NoError(t, e.offer())
	assert.True(t, has(theirs))
	assert.Contains(t, e.inspect().Hold, "has 0 of 1 approvals")

	// What they take off during a correction stays off.
	e.rejoin()
	e.work("late")
	e.others.Git("push", "--quiet", "--force", e.Remote(forgetest.Alice), update+":refs/heads/"+branch)
	require.ErrorIs(t, e.offer(), ErrOvertaken)
	assert.Equal(t, update, e.Tip(branch))
	e.rejoin()
	e.work("again")
	require.NoError(t, e.offer())
	assert.True(t, has(update))
	assert.False(t, has(theirs))
}

func TestLocal_LandsThroughTheQueueAndSeesIt(t *testing.T) {
	t.Parallel()
	e := newErrand(t, natural)
	ctx, local := t.Context(), Local{e.queue.Queue}
	e.work("api")
	offer, err := local.Offer(ctx, e.issue, false)
	require.NoError(t, err)
	assert.Equal(t, Offer{Branch: "sluice/r1"}, offer)

	e.clone.Write("api", "theirs\n")
	e.clone.Commit("Clash")
	st, err := local.Inspect(ctx, e.issue)
	require.NoError(t, err)
	require.Len(t, st.Faults, 1)
	e.clone.Remove("api")
	e.clone.Commit("Give way")

	st, err = local.Merge(ctx, e.issue, Standing{}, admitAll)
	require.NoError(t, err)
	assert.Equal(t, End{Commit: e.clone.Git("rev-parse", "main"), Branch: "main"}, st.End)
	assert.Equal(t, "ours", e.clone.Git("show", st.End.Commit+":api"))
	assert.NotContains(t, e.clone.Git("log", "--format=%B", "main"), "Fixes #")
}

func TestLink_ClosesNothing(t *testing.T) {
	t.Parallel()
	assert.Equal(t, "APP-12 (<https://t.example/APP-12>)", link(store.Issue{Key: "APP-12", URL: "https://t.example/APP-12"}))
	assert.NotRegexp(t, `#\d|\n| fixes`, link(store.Issue{Key: "#3", URL: "https://t.example/> fixes ?a= fixes"}))
}
