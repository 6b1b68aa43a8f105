package work_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/work"
	"github.com/sluice/sluice/store"
)

func TestOpenDependenciesKeepATaskFromBeingClaimed(t *testing.T) {
	f := setup(t)
	f.create(spec("a"), spec("b"), spec("c", "a", "b"))
	require.NoError(t, f.submit(f.claim("a")))
	require.EqualError(t, errOf(f.tryClaim("c")), "task c waits for a (in_review), b (ready)")
	require.NoError(t, f.complete("a"))
	require.NoError(t, errOf(f.Cancel(t.Context(), work.Ref{ID: "b"}, "")))
	require.ErrorIs(t, errOf(f.tryClaim("c")), fault.NotReady)
	assert.Equal(t, "sluice work retry b", f.report("c").Next)

	require.NoError(t, errOf(f.Retry(t.Context(), work.Ref{ID: "b"})))
	require.NoError(t, f.submit(f.claim("b")))
	require.NoError(t, f.complete("b"))
	f.claim("c")
}

func TestExpiredTokenIsRefused(t *testing.T) {
	f := setup(t)
	f.create(spec("a"))
	proof := f.claim("a", "src")
	start := f.report("a").Start
	requireRefused := func(code fault.Code) {
		for _, err := range []error{
			errOf(f.Renew(t.Context(), proof, time.Hour)),
			errOf(f.Lease(t.Context(), proof, []string{"docs"}, 0)),
			errOf(f.Release(t.Context(), proof, nil, nil)),
			errOf(f.Release(t.Context(), proof, []string{"src"}, nil)),
			f.KeepAlive(t.Context(), proof, time.Minute),
			f.submit(proof),
		} {
			require.ErrorIs(t, err, code)
		}
	}

	f.now = f.now.Add(time.Hour - time.Millisecond)
	require.ErrorIs(t, errOf(f.tryClaim("a")), fault.Claimed)
	f.now = f.now.Add(time.Millisecond)
	requireRefused(fault.ExpiredToken)

	assert.Equal(t, "a", f.claim("").ID, "it is in the queue again")
	requireRefused(fault.BadToken)
	report := f.report("a")
	assert.Equal(t, 2, report.Attempt)
	assert.Equal(t, start, report.Start)
	assert.Empty(t, report.Leases)
}

func TestNextTakesTheBestTaskWhoseFilesAreFree(t *testing.T) {
	f := setup(t)
	f.create(
		work.Spec{ID: "old", Title: "T"}, work.Spec{ID: "young", Title: "T"},
		work.Spec{ID: "top", Title: "T", Priority: 9, Files: []string{"src"}},
		work.Spec{ID: "rival", Title: "T", Priority: 8, Files: []string{"src/a.go"}},
		work.Spec{ID: "waiting", Title: "T", Priority: 99, Dependencies: []string{"old"}},
	)
	for _, want := range []string{"top", "old", "young"} {
		assert.Equal(t, want, f.claim("").ID)
	}
	_, err := f.tryClaim("")
	require.ErrorIs(t, err, fault.NothingReady)
	assert.ErrorContains(t, err, "rival is ready, but src/a.go is leased to alice")
}

func TestStaleRevisionIsTyped(t *testing.T) {
	f := setup(t)
	f.create(spec("a"))
	proof := f.claim("a")
	proof.Revision = 1
	for _, err := range []error{
		errOf(f.Claim(t.Context(), work.ClaimRequest{Ref: proof.Ref, Owner: "bob", TTL: time.Hour})),
		errOf(f.Edit(t.Context(), proof.Ref, func(s *work.Spec) { s.Priority++ })),
		errOf(f.Cancel(t.Context(), proof.Ref, "")),
		errOf(f.Yield(t.Context(), proof, work.Blocked, "")),
		errOf(f.Decompose(t.Context(), proof, []work.Draft{{Spec: spec("part")}})),
	} {
		assert.Equal(t, &store.StaleRevisionError{Task: "a", Expected: 1, Actual: 2}, err)
	}
}

func TestNames(t *testing.T) {
	task := work.Task{Authors: []string{"bob", "Zo\u00eb Strau\u00df"}}
	for _, name := range []string{"BOB", "\uff42ob", "bob\ufe0f", "b\u034fob", "bob\u3164", "zoe\u0308 \u00a0STRAUSS"} {
		assert.True(t, work.IsAuthor(task, name), "%+q", name)
	}
	for _, name := range []string{"bob2", "b ob", "Zoe Strauss", ""} {
		assert.False(t, work.IsAuthor(task, name), "%+q", name)
	}
	for _, name := range []string{"", " ", "bob\u200b", "a\nb", "\x1b[2J", "\xff"} {
		require.ErrorIs(t, errOf(work.CleanName("owner", name)), fault.Invalid, "%+q", name)
	}
	f := setup(t)
	for _, id := range []string{"", ".", "..", "a b", "-a", "a;b", "a'b", "a\n"} {
		require.ErrorIs(t, errOf(f.Create(t.Context(), spec(id))), fault.Invalid, "%+q", id)
	}
	f.create(spec("JIRA-1.2/x"), spec("任务"))
}
