package change

import (
	"context"
	"slices"

	"github.com/sluice/sluice/host/sys/git"
	"github.com/sluice/sluice/sdk/abi"
)

// leases are other tasks' leases, ready for matching. Those that differ only in their patterns are one.
type leases struct {
	all      []Lease
	patterns map[Lease]*abi.PatternSet
	shared   *abi.PatternSet
}

func parseLeases(all []Lease, shared []string) leases {
	parsed := leases{patterns: map[Lease]*abi.PatternSet{}, shared: abi.NewPatternSet(shared...)}
	for _, lease := range all {
		pattern, _ := abi.ParsePattern(lease.Pattern) // an invalid one selects nothing
		if lease.Pattern = ""; parsed.patterns[lease] == nil {
			parsed.all, parsed.patterns[lease] = append(parsed.all, lease), abi.NewPatternSet()
		}
		parsed.patterns[lease].Add(pattern)
	}
	return parsed
}

// covering returns the lease on a path, or the zero Lease. It prefers one that
// accounts for the file.
func (l leases) covering(path string) (found Lease) {
	if len(l.all) == 0 || l.shared.Match(path) {
		return found
	}
	for _, lease := range l.all {
		if l.patterns[lease].Match(path) {
			if found = lease; found.accounts() {
				break
			}
		}
	}
	return found
}

// accounts reports whether whatever is written under the lease is its task's.
func (l Lease) accounts() bool { return l.SameWorktree && !l.Reserved }

// step is what another task did to one file.
type step struct {
	task     string
	old, new git.Entry
	done     bool
	// landed is true for the edit of the commit that landed the task, and false
	// for that of its submission from this worktree.
	landed bool
	// seen is true if the edit is known to have been in this worktree during
	// the task, so that its absence is the task's doing.
	seen bool
}

// steps are other tasks' edits of one file, with those that are done in the
// order of their completion.
type steps []step

// gatherSteps finds, by path, the work of other tasks that may be in this
// worktree and not in the task's origin. Submitted has the edits of their
// frozen commits.
func gatherSteps(accepted []Submission, start past, submitted map[string][]git.Edit, h history) map[string]steps {
	all := map[string]steps{}
	for _, other := range accepted {
		for _, edit := range h.landings[other.Task] {
			all[edit.Path] = append(all[edit.Path], step{other.Task, edit.Old, edit.New, true, true, true})
		}
		for _, edit := range h.stacked[other.Task] {
			all[edit.Path] = append(all[edit.Path], step{other.Task, edit.Old, edit.New, true, false, true})
		}
		if !other.SameWorktree || h.stacked[other.Task] != nil {
			continue
		}
		for _, edit := range submitted[other.Head] {
			seen := other.At.After(start.Time) || start.differed(edit.Path)
			// Earlier work on a file that was clean at the start had by then been
			// committed or discarded.
			if seen || !other.Done || other.At.IsZero() || start.Dirty == nil {
				all[edit.Path] = append(all[edit.Path], step{other.Task, edit.Old, edit.New, other.Done, false, seen})
			}
		}
	}
	return all
}

// doneVersion is a file after the work of the tasks that are done.
type doneVersion struct {
	git.Entry
	// task is the last to have changed it.
	task string
	// earlier are the versions that it went through, the origin's included.
	earlier map[git.Entry]bool
}

// replay applies the steps that are done to a file's version in the origin. A
// step applies only to content that it started from: anything else may hold
// lines that no review has seen.
func (s steps) replay(origin git.Entry) doneVersion {
	version := doneVersion{Entry: origin, earlier: map[git.Entry]bool{origin: true}}
	applied := map[string]bool{}
	// Tasks need not land in the order of their completion.
	for before := -1; before < len(applied); {
		before = len(applied)
		for _, step := range s {
			if step.done && !applied[step.task] && version.earlier[step.old] {
				version.Entry, version.task = step.new, step.task
				version.earlier[step.new], applied[step.task] = true, true
			}
		}
	}
	return version
}

// submitter returns the step whose task submitted this very content from this
// worktree. Going back to content that done work has since replaced is a change.
func (s steps) submitter(content git.Entry) (step, bool) {
	replaced := false
	for _, step := range slices.Backward(s) {
		if step.new == content && !step.landed && (!step.done || !replaced) {
			return step, true
		}
		replaced = replaced || step.done && step.old == content
	}
	return step{}, false
}

// Overtaken reports whether other tasks, between two requests, have come to account for a file of
// the change that was frozen on the first.
func Overtaken(ctx context.Context, repo *git.Repo, frozen *Frozen, before, after Request) (bool, error) {
	leased := parseLeases(added(before.Leases, after.Leases), nil)
	submitted, err := repo.CommitEdits(ctx, slices.Concat(
		added(neighbours(before.Accepted), neighbours(after.Accepted)), added(landed(before.Accepted), landed(after.Accepted))))
	touched := map[string]bool{}
	for made := range versionsIn(submitted) {
		touched[made.path] = true
	}
	return slices.ContainsFunc(frozen.paths, func(path string) bool { return touched[path] || leased.covering(path).Task != "" }), err
}

// neighbours returns the heads of the submissions from the worktree being frozen.
func neighbours(accepted []Submission) (heads []string) {
	for _, other := range accepted {
		if other.SameWorktree {
			heads = append(heads, other.Head)
		}
	}
	return heads
}

// landed returns the heads of the submissions that have landed.
func landed(accepted []Submission) []string {
	return headsOf(slices.DeleteFunc(slices.Clone(accepted), func(other Submission) bool { return other.Landed == "" }))
}

// added returns the members of after that before lacks.
func added[T comparable](before, after []T) []T {
	known := set(before)
	return slices.DeleteFunc(slices.Clone(after), func(member T) bool { return known[member] })
}
