package work

import (
	"slices"
	"strings"

	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/store"
)

// requireAcyclic refuses stored dependencies that lead from the tasks to a cycle.
func requireAcyclic(tx *store.Tx, tasks ...string) error {
	search := newCycleSearch(func(id string) ([]string, error) {
		task, err := tx.Task(id)
		return task.Dependencies, err
	})
	for _, id := range tasks {
		if err := search.from(id); err != nil {
			return err
		}
	}
	return nil
}

// cycleSearch walks dependencies depth first, and each task only once.
type cycleSearch struct {
	dependencies func(id string) ([]string, error)
	onPath       map[string]bool // false once a task is known to reach no cycle
	path         []string
	// cycle is the one that was found, with its first task again at its end.
	cycle []string
}

func newCycleSearch(dependencies func(id string) ([]string, error)) *cycleSearch {
	return &cycleSearch{dependencies: dependencies, onPath: map[string]bool{}}
}

// from refuses any cycle that can be reached from a task.
func (c *cycleSearch) from(id string) error {
	if onPath, seen := c.onPath[id]; onPath {
		c.cycle = slices.Concat(c.path[slices.Index(c.path, id):], []string{id})
		return fault.Cycle.New("dependencies form a cycle: %.1000s", strings.Join(c.cycle, " → ")).WithHint("Remove one of those dependencies.")
	} else if seen {
		return nil
	}
	dependencies, err := c.dependencies(id)
	if err != nil {
		return err
	}
	c.onPath[id], c.path = true, append(c.path, id)
	for _, dependency := range dependencies {
		if err := c.from(dependency); err != nil {
			return err
		}
	}
	c.onPath[id], c.path = false, c.path[:len(c.path)-1]
	return nil
}
