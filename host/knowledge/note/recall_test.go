package note

import (
	"cmp"
	"encoding/json"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/host/knowledge/impact"
	"github.com/sluice/sluice/host/sys/git"
	"github.com/sluice/sluice/host/work"
	"github.com/sluice/sluice/internal/gittest"
	"github.com/sluice/sluice/internal/pgtest"
	"github.com/sluice/sluice/store"
)

func newService(t *testing.T) *Service {
	t.Helper()
	return serviceIn(t, gittest.New(t))
}

func serviceIn(t *testing.T, worktree *gittest.Repo) *Service {
	t.Helper()
	t.Parallel()
	repo, err := git.Open(t.Context(), worktree.Dir)
	require.NoError(t, err)
	db, err := store.Create(t.Context(), pgtest.AddressOrFile(t))
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, db.Close()) })
	return &Service{DB: db, Repo: repo, Evidence: &impact.Service{DB: db, Repo: repo, Progress: func(string) {}}}
}

// keep stores a note without the scan for secrets, which loads Wasm.
func keep(t *testing.T, s *Service, n store.Note) int64 {
	t.Helper()
	n.Kind, n.Scope = cmp.Or(n.Kind, Discovery), cmp.Or(n.Scope, everywhere)
	require.NoError(t, s.DB.Update(t.Context(), func(tx *store.Tx) error { return tx.AddNote(&n, termsOfNote(n)) }))
	return n.ID
}

func recalled(t *testing.T, s *Service, spec work.Spec) (ids []int64) {
	t.Helper()
	briefing, err := s.Brief(t.Context(), work.Task{Spec: spec}, nil)
	require.NoError(t, err)
	for _, n := range briefing.Notes {
		ids = append(ids, n.ID)
	}
	return ids
}

func searched(t *testing.T, s *Service, text string) (ids []int64) {
	t.Helper()
	found, err := s.Search(t.Context(), Query{Text: text, Limit: maxRecalled})
	require.NoError(t, err, text)
	for _, n := range found.Notes {
		ids = append(ids, n.ID)
	}
	return ids
}

func TestBrief_FollowsTheGraphOneStep(t *testing.T) {
	s := newService(t)
	for name, content := range map[string]string{
		"go.mod": "module m\n",
		"a.go":   "package m\n\nfunc a() { used() }\n",
		"b.go":   "package m\n\nfunc used() { far() }\n\nfunc user() { a() }\n\nfunc far() {}\n",
	} {
		require.NoError(t, os.WriteFile(s.Repo.Path(name), []byte(content), 0o600))
	}
	at := func(symbol string) int64 {
		return keep(t, s, store.Note{Text: "Careful", Anchors: []store.Anchor{{Path: "b.go", Symbol: symbol}}})
	}
	used, user, _ := at("used"), at("user"), at("far")
	task := work.Spec{ID: "t", Title: "Tidy", Files: []string{"a.go"}}
	assert.Empty(t, recalled(t, s, task))
	_, err := s.Evidence.IndexGo(t.Context())
	require.NoError(t, err)
	assert.ElementsMatch(t, []int64{used, user}, recalled(t, s, task))
}

func TestBrief_KeepsToItsScopeAndSize(t *testing.T) {
	s, here := newService(t), []store.Anchor{{Path: "a.go"}}
	task := work.Spec{ID: "t", Board: "b", Files: []string{"a.go"}}
	for _, n := range []store.Note{{Scope: "board:other"}, {Scope: "task:other"}, {Kind: Distress}, {ValidUntil: 1}} {
		n.Anchors = here
		keep(t, s, n)
	}
	onBoard := keep(t, s, store.Note{Scope: "board:b", Anchors: here})
	forTask := keep(t, s, store.Note{Scope: "task:t"})
	assert.Equal(t, []int64{forTask, onBoard}, recalled(t, s, task))

	for range 20 {
		keep(t, s, store.Note{Text: strings.Repeat("long <é> ", 1500), Anchors: here})
	}
	briefing, err := s.Brief(t.Context(), work.Task{Spec: task}, nil)
	require.NoError(t, err)
	encoded, err := json.Marshal(briefing.Notes)
	require.NoError(t, err)
	assert.Greater(t, len(briefing.Notes), 1)
	assert.LessOrEqual(t, len(encoded), maxRecalledBytes+1)
}

func TestSearch_TakesAnyText(t *testing.T) {
	s := newService(t)
	id := keep(t, s, store.Note{Text: "parseHTTPRequest loses max_retries in the Café, 连接池"})
	for _, text := range []string{"parse_http_request", "HTTP request", "maxRetries", "CAFE", "连接", "池", `"retry"*`, "ｃａｆｅ"} {
		assert.Equal(t, []int64{id}, searched(t, s, text), text)
	}
	pieces := []string{`"`, "*", "(", ")", "NEAR", "OR", "NOT", ":", "^", "-", "{", "'", " ", "\x00", "\xff", "\u0301", "_", "words", "語"}
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		var text strings.Builder
		for range random.IntN(8) {
			text.WriteString(pieces[random.IntN(len(pieces))])
		}
		assert.Empty(t, searched(t, s, text.String()))
	}
}
