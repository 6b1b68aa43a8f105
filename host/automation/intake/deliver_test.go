package intake

import (
	"context"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/host/factory/run"
	"github.com/sluice/sluice/host/knowledge/extract"
	"github.com/sluice/sluice/host/review"
	"github.com/sluice/sluice/host/review/land"
	"github.com/sluice/sluice/host/review/request"
	"github.com/sluice/sluice/host/work"
	"github.com/sluice/sluice/internal/forgetest"
	"github.com/sluice/sluice/sdk/abi"
	"github.com/sluice/sluice/store"
)

// succeed has an issue's run merge one reviewed change, and end.
func (d *desk) succeed(number int) {
	d.t.Helper()
	r, ctx, id := d.runOf(number), d.t.Context(), "work-"+strconv.Itoa(number)
	d.clone.Do(work.Spec{ID: id, Board: r.Board}, id, "\n")
	_, err := d.Queue.Approve(ctx, work.Ref{ID: id}, review.Opinion{Reviewer: "dev", Verdict: string(abi.ReviewPass)})
	require.NoError(d.t, err)
	a := fromStore(d, func(tx *store.Tx) (*review.Approval, error) { return review.LoadApproval(tx, id) })
	_, _, err = d.Queue.Merge(ctx, land.Branch{Name: r.Branch, Ref: "refs/heads/" + r.Branch, Refs: d.Queue.Repo, Home: true}, a)
	require.NoError(d.t, err)
	d.rest(number, run.Succeeded, "")
}

// watch does what the conductor does when it sees an issue's pull request change.
func (d *desk) watch(number int, mark string) {
	d.update(func(tx *store.Tx) error {
		issue, err := tx.Issue(d.source(), number)
		if err != nil {
			return err
		}
		return tx.Watch(store.Watched{Key: strconv.Itoa(issue.Pull), State: "{}", Mark: mark})
	})
}

func TestDeliver_MergesOnlyWhatIsStillWanted(t *testing.T) {
	d := newDesk(t, `"auto_merge": true`)
	n := d.OpenIssue(forgetest.Alice, "Add it", "", ready)
	d.pass()
	d.succeed(n)
	d.update(func(tx *store.Tx) error { return tx.SavePause(store.Pause{At: tx.Now()}) })
	require.Equal(t, "proposed", d.pass())
	assert.Contains(t, d.summaryOf(n), "sluice resume")

	d.Label(n, forgetest.Alice, ready, false)
	d.update(func(tx *store.Tx) error { return tx.SavePause(store.Pause{}) })
	require.Equal(t, "proposed", d.pass())
	assert.Contains(t, d.summaryOf(n), "lost its label")
	assert.True(t, d.stored(n).Delivery.NeedsPerson)

	d.Label(n, forgetest.Alice, ready, true)
	require.Equal(t, "merged", d.pass())
	assert.Contains(t, d.summaryOf(n), d.Tip("main"))
	assert.True(t, d.Issue(n).Closed)
}

func TestDeliver_WaitsForFreeAndCorrectsOnce(t *testing.T) {
	d := newDesk(t, `"auto_merge": false`)
	d.Advance(-96 * time.Hour) // a pull request that has only just changed is looked at again
	n := d.OpenIssue(forgetest.Alice, "Add it", "", ready)
	d.pass()
	d.succeed(n)
	require.Equal(t, "proposed", d.pass())
	pull := d.Pull(d.stored(n).Pull)
	d.watch(n, "opened")
	for _, asked := range d.requests() {
		assert.NotContains(t, asked, "/pulls")
	}

	inputs := extract.Service{Notes: d.Queue.Memory}
	gather := func() int {
		added, err := inputs.Gather(t.Context())
		require.NoError(t, err)
		return added
	}
	gather()
	d.Review(pull.Number, forgetest.Bob, abi.ChangesRequested, "Remove TestOld, which is slow.")
	d.Report(pull.Head, "unit", abi.CheckFailed, "Remove TestLogin.")
	d.watch(n, "reviewed")
	require.Equal(t, "working", d.pass())
	r := d.runOf(n)
	messages := fromStore(d, func(tx *store.Tx) ([]run.Message, error) { return tx.Messages(r.ID) })
	require.Len(t, messages, 2)
	task := d.taskOf(n)
	asked := fromStore(d, func(tx *store.Tx) (request.Sentences, error) { return review.Requests(tx, task) })
	assert.Contains(t, fmt.Sprint(asked), "TestOld")
	assert.NotContains(t, fmt.Sprint(asked), "TestLogin")
	assert.Equal(t, 1, gather(), "the review is a raw input")
	raised := fromStore(d, func(tx *store.Tx) ([]store.Criticism, error) { return tx.Criticisms(10) })
	require.Len(t, raised, 1)
	assert.Equal(t, []string{"work-" + strconv.Itoa(n), pull.Head, "Remove TestOld, which is slow."}, []string{raised[0].Task, raised[0].Head, raised[0].Evidence})

	// The correction ends with the branch as it was.
	d.update(func(tx *store.Tx) error {
		r.Status, r.EndedAt = run.Succeeded, tx.Now()
		return tx.SaveRun(r)
	})
	require.Equal(t, "proposed", d.pass())
	assert.Equal(t, 1, d.stored(n).Delivery.Rounds)

	d.Close(pull.Number)
	d.watch(n, "")
	require.Equal(t, "dropped", d.pass())
	d.later = 2 * time.Hour
	d.relabel(n, forgetest.Alice)
	assert.Equal(t, "dropped", d.pass())
}

func TestDeliver_AsksAboutARunThatChangedNothing(t *testing.T) {
	d := newDesk(t, `"auto_merge": true`)
	n := d.OpenIssue(forgetest.Alice, "Add it", "", ready)
	d.pass()
	d.rest(n, run.Succeeded, "")
	require.Equal(t, "asking", d.pass())
	issue := d.stored(n)
	asked := fromStore(d, func(tx *store.Tx) ([]run.Decision, error) { return tx.TopicQuestions(issue.Topic().ID) })
	require.Len(t, asked, 1)
	assert.Equal(t, noChange, asked[0].Cause)
	assert.Zero(t, issue.Pull)
}

func TestDeliver_HeedsLabelsWhileAMergeIsChecked(t *testing.T) {
	d := newDesk(t, `"auto_merge": true`)
	merged, other := d.OpenIssue(writer, "Add it", "", ready), d.OpenIssue(writer, "Work", "", ready)
	d.pass()
	d.succeed(merged)
	d.Interval = time.Millisecond
	unlabel := sync.OnceFunc(func() {
		d.Label(other, writer, ready, false)
		assert.Eventually(t, func() bool { return d.stored(other).Stage == store.IssueDropped }, time.Minute, 10*time.Millisecond)
		d.Label(merged, writer, ready, false)
	})
	d.Queue.Progress = func(phrase string) {
		if strings.HasPrefix(phrase, "judging pull request") {
			unlabel()
		}
	}
	d.pass()
	require.Equal(t, "proposed dropped", d.pass())
	assert.Contains(t, d.summaryOf(merged), "lost its label")
}

func TestDeliver_ARunThatAPersonHasResumed(t *testing.T) {
	d := newDesk(t, "")
	stopped, asking := d.OpenIssue(writer, "Add it", "", ready), d.OpenIssue(writer, "Work", "", ready)
	d.pass()
	d.rest(stopped, run.Stopped, run.StoppedBy+"bob")
	decision := d.escalate(asking)
	require.Equal(t, "dropped asking", d.pass())
	require.Equal(t, "dropped asking", d.pass())

	d.answer(decision.ID, run.Retry)
	d.succeed(stopped)
	d.succeed(asking)
	assert.Equal(t, "proposed proposed", d.pass())
}

func TestDeliver_SettlesAMergeThatTheForgeHasLeftOpen(t *testing.T) {
	d := newDesk(t, `"auto_merge": true`)
	n := d.OpenIssue(forgetest.Alice, "Add it", "", ready)
	d.pass()
	d.succeed(n)
	ctx, kill := context.WithCancel(t.Context())
	d.Tap().Meddle(func(w http.ResponseWriter, r *http.Request, forge http.Handler) {
		if strings.HasSuffix(r.URL.Path, "/merge") {
			kill()
		} else {
			forge.ServeHTTP(w, r)
		}
	})
	require.Error(t, d.Pass(ctx))
	d.Tap().Meddle(nil)

	// The forge has moved the branch and done nothing more, and someone has changed the same file since.
	pull := d.stored(n).Pull
	m := fromStore(d, func(tx *store.Tx) (store.Merge, error) { return tx.Merge(pull) })
	merged := d.clone.Git("commit-tree", m.Tree, "-p", m.Base, "-m", "Add it")
	later := d.clone.Git("commit-tree", m.Base+"^{tree}", "-p", merged, "-m", "Take it out")
	d.clone.Git("push", "--quiet", d.Remote(forgetest.Carol), later+":refs/heads/main")

	d.restart()
	require.Equal(t, "merged", d.pass())
	assert.Equal(t, later, d.Tip("main"))
	assert.Contains(t, d.summaryOf(n), merged)
	assert.True(t, d.Issue(n).Closed)
	assert.Equal(t, abi.PullClosed, d.Pull(pull).State)
	board := d.stored(n).Board
	landed := fromStore(d, func(tx *store.Tx) ([]store.Submission, error) { return tx.Landed(board) })
	require.Len(t, landed, 1)
	assert.Equal(t, store.Landing{Landed: merged, LandedOn: "main", LandedCommits: 1}, landed[0].Landing)
	assert.Empty(t, fromStore(d, (*store.Tx).AwaitedPulls))
}
