package overview

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/host/work"
)

func TestGraph_LayersAndCriticalPath(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		nodes := make([]*Node, 1+random.IntN(12))
		longest := map[string]int{} // by brute force, in the order of creation
		var want int
		for i := range nodes {
			n := &Node{ID: fmt.Sprint(i), Status: []work.Status{work.Done, work.Ready, work.Backlog}[random.IntN(3)], dependencies: []string{"elsewhere"}}
			for earlier := range i {
				if random.IntN(3) == 0 {
					n.dependencies = append(n.dependencies, fmt.Sprint(earlier))
				}
			}
			for _, id := range n.dependencies {
				if n.Status != work.Done {
					longest[n.ID] = max(longest[n.ID], longest[id]+1)
				}
			}
			nodes[i], want = n, max(want, longest[n.ID])
		}
		random.Shuffle(len(nodes), func(i, j int) { nodes[i], nodes[j] = nodes[j], nodes[i] })
		limit := max(want, 1+random.IntN(12))

		g := newGraph(slices.Clone(nodes), limit)

		drawn := slices.Concat(g.Layers...)
		require.Len(t, drawn, min(len(nodes), limit), seed)
		assert.Equal(t, len(nodes)-len(drawn), g.Omitted, seed)
		require.Len(t, g.Critical, want, seed)
		for i, n := range g.Critical {
			assert.True(t, slices.Contains(drawn, n) && n.Status != work.Done && (i == 0 || slices.Contains(n.Needs, g.Critical[i-1])), seed)
		}
		for _, n := range drawn {
			for _, other := range drawn {
				assert.Equal(t, slices.Contains(n.dependencies, other.ID), slices.Contains(n.Needs, other) && other.Layer < n.Layer, seed)
			}
		}
	}
}
