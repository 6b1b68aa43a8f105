package work_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/work"
)

// chain makes a plan whose steps run in order, from lines such as "1.1 Title".
// The number "-" is none, and a leading "x" marks a step as done.
func chain(lines ...string) work.Plan {
	plan := work.Plan{Source: "plan.md", DefaultBoard: "plan"}
	for i, line := range lines {
		var step work.Step
		if rest, done := strings.CutPrefix(line, "x"); done {
			line, step.Status = rest, work.Done
		}
		step.Number, step.Title, _ = strings.Cut(line, " ")
		if step.ID = step.Number; step.Number == "-" {
			step.ID, step.Number = fmt.Sprint("t", i+1), ""
		}
		if i > 0 {
			step.Dependencies = []string{plan.Steps[i-1].ID}
		}
		plan.Steps = append(plan.Steps, step)
	}
	return plan
}

func (f *fixture) sync(plan work.Plan, replan bool) work.Synced {
	f.t.Helper()
	synced, err := f.Sync(f.t.Context(), plan, replan)
	require.NoError(f.t, err)
	return synced
}

func (f *fixture) finish(id string) {
	f.t.Helper()
	require.NoError(f.t, f.submit(f.claim(id)))
	require.NoError(f.t, f.complete(id))
}

// outline spells each task as "id:status<dependencies".
func outline(tasks []work.Task) string {
	var parts []string
	for _, task := range tasks {
		parts = append(parts, fmt.Sprintf("%s:%s<%s", task.ID, task.Status, strings.Join(task.Dependencies, ",")))
	}
	return strings.Join(parts, " ")
}

func TestSyncRecognizesSteps(t *testing.T) {
	numbered := []string{"1 Add the users table", "2 Write the login route", "3 Document it"}
	for name, tt := range map[string]struct {
		versions [][]string
		want     string
	}{
		"inserted and renumbered": {[][]string{numbered, {"1 Plan", "2 Add the users table", "3 Write the login route", "4 Document it"}}, "1-2 1 2 3"},
		"removed and renumbered":  {[][]string{numbered, {"1 Write the login route", "2 Document it", "3 Ship"}}, "2 3 3-2"},
		"reversed":                {[][]string{numbered, {"1 document  it", "2 Write the login route", "3 Add the users table"}}, "3 2 1"},
		"rewritten":               {[][]string{numbered, {"1 Add the users table", "2 Something else", "3 Document it"}}, "1 2 3"},
		"reworded and renumbered": {[][]string{numbered, {"1 Plan", "2 Add the accounts table", "3 Write the login route"}}, "1-2 1 2"},
		"a number is used again":  {[][]string{numbered, numbered[:2], {numbered[0], numbered[1], "3 Ship"}}, "1 2 3-2"},
		"removed and put back":    {[][]string{numbered, numbered[:2], {"1 Document it"}}, "3"},
		"no numbers":              {[][]string{{"- One", "- Two", "- Three"}, {"- Zero", "- One", "- Deux", "- Three"}}, "t1-2 t1 t2 t3"},
		"the same words":          {[][]string{{"1 A", "2 Test", "3 B", "4 Test"}, {"1 B", "2 Test"}}, "3 4"},
		"no spaces":               {[][]string{{"1 設定を更新する"}, {"1 計画", "2 設定を更新します"}}, "1-2 1"},
	} {
		f := setup(t)
		var last work.Synced
		for _, version := range tt.versions {
			last = f.sync(chain(version...), false)
		}
		var ids []string
		for i, task := range last.Tasks {
			ids = append(ids, task.ID)
			assert.Contains(t, tt.versions[len(tt.versions)-1][i], task.Title, name)
		}
		assert.Equal(t, tt.want, strings.Join(ids, " "), name)
	}
}

func TestSyncWaitsThroughDoneAndHeldTasks(t *testing.T) {
	f := setup(t)
	assert.Equal(t, "1:ready< 2:done<1 3:backlog<2,1", outline(f.sync(chain("1 A", "x2 B", "3 C"), false).Tasks))

	edited := chain("0 New", "1 A", "x2 B", "3 C")
	held := f.sync(edited, false)
	assert.Equal(t, "0:ready< 1:ready< 2:done<1 3:backlog<2,1,0", outline(held.Tasks))
	assert.Equal(t, []string{"1"}, held.Held)
	assert.Equal(t, "0:ready< 1:backlog<0 2:done<1 3:backlog<2,1", outline(f.sync(edited, true).Tasks))

	shorter := chain("1 A", "x2 B", "3 C")
	assert.Equal(t, []string{"0"}, f.sync(shorter, false).Removed)
	f.sync(shorter, true)
	assert.Equal(t, "1:ready< 2:done<1 3:backlog<2,1 0:cancelled<", outline(f.list()))

	assert.Contains(t, f.sync(edited, false).Warnings[0], "waits for 0, which is cancelled")
	assert.Equal(t, "0:ready< 1:backlog<0 2:done<1 3:backlog<2,1", outline(f.sync(edited, true).Tasks))
}

func TestSyncKeepsWhatWasDoneOnTheBoard(t *testing.T) {
	f := setup(t)
	plan := chain("1 A", "2 B", "3 C")
	f.sync(plan, false)
	f.claim("1")
	_, err := f.Decompose(t.Context(), work.Proof{Ref: work.Ref{ID: "2"}}, []work.Draft{{Spec: spec("part")}})
	require.NoError(t, err)
	_, err = f.Edit(t.Context(), work.Ref{ID: "3"}, func(s *work.Spec) { s.Title, s.Verify = "Mine", "make" })
	require.NoError(t, err)
	before := f.list()
	plan.Steps[0].Status, plan.Steps[0].Files = work.Done, []string{"."}

	synced, err := f.agent.Sync(t.Context(), plan, true)
	require.NoError(t, err)
	assert.Equal(t, before, f.list())
	assert.Len(t, synced.Warnings, 2)
	assert.Equal(t, []string{"."}, f.sync(plan, false).Tasks[0].Files)
}

func TestSyncIsAllOrNothing(t *testing.T) {
	f := setup(t)
	f.sync(chain("1 A"), false)
	before := f.list()
	cyclic, stray, long := chain("1 Z", "2 B"), chain("1 Z"), chain("1 Z", strings.Repeat("2", 200)+" B")
	cyclic.Steps[0].Dependencies, stray.Steps[0].Dependencies = []string{"2"}, []string{"9"}
	require.ErrorIs(t, errOf(f.Sync(t.Context(), cyclic, false)), fault.Cycle)
	require.ErrorIs(t, errOf(f.Sync(t.Context(), stray, false)), fault.Invalid)
	require.ErrorIs(t, errOf(f.Sync(t.Context(), work.Plan{Steps: make([]work.Step, 2001)}, false)), fault.TooLarge)
	f.create(spec(long.Steps[1].ID))
	require.ErrorIs(t, errOf(f.Sync(t.Context(), long, false)), fault.Invalid)
	assert.Equal(t, before, f.list()[:1])
}

func TestSyncAdoptsAnExportedBoard(t *testing.T) {
	from, to := setup(t), setup(t)
	plan := chain("1 A", "2 B")
	var drafts []work.Draft
	for _, task := range from.sync(plan, false).Tasks {
		drafts = append(drafts, work.DraftOf(task))
	}
	require.NoError(t, errOf(to.Import(t.Context(), drafts, "")))
	synced := to.sync(plan, false)
	assert.Empty(t, slices.Concat(synced.Added, synced.Updated))
}

func TestFollow(t *testing.T) {
	f := setup(t)
	require.ErrorIs(t, errOf(f.Follow(t.Context(), chain("1 A"))), fault.NotFound)
	f.sync(chain("1 A", "2 B"), false)
	f.finish("1")
	tasks, err := f.Follow(t.Context(), chain("1 New", "2 Rewritten", "3 A"))
	require.NoError(t, err)
	assert.Equal(t, ":< :< 1:done<", outline(tasks))
}

func TestSyncUnderRandomEdits(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	f := setup(t)
	titles, ids := []string{"first"}, map[string]string{}
	for round := range 120 {
		// A removal and an insertion at once can be a rewrite, so they take turns.
		switch at := random.IntN(len(titles)); {
		case random.IntN(3) == 0:
			random.Shuffle(len(titles), func(i, j int) { titles[i], titles[j] = titles[j], titles[i] })
		case len(titles) > 6:
			titles = slices.Delete(titles, at, at+1)
		default:
			titles = slices.Insert(titles, at, fmt.Sprint("task", round))
		}
		var lines []string
		for i, title := range titles {
			lines = append(lines, fmt.Sprintf("%d %s", i+1, title))
		}
		before, replan := f.list(), round%10 == 9
		synced := f.sync(chain(lines...), replan)
		for _, task := range synced.Tasks {
			if _, known := ids[task.Title]; !known {
				ids[task.Title] = task.ID
			}
			require.Equal(t, ids[task.Title], task.ID)
		}
		after := f.list()
		require.Len(t, after, len(ids))
		for i := 0; i < len(before) && !replan; i++ {
			require.Equal(t, before[i].Status, after[i].Status)
		}
		f.sync(chain(lines...), replan)
		require.Equal(t, after, f.list(), "the same plan again changes nothing")

		var drafts []work.Draft
		for _, task := range after {
			drafts = append(drafts, work.DraftOf(task))
		}
		_, err := f.Import(t.Context(), drafts, "")
		require.ErrorIs(t, err, fault.Exists, "and not a cycle")
		if i := slices.IndexFunc(after, func(task work.Task) bool { return task.Status == work.Ready }); i >= 0 && round%4 == 0 {
			f.finish(after[i].ID)
		}
	}
}
