package main

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/sluice/sluice/internal/embedtest"
	"github.com/sluice/sluice/store"
)

// benchHybrid compares a search by words with one that also has a fake endpoint, less the time of that.
func benchHybrid(l *lab) {
	const dimensions = 768
	endpoint := embedtest.Start(embedtest.Options{Dimensions: dimensions})
	defer endpoint.Close()
	byWords, hybrid := l.notedRepository(), l.notedRepository()
	hybrid.write(".sluice/policy.jsonc", fmt.Appendf(nil, `{"notes": {"embeddings": {"url": "%s/v1", "model": "fake"}}}`, endpoint.URL))
	hybrid.cli("policy", "apply", "--yes")
	embedding := hybrid.cli("note", "embed")
	fmt.Printf("  embed 100,000 notes in %d dimensions: %.0f s of CPU, %d MB\n", dimensions, embedding.cpu.Seconds(), embedding.peakBytes/1e6)
	for _, query := range noteQueries {
		figures := measure(21, byWords.searching(query), subject{"the same, by words and meaning", func(round int) sample {
			endpoint.Take()
			found := hybrid.searching(query).run(round)
			if !bytes.Contains(found.stderr, []byte("by words and meaning")) {
				check(fmt.Errorf("the search was not hybrid: %s", found.stderr))
			}
			_, theirs := endpoint.Take()
			found.wall -= theirs
			return found
		}})
		compare(target{ratio: 4}, figures[0], figures[1])
	}
	db := hybrid.openStore()
	check(db.View(context.Background(), reportShortlists))
	check(db.Close())
}

// reportShortlists takes some notes as queries, and looks for their exact neighbours among those that signs pick.
func reportShortlists(tx *store.Tx) error {
	const queries, shortlisted = 50, 400
	ids := make([]int64, must(tx.LastNoteID()))
	for i := range ids {
		ids[i] = int64(i + 1)
	}
	all, first, ofTen := must(tx.Vectors(ids)), 0, 0
	for _, query := range all[:queries] {
		similarity := make([]float64, len(ids)+1)
		for _, other := range all {
			var product, square int
			for i, x := range other.Vector {
				product, square = product+int(int8(x))*int(int8(query.Vector[i])), square+int(int8(x))*int(int8(x))
			}
			similarity[other.Note] = float64(product) / math.Sqrt(float64(square))
		}
		slices.SortFunc(ids, func(a, b int64) int { return cmp.Compare(similarity[b], similarity[a]) })
		picked := must(tx.NearestBySigns(query.Vector, shortlisted))
		for rank, id := range ids[1:11] { // the first is the query itself
			if slices.Contains(picked, id) {
				if ofTen++; rank == 0 {
					first++
				}
			}
		}
	}
	fmt.Printf("  against exact search, signs keep %d of %d nearest notes, and %d of %d of the nearest ten\n", first, queries, ofTen, 10*queries)
	return nil
}
