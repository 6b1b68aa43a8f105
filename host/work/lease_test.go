package work_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/work"
	"github.com/sluice/sluice/internal/soak"
	"github.com/sluice/sluice/store"
)

// setupTree has tasks a and b, both claimed, in a tree with links of every kind.
func setupTree(t *testing.T) (f *fixture, a, b work.Proof) {
	t.Helper()
	f = setup(t)
	f.repo.Write("src/a.go", "")
	f.repo.Write("v1.2/notes.md", "")
	outside := t.TempDir()
	for link, target := range map[string]string{
		"to-src": "src", "to-a": "src/a.go", "chain": "to-src", "absolute": f.repo.Path("src"), "src/up": "..",
		"dangling": "src/new.go", "dangling-folder": "new/folder", "loop": "loop",
		"out": outside, "out-dangling": filepath.Join(outside, "none"), "out-relative": "../elsewhere",
	} {
		require.NoError(t, os.Symlink(target, f.repo.Path(link)))
	}
	f.create(spec("a"), spec("b"))
	return f, f.claim("a"), f.claim("b")
}

func TestLeaseConflicts(t *testing.T) {
	f, a, b := setupTree(t)
	linkedRoot := filepath.Join(t.TempDir(), "root")
	require.NoError(t, os.Symlink(f.repo.Dir, linkedRoot))

	waiters := 0
	conflict := func(held, wanted string) bool {
		require.NoError(t, errOf(f.Lease(t.Context(), a, []string{held}, 0)))
		waiter := work.Spec{ID: fmt.Sprint("w", waiters), Title: "Waits", Files: []string{wanted}}
		f.create(waiter)
		waiters++
		waits := len(f.report(waiter.ID).WaitingFor) > 0
		_, err := f.Lease(t.Context(), b, []string{wanted}, 0)
		if !strings.HasSuffix(wanted, "/") { // which a task's files do not keep
			assert.Equal(t, err != nil, waits, "the status, which reads only the leases near %s, misses %s", wanted, held)
		}
		require.NoError(t, errOf(f.Release(t.Context(), a, []string{held}, nil)))
		if err == nil {
			require.NoError(t, errOf(f.Release(t.Context(), b, []string{wanted}, nil)))
			return false
		}
		require.ErrorIs(t, err, fault.Leased)
		return true
	}
	for want, pairs := range map[bool][][2]string{
		true: {
			{"src", "src/a.go"}, {"src", "SRC/A.go"}, {"src", "src/**/*.go"}, {"src/", "src/x/y"}, {".", "src/a.go"},
			{"src/*.go", "src/a*"}, {"**/*.go", "src/new.go"}, {"src/*.{go,md}", "src/*.md"},
			{"src/a.go", "./src/a.go"}, {"src/a.go", "docs/../src//a.go"}, {"src/a.go", `src\a.go`},
			{"src/a.go", f.repo.Path("src/a.go")}, {"src/a.go", filepath.Join(linkedRoot, "src", "*.go")},
			{"src/a.go", "to-src"}, {"src/a.go", "to-a"}, {"src/a.go", "chain/*.go"}, {"src/a.go", "absolute/a.go"},
			{"src/a.go", "src/up/src/a.go"}, {"src/new.go", "dangling"}, {"new/folder/x.go", "dangling-folder/x.go"},
			{"loop", "loop"}, {"caf\u00e9.md", "CAFE\u0301.md"}, {"caf\u00e9", "cafe\u0301/*.md"},
			{"v1.2", "**/*.md"}, {"v2.0/", "**/*.md"}, {"new/x/..", "**/*.md"}, {"v2.0", "v2.0/notes.md"}, {"app/[id]/page.tsx", "app/[id]"},
		},
		false: {
			{"src/*.go", "src/*.md"}, {"src", "src2"}, {"src/a.go", "src/b.go"}, {"src/*.go", "src/x/a.go"},
			{"src/a.go", "**/*.md"}, {"new.go", "**/*.md"}, {"to-a", "src/b.go"}, {"cafe.md", "caf\u00e9.md"},
			{"dangling", "**/*.md"},
		},
	} {
		for _, pair := range pairs {
			assert.Equal(t, want, conflict(pair[0], pair[1]), "%s, then %s", pair[0], pair[1])
			assert.Equal(t, want, conflict(pair[1], pair[0]), "%s, then %s", pair[1], pair[0])
		}
	}
}

func TestPathOutsideTheRepositoryIsRefused(t *testing.T) {
	f, a, _ := setupTree(t)
	for _, path := range []string{
		"..", "../x", "src/../../x", `..\x`, "/etc/passwd", f.repo.Dir + "2/x", `C:\x`, `\\server\share`, "~/x",
		"out", "out/new/*.go", "out-dangling", "out-relative/x", "src/up/out",
	} {
		_, err := f.Lease(t.Context(), a, []string{"src", path}, 0)
		require.ErrorIs(t, err, fault.Invalid, path)
		require.ErrorContains(t, err, "outside the repository")
		require.ErrorIs(t, errOf(f.Guard(t.Context(), work.Editor{}, []string{path})), fault.Invalid, path)
	}
	assert.Empty(t, f.report("a").Leases)
}

func TestLeaseIsHeldOnceHoweverItIsSpelt(t *testing.T) {
	f, a, _ := setupTree(t)
	require.NoError(t, errOf(f.Lease(t.Context(), a, []string{"docs"}, 0)))
	require.NoError(t, errOf(f.Lease(t.Context(), a, []string{"DOCS"}, 0)))
	holding, err := f.Release(t.Context(), a, []string{"docs"}, nil)
	require.NoError(t, err)
	assert.Empty(t, holding.Leases)
}

func TestSharedFilesAreNeverLeased(t *testing.T) {
	f, a, b := setupTree(t)
	require.NoError(t, f.db.Update(t.Context(), func(tx *store.Tx) error {
		return tx.AddPolicy(&store.Policy{Source: []byte(`{"shared": [{"path": "**/go.sum"}]}`)})
	}))
	require.NoError(t, errOf(f.Lease(t.Context(), a, []string{"src"}, 0)))
	holding, err := f.Lease(t.Context(), b, []string{"src/go.sum"}, 0)
	require.NoError(t, err)
	assert.Empty(t, holding.Leases)
	require.NoError(t, errOf(f.Guard(t.Context(), work.Editor{}, []string{"src/go.sum"})))
	require.NoError(t, f.submit(b, "src/go.sum"))
	assert.Empty(t, f.report("b").Leases)
}

func TestGuard(t *testing.T) {
	f, a, b := setupTree(t)
	require.NoError(t, errOf(f.Lease(t.Context(), a, []string{"src/*.go"}, 0)))
	guard := func(editor work.Editor, path string) error {
		return errOf(f.Guard(t.Context(), editor, []string{path}))
	}

	for _, editor := range []work.Editor{{Owner: "ALICE"}, {Token: a.Token}} {
		require.NoError(t, guard(editor, "src/a.go"))
	}
	for _, editor := range []work.Editor{{}, {Owner: "bob"}, {Owner: "alice", Token: b.Token}} {
		require.ErrorIs(t, guard(editor, "to-a"), fault.Guarded)
		require.NoError(t, guard(editor, "src/Makefile"))
	}

	require.ErrorIs(t, f.submit(b, "src/a.go"), fault.Leased)
	require.NoError(t, f.submit(a, "src/a.go", "extra.md"))
	f.now = f.now.Add(1000 * time.Hour)
	for _, path := range []string{"src/b.go", "extra.md"} {
		require.ErrorContains(t, guard(work.Editor{Owner: "alice"}, path), "reserved by task a")
	}
	require.NoError(t, f.complete("a"))
	require.NoError(t, guard(work.Editor{}, "extra.md"))
}

func TestExpiredLeaseStaysDeadWhenTheClockIsSetBack(t *testing.T) {
	for name, take := range map[string]func(*fixture, work.Proof) error{
		"claim":  func(f *fixture, _ work.Proof) error { return errOf(f.tryClaim("c", "src/a.go")) },
		"lease":  func(f *fixture, b work.Proof) error { return errOf(f.Lease(t.Context(), b, []string{"src/a.go"}, 0)) },
		"submit": func(f *fixture, b work.Proof) error { return f.submit(b, "src/a.go") },
	} {
		f := setup(t)
		f.create(spec("a"), spec("b"), spec("c"))
		f.claim("a", "src")
		f.now = f.now.Add(time.Minute)
		b := f.claim("b")
		f.now = f.now.Add(59 * time.Minute)
		require.NoError(t, take(f, b))
		f.now = f.now.Add(-time.Second)
		assert.Empty(t, f.report("a").Leases, name)
	}
}

func TestRacingClaimsNeverOverlapAndMissNothing(t *testing.T) {
	names := []string{"a", "A", "b", "c", "d", "e", "caf\u00e9", "CAFE\u0301", "{a,b}", "[cd]", "x.go", "*.go"}
	for seed := range soak.Rounds(1, 30) {
		f, random := setup(t), rand.New(rand.NewPCG(uint64(seed), 1))
		drafts := make([]work.Draft, 40)
		for i := range drafts {
			drafts[i].Spec = spec(fmt.Sprint("t", i))
			for range 1 + random.IntN(2) {
				parts := []string{names[random.IntN(len(names))], names[random.IntN(len(names))], "**", "*.md"}
				drafts[i].Files = append(drafts[i].Files, strings.Join(parts[:[]int{1, 2, 2, 2, 2, 4}[random.IntN(6)]], "/"))
			}
		}
		require.NoError(t, errOf(f.Import(t.Context(), drafts, "")))
		for range 2 { // the second time, all that the first has leased has expired
			var claimers sync.WaitGroup
			for range 6 {
				claimers.Go(func() {
					var err error
					for err == nil {
						_, err = f.Claim(t.Context(), work.ClaimRequest{Owner: "alice", TTL: time.Hour, From: &work.Workplace{}})
					}
					assert.ErrorIs(t, err, fault.NothingReady)
				})
			}
			claimers.Wait()
			tasks := f.list()
			for _, task := range tasks {
				crossed := slices.ContainsFunc(tasks, func(other work.Task) bool {
					return other.ID != task.ID && other.Status == work.InProgress && work.Overlap(task.Files, other.Files, nil)
				})
				assert.Equal(t, task.Status == work.Ready, crossed, "seed %d: %s is %s, with %q", seed, task.ID, task.Status, task.Files)
			}
			f.now = f.now.Add(time.Hour)
		}
	}
}

func TestNextPassesOverManyTasksThatAreHeldUp(t *testing.T) {
	f := setup(t)
	var held []string
	var drafts []work.Draft
	for i := range 71 {
		held = append(held, fmt.Sprint("f", i))
		drafts = append(drafts, work.Draft{Spec: work.Spec{ID: held[i], Title: "T", Files: []string{held[i]}}})
	}
	f.create(spec("holder"))
	f.claim("holder", held[:70]...)
	require.NoError(t, errOf(f.Import(t.Context(), drafts, "")))
	assert.Equal(t, "f70", f.claim("").ID)
}

func TestExpiredLeaseDoesNotReturnWithItsTask(t *testing.T) {
	f := setup(t)
	f.create(spec("a"), spec("b"))
	f.claim("a", "src")
	f.claim("b", "docs")
	f.now = f.now.Add(time.Hour)
	f.claim("a", "elsewhere")
	require.NoError(t, f.db.Update(t.Context(), func(tx *store.Tx) error { // as an override does
		task, err := tx.Task("b")
		require.NoError(t, err)
		return work.EnterReview(tx, &task, store.Submission{Task: "b"}, nil)
	}))
	require.NoError(t, errOf(f.Guard(t.Context(), work.Editor{}, []string{"src/a.go", "docs/a.md"})))
}
