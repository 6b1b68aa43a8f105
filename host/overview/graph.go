package overview

import (
	"cmp"
	"context"
	"slices"

	"github.com/sluice/sluice/host/work"
	"github.com/sluice/sluice/store"
)

// Graph is tasks in layers. Each depends only on tasks of earlier layers.
type Graph struct {
	Layers [][]*Node
	// Critical is the longest chain of unfinished tasks, first to last.
	Critical []*Node
	// Omitted counts the tasks that there was no room for.
	Omitted int
}

// Node is a task of a [Graph].
type Node struct {
	ID, Title string
	Status    work.Status
	Layer     int
	// Needs are those of its dependencies that are in the graph.
	Needs []*Node
	// Critical is true on the critical path, where Previous is the task before.
	Critical bool
	Previous *Node

	dependencies []string
	// chain is the length of the longest chain of unfinished tasks that ends here.
	chain int
}

// Graph returns the tasks of a board, or of all for "", but the cancelled. If there are
// more than limit, it keeps the critical path, then other unfinished ones, oldest first.
func (s *Service) Graph(ctx context.Context, board string, limit int) (Graph, error) {
	var nodes []*Node
	err := s.Work.Each(ctx, store.Filter{Board: board}, func(t work.Task) error {
		if t.Status != work.Cancelled {
			nodes = append(nodes, &Node{ID: t.ID, Title: t.Title, Status: t.Status, dependencies: t.Dependencies})
		}
		return nil
	})
	return newGraph(nodes, limit), err
}

func newGraph(nodes []*Node, limit int) (g Graph) {
	g.Critical = criticalPath(link(nodes))
	if g.Omitted = max(len(nodes)-limit, 0); g.Omitted > 0 {
		slices.SortStableFunc(nodes, func(a, b *Node) int { return cmp.Compare(a.rank(), b.rank()) })
		nodes = nodes[:limit]
	}
	for _, n := range link(nodes) {
		for _, need := range n.Needs {
			n.Layer = max(n.Layer, need.Layer+1)
		}
		if n.Layer == len(g.Layers) {
			g.Layers = append(g.Layers, nil)
		}
		g.Layers[n.Layer] = append(g.Layers[n.Layer], n)
	}
	return g
}

func (n *Node) rank() int {
	switch {
	case n.Critical:
		return 0
	case n.Status != work.Done:
		return 1
	}
	return 2
}

// link gives nodes their needs among one another, and returns each after its own.
func link(nodes []*Node) (ordered []*Node) {
	byID, linked := map[string]*Node{}, map[*Node]bool{}
	for _, n := range nodes {
		byID[n.ID] = n
	}
	var visit func(*Node)
	visit = func(n *Node) {
		if linked[n] {
			return
		}
		linked[n], n.Needs = true, nil
		for _, id := range n.dependencies {
			if need := byID[id]; need != nil {
				visit(need)
				n.Needs = append(n.Needs, need)
			}
		}
		ordered = append(ordered, n)
	}
	for _, n := range nodes {
		visit(n)
	}
	return ordered
}

func criticalPath(ordered []*Node) (path []*Node) {
	var last *Node
	for _, n := range ordered {
		if n.Status == work.Done {
			continue
		}
		for _, need := range n.Needs {
			if need.chain > n.chain {
				n.chain, n.Previous = need.chain, need
			}
		}
		if n.chain++; last == nil || n.chain > last.chain {
			last = n
		}
	}
	for n := last; n != nil; n = n.Previous {
		n.Critical, path = true, append(path, n)
	}
	slices.Reverse(path)
	return path
}
