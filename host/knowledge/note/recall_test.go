package note

import (
	"cmp"
	"encoding/json"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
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
	t.Parallel()
	repo, err := git.Open(t.Context(), gittest.New(t).Dir)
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
	notes, err := s.Search(t.Context(), Query{Text: text, Limit: maxRecalled})
	require.NoError(t, err, text)
	for _, n := range notes {
		ids = append(ids, n.ID)
	}
	return ids
}

func readRows(t *testing.T, name string) (rows [][]string) {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("testdata", name))
	require.NoError(t, err)
	for line := range strings.Lines(string(text)) {
		if line[0] != '#' {
			rows = append(rows, strings.Split(line+"|", "|"))
		}
	}
	return rows
}

func TestRecall_OnLabelledQueries(t *testing.T) {
	s, names := newService(t), map[int64]string{}
	for _, row := range readRows(t, "notes.txt") {
		n := store.Note{Text: row[2]}
		for path := range strings.FieldsSeq(row[1]) {
			n.Anchors = append(n.Anchors, store.Anchor{Path: path})
		}
		names[keep(t, s, n)] = strings.TrimSpace(row[0])
	}
	type tally struct{ relevant, returned, right, unanswerable, silent float64 }
	tallies := map[string]tally{}
	for _, row := range readRows(t, "queries.txt") {
		set, wanted, got := strings.TrimSpace(row[0]), strings.Fields(row[3]), searched(t, s, row[1])
		if strings.HasPrefix(set, "task") {
			got = recalled(t, s, work.Spec{ID: "t", Title: row[1], Files: strings.Fields(row[2])})
		}
		sum := tallies[set]
		sum.relevant, sum.returned = sum.relevant+float64(len(wanted)), sum.returned+float64(len(got))
		for _, id := range got {
			if slices.Contains(wanted, names[id]) {
				sum.right++
			}
		}
		if len(wanted) == 0 {
			if sum.unanswerable++; len(got) == 0 {
				sum.silent++
			}
		}
		tallies[set] = sum
	}
	require.Len(t, tallies, 4)
	for set, sum := range tallies {
		t.Logf("%s: %+v", set, sum)
		assert.GreaterOrEqual(t, sum.right/sum.relevant, 0.75, "recall of %s", set)
		assert.GreaterOrEqual(t, sum.right/sum.returned, 0.7, "precision of %s", set)
		assert.GreaterOrEqual(t, sum.silent/sum.unanswerable, 0.7, "silence of %s", set)
	}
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
