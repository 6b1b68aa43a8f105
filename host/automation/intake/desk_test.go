package intake

import (
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/host/automation/forge"
	"github.com/sluice/sluice/host/automation/pull"
	"github.com/sluice/sluice/host/factory"
	"github.com/sluice/sluice/host/factory/run"
	"github.com/sluice/sluice/host/review/land"
	"github.com/sluice/sluice/internal/drivertest"
	"github.com/sluice/sluice/internal/forgetest"
	"github.com/sluice/sluice/internal/reviewtest"
	"github.com/sluice/sluice/store"
)

const ready, vague = "agent-ready", "needs-brief"

func TestMain(m *testing.M) { drivertest.Main(m) }

// desk is a fake of GitHub, and a clone whose policy takes its issues.
type desk struct {
	*forgetest.Fake
	*Service
	t     *testing.T
	clone *reviewtest.Project
	// later is how far the store's clock is ahead.
	later time.Duration
}

func newDesk(t *testing.T, keys string) *desk {
	t.Helper()
	t.Parallel()
	d := &desk{Fake: forgetest.GitHub(t), t: t}
	d.Advance(48 * time.Hour) // so that no issue has changed in the very second of a pass
	d.open(keys)
	d.clone.Git("push", "--quiet", d.Remote(forgetest.Carol), "main")
	return d
}

// open makes a clone with a new store.
func (d *desk) open(keys string) {
	d.t.Helper()
	d.clone = reviewtest.New(d.t, d.policy(keys, "true"))
	if d.clone.Review.DB.Shared() {
		d.t.Skip("runs on a shared store are the workers'")
	}
	d.clone.Review.DB.Clock = func() time.Time { return time.Now().Add(d.later) }
	d.restart()
}

func (d *desk) policy(keys, program string) string {
	return fmt.Sprintf(`{"forge": {"use": "github", "url": %q, "repo": %q}, "sandbox": "off", "gates": [{"use": "approvals"}],
		"agents": {"dev": {"use": "command", "with": {"argv": [%q]}}}, "factory": {"pools": {"implement": ["dev"], "review": ["dev"]}},
		"intake": {"labels": [%q], "refine_labels": [%q], %s}}`, d.Site().URL, d.Site().Repo, program, ready, vague, keys)
}

// restart makes the service as a new process would.
func (d *desk) restart() {
	d.t.Helper()
	r, ctx := d.clone.Review, d.t.Context()
	rules, err := r.Policies.Active(ctx)
	require.NoError(d.t, err)
	client, err := forge.Open(ctx, forge.Options{
		Forge: rules.Policy.Forge, Loader: r.Loader, Repo: r.Repo, MaxWait: time.Millisecond, Getenv: func(string) string { return d.Token(forgetest.Bot) },
	})
	require.NoError(d.t, err)
	self, err := os.Executable()
	require.NoError(d.t, err)
	runs := &run.Service{DB: r.DB, Caller: r.Caller, Work: r.Work, Review: r}
	queue, pulls := land.Queue{Service: r}, &pull.Service{Repo: r.Repo, Loader: r.Loader, Forge: client, DB: r.DB}
	d.Service = &Service{
		DB: r.DB, Rules: rules, Source: client, Pulls: pulls, Queue: queue, Runs: runs, Log: r.Log,
		Factory: &factory.Factory{
			DB: r.DB, Repo: r.Repo, Caller: r.Caller, Policies: r.Policies, Loader: r.Loader, Work: r.Work, Review: r, Runs: runs, Log: r.Log,
			StateDir: d.t.TempDir(), Program: self, Tell: func(_, _ string) {},
		},
	}
}

// pass makes one, and returns the stage of each issue that the forge has.
func (d *desk) pass() string {
	d.t.Helper()
	require.NoError(d.t, d.Pass(d.t.Context()))
	return d.stages()
}

func (d *desk) stages() string {
	var stages []string
	for _, issue := range d.Issues() {
		stages = append(stages, string(d.stored(issue.Number).Stage))
	}
	return strings.Join(stages, " ")
}

// requests returns those of one pass, once intake has seen its own comments.
func (d *desk) requests() []string {
	d.t.Helper()
	for range 2 {
		d.Tap().Take()
		require.NoError(d.t, d.Pass(d.t.Context()))
	}
	return d.Tap().Take()
}

// shut has the forge turn every request away, until the result is called.
func (d *desk) shut() (open func()) {
	d.Tap().Meddle(func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		w.Header().Set("Retry-After", "3600")
		w.WriteHeader(http.StatusTooManyRequests)
	})
	return func() { d.Tap().Meddle(nil); d.restart() }
}

func (d *desk) update(write func(*store.Tx) error) {
	d.t.Helper()
	require.NoError(d.t, d.DB.Update(d.t.Context(), write))
}

func fromStore[T any](d *desk, read func(*store.Tx) (T, error)) T {
	d.t.Helper()
	value, err := store.Read(d.t.Context(), d.DB, read)
	require.NoError(d.t, err)
	return value
}

func (d *desk) stored(number int) store.Issue {
	return fromStore(d, func(tx *store.Tx) (store.Issue, error) { return tx.Issue(d.source(), number) })
}

func (d *desk) runOf(number int) run.Run {
	id := d.stored(number).Run
	return fromStore(d, func(tx *store.Tx) (run.Run, error) { return tx.Run(id) })
}

func (d *desk) taskOf(number int) store.Task {
	id := d.stored(number).Board
	return fromStore(d, func(tx *store.Tx) (store.Task, error) { return tx.Task(id) })
}

// rest gives an issue's run another status.
func (d *desk) rest(number int, status run.Status, note string) {
	r := d.runOf(number)
	d.update(func(tx *store.Tx) error { return run.SetStatus(tx, &r, status, "driver", note) })
}

// escalate leaves an issue's run with one open decision.
func (d *desk) escalate(number int) (decision run.Decision) {
	r := d.runOf(number)
	d.update(func(tx *store.Tx) (err error) {
		decision, err = run.Ask(tx, r, d.Rules.Policy.Factory, run.Question{Cause: run.NoPlan, Reason: "there is no plan"})
		return err
	})
	d.rest(number, run.Escalated, "")
	return decision
}

func (d *desk) answer(decision int64, effect store.Effect) {
	d.t.Helper()
	_, err := d.Runs.Decide(d.t.Context(), run.Answer{Decision: decision, Choice: string(effect)})
	require.NoError(d.t, err)
}

// spend charges an issue's run for a turn that has ended.
func (d *desk) spend(number int, usd float64) {
	id := d.stored(number).Run
	d.update(func(tx *store.Tx) error {
		a := run.Attempt{Run: id, Role: "implement"}
		if err := tx.AddAttempt(&a); err != nil {
			return err
		}
		a.State, a.Cost, a.CostliestCall, a.EndedAt = store.AttemptEnded, store.Dollars(usd), 1, tx.Now()
		return tx.SaveAttempt(a)
	})
}

func (d *desk) relabel(number int, who string) {
	d.Label(number, who, ready, false)
	d.Label(number, who, ready, true)
}

// summaryOf fails unless the issue has just one summary, and returns that.
func (d *desk) summaryOf(number int) string {
	d.t.Helper()
	var bodies []string
	for _, comment := range d.Comments(number) {
		bodies = append(bodies, comment.Body)
	}
	bodies = slices.DeleteFunc(bodies, func(body string) bool { return !strings.Contains(body, summaryKey) })
	require.Len(d.t, bodies, 1)
	return bodies[0]
}
