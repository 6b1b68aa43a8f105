package note

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/host/knowledge/meaning"
	"github.com/sluice/sluice/host/work"
	"github.com/sluice/sluice/store"
)

var realEndpoint = flag.String("embeddings", "", "also measure hybrid search with this value of the policy's notes.embeddings")

func readRows(t *testing.T, name string) (rows [][]string) {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("testdata", name))
	require.NoError(t, err)
	for line := range strings.Lines(string(text)) {
		if line[0] != '#' {
			cells := strings.Split(line, "|")
			for i := range cells {
				cells[i] = strings.TrimSpace(cells[i])
			}
			rows = append(rows, cells)
		}
	}
	return rows
}

// tally counts notes, but for queries and silent.
type tally struct{ queries, silent, relevant, returned, right int }

// measure asks all the labelled queries, and tallies them by half, kind and class.
func measure(t *testing.T, s *Service, names map[int64]string, title string) map[string]tally {
	t.Helper()
	tallies, rows := map[string]tally{}, readRows(t, "queries.txt")
	require.Len(t, rows, 200)
	for _, row := range rows {
		var got []int64
		if row[1] == "task" {
			got = recalled(t, s, work.Spec{ID: "t", Title: row[3], Files: strings.Fields(row[4])})
		} else {
			got = searched(t, s, row[3])
		}
		set, wanted := strings.Join(row[:3], " "), strings.Fields(row[5])
		require.Subset(t, slices.Collect(maps.Values(names)), wanted)
		sum := tallies[set]
		sum.queries, sum.relevant, sum.returned = sum.queries+1, sum.relevant+len(wanted), sum.returned+len(got)
		if got == nil {
			sum.silent++
		}
		for _, id := range got {
			if slices.Contains(wanted, names[id]) {
				sum.right++
			}
		}
		tallies[set] = sum
	}
	for _, set := range slices.Sorted(maps.Keys(tallies)) {
		title += fmt.Sprintf("\n%-30s %+v", set, tallies[set])
	}
	t.Log(title)
	return tallies
}

func TestRecall_OnLabelledQueries(t *testing.T) {
	s, names := newService(t), map[int64]string{}
	require.NoError(t, s.DB.Update(t.Context(), func(tx *store.Tx) error {
		for _, row := range readRows(t, "notes.txt") {
			n := store.Note{Kind: Discovery, Scope: everywhere, Text: row[2]}
			for path := range strings.FieldsSeq(row[1]) {
				n.Anchors = append(n.Anchors, store.Anchor{Path: path})
			}
			require.NoError(t, tx.AddNote(&n, termsOfNote(n)))
			names[n.ID] = row[0]
		}
		return nil
	}))
	for set, sum := range measure(t, s, names, meaning.Words) {
		if strings.HasSuffix(set, "keywords") {
			assert.GreaterOrEqual(t, float64(sum.right), 0.75*float64(sum.relevant), "recall of %s", set)
			assert.GreaterOrEqual(t, float64(sum.right), 0.5*float64(sum.returned), "precision of %s", set)
		} else if sum.relevant == 0 {
			assert.GreaterOrEqual(t, float64(sum.silent), 0.4*float64(sum.queries), "silence of %s", set)
		}
	}
	if *realEndpoint != "" {
		apply(t, s, `{"notes": {"embeddings": `+*realEndpoint+`}}`)
		require.NoError(t, s.Embeddings().CatchUp(t.Context(), func(int64) {}))
		measure(t, s, names, meaning.Hybrid)
		state, err := s.Embeddings().State(t.Context())
		require.NoError(t, err)
		assert.Zero(t, state.FailingSince, state.Text)
	}
}
