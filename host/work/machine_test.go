package work_test

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/work"
	"github.com/sluice/sluice/internal/gittest"
	"github.com/sluice/sluice/store"
)

// covers lists by hand the files that each path selects, so that the machine
// does not ask the code under test what conflicts.
var covers = map[string][]string{
	"src": {"a.go", "b.go", "c.md"}, "src/*.go": {"a.go", "b.go"}, "src/a.go": {"a.go"}, "SRC/B.go": {"b.go"},
	"src/*.md": {"c.md"}, "docs": {"docs"},
}

// world is all that can be seen of a store at one instant.
type world struct {
	tasks  map[string]work.Task
	events map[string]int
	leases []work.Lease
}

type machine struct {
	*fixture
	world
	ids    []string
	tokens map[string]work.Token
	// succeeded counts, over all runs, how often each operation went through.
	succeeded map[string]int
}

func (m *machine) look(t *rapid.T) world {
	w := world{tasks: map[string]work.Task{}, events: map[string]int{}}
	require.NoError(t, m.db.View(t.Context(), func(tx *store.Tx) (err error) {
		for task, err := range tx.Tasks(store.Filter{}) {
			require.NoError(t, err)
			events, err := tx.Events(task.ID)
			require.NoError(t, err)
			w.tasks[task.ID] = task
			w.events[task.ID] = len(slices.DeleteFunc(events, func(e work.Event) bool { return e.Kind == "task.renewed" }))
		}
		w.leases, err = tx.Leases()
		return err
	}))
	return w
}

func (m *machine) anyID(t *rapid.T) string { return rapid.SampledFrom(m.ids).Draw(t, "id") }

// target mostly picks a task with the status, or few operations would succeed.
func (m *machine) target(t *rapid.T, status work.Status) work.Proof {
	ids := slices.DeleteFunc(slices.Clone(m.ids), func(id string) bool { return m.tasks[id].Status != status })
	if len(ids) == 0 || rapid.IntRange(0, 4).Draw(t, "stray") == 3 {
		ids = m.ids
	}
	id := rapid.SampledFrom(ids).Draw(t, "target")
	return work.Proof{Ref: work.Ref{ID: id}, Token: m.tokens[id]}
}

func somePaths(t *rapid.T) []string {
	return rapid.SliceOfN(rapid.SampledFrom(slices.Sorted(maps.Keys(covers))), 1, 2).Draw(t, "paths")
}

func (m *machine) newSpec(t *rapid.T, n int) work.Spec {
	return spec(fmt.Sprint("t", len(m.ids)+n), rapid.SliceOfN(rapid.SampledFrom(m.ids), 0, 1).Draw(t, "dependencies")...)
}

// asOwner checks that an operation succeeds only under a live claim, and that
// the token of one is never refused.
func (m *machine) asOwner(do func(*rapid.T, work.Proof) error) func(*rapid.T) error {
	return func(t *rapid.T) error {
		proof := m.target(t, work.InProgress)
		err := do(t, proof)
		refused := errors.Is(err, fault.BadToken) || errors.Is(err, fault.ExpiredToken)
		require.Equal(t, m.tasks[proof.ID].Status != work.InProgress, refused, "%v", err)
		return err
	}
}

func (m *machine) claimTask(t *rapid.T) error {
	id, paths := m.target(t, work.Ready).ID, somePaths(t)
	claim, err := m.tryClaim(id, paths...)
	free := !slices.ContainsFunc(m.leases, func(l work.Lease) bool {
		return slices.ContainsFunc(paths, func(path string) bool { return overlap(l.Path, path) })
	})
	require.Equal(t, free && m.tasks[id].Status == work.Ready, err == nil, "%v", err)
	if err == nil {
		m.tokens[id] = claim.Token
	}
	return err
}

func overlap(a, b string) bool {
	return slices.ContainsFunc(covers[a], func(file string) bool { return slices.Contains(covers[b], file) })
}

func (m *machine) operations() map[string]func(*rapid.T) error {
	ctx := m.t.Context()
	return map[string]func(*rapid.T) error{
		"create": func(t *rapid.T) error { return errOf(m.Create(ctx, m.newSpec(t, 0))) },
		"depend": func(t *rapid.T) error {
			on := rapid.SliceOfN(rapid.SampledFrom(m.ids), 0, 2).Draw(t, "on")
			return errOf(m.Edit(ctx, work.Ref{ID: m.anyID(t)}, func(s *work.Spec) { s.Dependencies = on }))
		},
		"decompose": func(t *rapid.T) error {
			return errOf(m.Decompose(ctx, m.target(t, work.Backlog), []work.Draft{{Spec: m.newSpec(t, 0)}, {Spec: m.newSpec(t, 1)}}))
		},
		"claim": m.claimTask, "claim again": m.claimTask, "claim once more": m.claimTask,
		"lease": m.asOwner(func(t *rapid.T, p work.Proof) error { return errOf(m.Lease(ctx, p, somePaths(t), 0)) }),
		"drop":  m.asOwner(func(t *rapid.T, p work.Proof) error { return errOf(m.Release(ctx, p, somePaths(t), nil)) }),
		"renew": m.asOwner(func(_ *rapid.T, p work.Proof) error { return errOf(m.Renew(ctx, p, time.Hour)) }),
		"block": m.asOwner(func(_ *rapid.T, p work.Proof) error { return errOf(m.Yield(ctx, p, work.Blocked, "")) }),
		"submit": m.asOwner(func(t *rapid.T, p work.Proof) error {
			return m.submit(p, rapid.SliceOfN(rapid.Just("src/a.go"), 0, 1).Draw(t, "files")...)
		}),

		"complete": func(t *rapid.T) error { return m.complete(m.target(t, work.InReview).ID) },
		"cancel":   func(t *rapid.T) error { return errOf(m.Cancel(ctx, work.Ref{ID: m.anyID(t)}, "")) },
		"retry":    func(t *rapid.T) error { return errOf(m.Retry(ctx, m.target(t, work.Cancelled).Ref)) },
		"recover":  func(t *rapid.T) error { return errOf(m.Recover(ctx, m.target(t, work.InProgress).Ref, "Lost")) },
	}
}

func (m *machine) actions() map[string]func(*rapid.T) {
	actions := map[string]func(*rapid.T){"": m.checkInvariants, "wait": m.wait}
	for name, operation := range m.operations() {
		m.succeeded[name] += 0
		actions[name] = func(t *rapid.T) {
			err := operation(t)
			after := m.look(t)
			if err != nil {
				require.ErrorAs(t, err, new(*fault.Error))
				require.Equal(t, m.world, after, "a refusal changes nothing")
				return
			}
			m.succeeded[name]++
			for id, old := range m.tasks {
				now := after.tasks[id]
				if now.Revision == old.Revision {
					now.ExpiresAt = old.ExpiresAt // renewal alone keeps the revision
					require.Equal(t, old, now)
				}
				require.GreaterOrEqual(t, now.Revision, old.Revision)
				require.True(t, old.Status != work.Done || now.Status == work.Done, "done is for good")
				require.True(t, old.Start == nil || slices.Equal(old.Start, now.Start), "the start is fixed")
			}
			m.world, m.ids = after, slices.Sorted(maps.Keys(after.tasks))
		}
	}
	return actions
}

// wait checks that time ends the claims that are due, and changes nothing else.
func (m *machine) wait(t *rapid.T) {
	m.now = m.now.Add(rapid.SampledFrom([]time.Duration{30 * time.Minute, time.Hour - time.Millisecond, time.Hour}).Draw(t, "wait"))
	after := m.look(t)
	for id, want := range m.tasks {
		if want.Status == work.InProgress && !want.ExpiresAt.Std().After(m.now) {
			want.Status, want.Owner, want.ExpiresAt = work.Ready, "", 0
			m.succeeded["expire"]++
		}
		require.Equal(t, want, after.tasks[id])
	}
	m.world = after
}

func (m *machine) checkInvariants(t *rapid.T) {
	for id, task := range m.tasks {
		require.EqualValues(t, task.Revision, m.events[id], "one event for each revision of %s", id)
		require.Equal(t, task.Status == work.InProgress, task.Owner != "")
		if task.Status != work.Blocked && task.Status != work.Cancelled {
			unmet := slices.ContainsFunc(task.Dependencies, func(id string) bool { return m.tasks[id].Status != work.Done })
			require.Equal(t, unmet, task.Status == work.Backlog, "%s is %s", id, task.Status)
		}
	}
	for _, a := range m.leases {
		require.Contains(t, []work.Status{work.InProgress, work.InReview}, m.tasks[a.Task].Status)
		for _, b := range m.leases {
			require.False(t, a.Task != b.Task && overlap(a.Path, b.Path), "%v conflicts with %v", a, b)
		}
	}
	// With no cycle, taking away the tasks that wait for nothing takes them all.
	left := maps.Clone(m.tasks)
	for range len(left) {
		maps.DeleteFunc(left, func(_ string, task work.Task) bool {
			return !slices.ContainsFunc(task.Dependencies, func(id string) bool { return left[id].ID != "" })
		})
	}
	require.Empty(t, left, "a cycle")
}

func TestInvariantsHoldUnderAnyOperations(t *testing.T) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "30", "rapid.steps": "70", "rapid.nofailfile": "true"} {
		if given := flag.Lookup(name); given.Value.String() == given.DefValue {
			require.NoError(t, given.Value.Set(value))
		}
	}
	repo, succeeded := gittest.New(t), map[string]int{"expire": 0}
	rapid.Check(t, func(run *rapid.T) {
		m := &machine{fixture: setupIn(t, repo), ids: []string{"t0", "t1", "t2", "t3"}, tokens: map[string]work.Token{}, succeeded: succeeded}
		m.create(spec("t0"), spec("t1"), spec("t2", "t0"), spec("t3", "t0", "t1"))
		m.world = m.look(run)
		run.Repeat(m.actions())
	})
	t.Log(succeeded)
	for name, times := range succeeded {
		assert.Positive(t, times, "no run got to %s", name)
	}
}
