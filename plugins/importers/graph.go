package main

import (
	"cmp"
	"slices"

	"github.com/sluice/sluice/sdk"
	"github.com/sluice/sluice/sdk/abi"
)

// The limits of a hierarchy, whose edges can far outnumber the lines that imply them.
const (
	maxLevels  = 100
	maxDerived = 2_000_000
)

// task is a draft with its place in the tracker's hierarchy, which Sluice lacks.
type task struct {
	abi.Draft
	parents, children []*task
	blockers          []*task
	// holdsChildren is set when no child may start while this task is blocked.
	holdsChildren bool
	// blocksNothing is set for a task that will never be done, and that its tracker
	// lets nothing wait for.
	blocksNothing bool

	level  int     // from 1, once it has inherited; -1 meanwhile
	passed []*task // the blockers that its children inherit
}

func (t *task) isFinished() bool { return t.Status == abi.DraftDone || t.Status == abi.DraftCancelled }

func (t *task) adopt(child *task) {
	t.children, child.parents = append(t.children, child), append(child.parents, t)
	child.Labels = append(child.Labels, "parent:"+t.ID)
}

// await makes one task wait for another, if it does in the tracker.
func (r *reader) await(waiter, blocker *task) {
	if blocker.blocksNothing {
		r.Note(waiter.ID+" → "+blocker.ID, "dependencies on cancelled or pinned tasks block nothing, and are left out")
		return
	}
	waiter.blockers = append(waiter.blockers, blocker)
}

// hold makes an open task blocked, and says so.
func (r *reader) hold(t *task, reason string) {
	if t.Status == abi.DraftOpen {
		t.Status, t.Reason = abi.DraftBlocked, reason
		r.Note(t.ID, "arrives blocked: "+reason)
	}
}

// graph turns a hierarchy into plain dependencies.
type graph struct {
	*reader
	derived int
}

// spend counts steps that the file only implies, and reports whether to go on.
func (g *graph) spend(t *task, steps int) bool {
	if g.derived += steps; g.derived > maxDerived && g.problem == nil {
		g.fail(int32(t.Line), "parents and children imply more than %d dependencies", maxDerived)
		g.problem.Hint = "Finish or split the parents that have the most children and blockers."
	}
	return g.problem == nil
}

// finish returns the drafts, or the first problem with the format's hint.
func (g *graph) finish(tasks []*task, hint string) ([]abi.Draft, error) {
	drafts := make([]abi.Draft, len(tasks))
	for i, t := range tasks {
		g.inherit(t, 1)
		for _, blocker := range t.blockers {
			t.Dependencies = append(t.Dependencies, blocker.ID)
		}
		if !t.isFinished() && slices.ContainsFunc(t.children, func(child *task) bool { return !child.isFinished() }) {
			g.Note(t.ID, "a parent waits only for its dependencies, not for its children, which have the label parent:ID")
		}
		drafts[i] = t.Draft
	}
	if g.problem != nil {
		g.problem.Hint = cmp.Or(g.problem.Hint, hint)
		return nil, g.problem
	}
	g.noteLeftovers()
	return drafts, nil
}

// inherit makes an unfinished task wait for all that its parents still wait for.
func (g *graph) inherit(t *task, depth int) {
	if t.level < 0 {
		g.fail(int32(t.Line), "parents form a cycle: %s is its own ancestor", t.ID)
	}
	if t.level != 0 || g.problem != nil {
		return
	}
	t.level = -1
	level := 1
	for _, parent := range t.parents {
		if depth <= maxLevels {
			g.inherit(parent, depth+1)
		}
		if level = max(level, parent.level+1); max(level, depth) > maxLevels {
			g.fail(int32(t.Line), "the hierarchy of %s has more than %d levels", t.ID, maxLevels)
		}
		if !t.isFinished() && g.spend(t, len(parent.passed)) {
			g.follow(t, parent)
		}
	}
	t.level = level
	if t.isFinished() || t.blocksNothing || len(t.children) == 0 {
		return
	}
	seen := map[*task]bool{}
	for _, blocker := range t.blockers {
		// A parent that waits for its own children must not make them wait for one another.
		if !seen[blocker] && blocker.Status != abi.DraftDone && !g.descends(blocker, t) {
			t.passed = append(t.passed, blocker)
		}
		seen[blocker] = true
	}
}

func (g *graph) follow(child, parent *task) {
	if len(parent.passed) > 0 {
		child.blockers = append(child.blockers, parent.passed...)
		g.Note(child.ID, "also waits for what its parent waits for")
	}
	if parent.holdsChildren && parent.Status == abi.DraftBlocked {
		child.holdsChildren = true
		g.hold(child, "its parent is blocked")
	}
}

func (g *graph) descends(t, ancestor *task) bool {
	seen := map[*task]bool{}
	for pending := []*task{t}; len(pending) > 0; pending = pending[1:] {
		next := pending[0]
		if next == ancestor {
			return true
		}
		if !seen[next] && g.spend(t, len(next.parents)) {
			seen[next], pending = true, append(pending, next.parents...)
		}
	}
	return false
}

const maxRecords = 1_000_000

// checkCount takes a count that needs no parsing, so that a file which Sluice would refuse is never held as tasks.
func checkCount(records int) error {
	if records <= maxRecords {
		return nil
	}
	problem := sdk.Problemf(0, "the file has more than %d records", maxRecords)
	problem.Hint = "Split the file, or export less, such as only the open tasks."
	return problem
}
