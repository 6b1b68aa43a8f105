package delivery

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/sluice/sluice/host/automation/forge"
	"github.com/sluice/sluice/host/automation/pull"
	"github.com/sluice/sluice/host/policy/gate"
	"github.com/sluice/sluice/sdk/abi"
)

// These count from when a pull request was first seen to have its head.
const (
	// startTime is how long a job of CI may take to show its first result.
	startTime = 5 * time.Minute
	// batchTime is how long a failure waits for the other jobs, so that one correction has them all.
	batchTime = 20 * time.Minute
	// stuckTime is how long a job may be pending before a person is told.
	stuckTime = 2 * time.Hour
)

// recentPulls is how many merged pull requests, and how many open ones, are asked whether there is CI.
const recentPulls = 3

// latest returns the last of CI's results for each job, and never Sluice's own status.
func latest(results []abi.CheckResult) (last []abi.CheckResult) {
	for _, r := range slices.Backward(results) {
		if r.Name != pull.StatusName && !slices.ContainsFunc(last, func(l abi.CheckResult) bool { return l.Name == r.Name && l.Source == r.Source }) {
			last = append(last, r)
		}
	}
	slices.Reverse(last)
	return last
}

func isRed(r abi.CheckResult) bool {
	return r.Status == abi.CheckFailed || r.Status == abi.CheckTimedOut
}

func (in *inspection) resultsAt(ctx context.Context, commit string) ([]abi.CheckResult, error) {
	results, err := forge.Ask(ctx, in.forge, abi.ListResults, abi.PullRef{Head: commit})
	if forge.Refused(err, abi.RefusedNotFound) { // a forced push has left it behind
		return nil, nil
	}
	return latest(results), err
}

// age is that of the head.
func (in *inspection) age() time.Duration { return time.Since(in.Heads[len(in.Heads)-1].At.Std()) }

// isOverridden reports whether someone has let the pull request go, whatever CI says.
func (in *inspection) isOverridden() bool {
	return slices.ContainsFunc(in.j.Gates, func(r gate.Ruling) bool { return r.Plugin == "checks" && r.Override != nil })
}

// early reports whether the head is younger than some time, and has the next look come when it is not.
func (in *inspection) early(limit time.Duration) bool {
	left := limit - in.age()
	if left > 0 && (in.Within == 0 || left < in.Within) {
		in.Within = left
	}
	return left > 0
}

// results finds what CI holds against the head. A job that fails without the change too is not its fault.
func (in *inspection) results(ctx context.Context) error {
	if in.isOverridden() {
		return nil
	}
	results := latest(in.j.Results)
	pending := slices.IndexFunc(results, func(r abi.CheckResult) bool { return r.Status == abi.CheckPending })
	if slices.ContainsFunc(results, isRed) && (pending < 0 || in.Faults != nil || !in.early(batchTime)) {
		if err := in.failures(ctx, results); err != nil {
			return err
		}
	}
	if pending >= 0 {
		in.hold("it waits for check "+results[pending].Name, !in.early(stuckTime))
	}
	return nil
}

func (in *inspection) failures(ctx context.Context, results []abi.CheckResult) error {
	fork, forkErr := in.queue.Repo.MergeBase(ctx, in.base, in.head)
	now, err := in.resultsAt(ctx, in.base)
	then := now
	if err = cmp.Or(forkErr, err); err == nil && fork != in.base {
		then, err = in.resultsAt(ctx, fork)
	}
	if err != nil {
		return err
	}
	for _, r := range results {
		fails := func(other abi.CheckResult) bool { return other.Name == r.Name && isRed(other) }
		switch {
		case !isRed(r):
		case slices.ContainsFunc(now, fails):
			in.hold(fmt.Sprintf("check %s fails on %s too, so that must be mended first", r.Name, in.target), true)
		case slices.ContainsFunc(then, fails):
			in.blame(in.work, in.behind(fmt.Sprintf("check %s, which failed on an older %s", r.Name, in.target)))
		default:
			in.blame(in.work, Fault{
				Key: fmt.Sprintf("check %.12s %s", in.head, r.Name), Reason: "the failure of check " + r.Name,
				Text: fmt.Sprintf("CI's check %q ended as %s on commit %.12s.\n%s\n%s", r.Name, r.Status, in.head, r.URL, r.Output),
			})
		}
	}
	return nil
}

// absentJobs keeps a pull request from being ready before CI has had the time to begin. A job whose
// last word on an earlier head was no pass is waited for without end.
func (in *inspection) absentJobs(ctx context.Context) error {
	if in.Hold != "" || in.Faults != nil || in.isOverridden() {
		return nil
	}
	known := latest(in.j.Results)
	isAbsent := func(job abi.CheckResult) bool {
		return !slices.ContainsFunc(known, func(r abi.CheckResult) bool { return r.Name == job.Name })
	}
	for _, head := range slices.Backward(in.Heads[:len(in.Heads)-1]) {
		results, err := in.resultsAt(ctx, head.Commit)
		if err != nil {
			return err
		}
		absent := slices.DeleteFunc(results, func(r abi.CheckResult) bool { return !isAbsent(r) })
		for _, job := range absent {
			if in.early(startTime) {
				in.hold("it waits for check "+job.Name+" to begin", false)
			} else if isRed(job) || job.Status == abi.CheckPending {
				in.hold(fmt.Sprintf("check %s did not pass on commit %.12s, and has not run since", job.Name, head.Commit), true)
			}
		}
		known = append(known, absent...)
	}
	if in.Hold != "" || in.age() >= startTime {
		return nil
	}
	usual, err := in.usualJobs(ctx)
	if err == nil && usual == nil && known == nil { // the base's may include some that no pull request gets
		usual, err = in.resultsAt(ctx, in.base)
	}
	if slices.ContainsFunc(usual, isAbsent) && in.early(startTime) {
		in.hold("it waits for CI to begin", false)
	}
	return err
}

// usualJobs returns the results of the last other pull request that has any. The base may have none,
// if CI runs only on pull requests or has yet to notice the last merge.
func (in *inspection) usualJobs(ctx context.Context) ([]abi.CheckResult, error) {
	for _, state := range []abi.PullState{abi.PullMerged, abi.PullOpen} {
		pulls, err := forge.Ask(ctx, in.forge, abi.ListPulls, abi.PullQuery{State: state, Most: recentPulls})
		if err != nil {
			return nil, err
		}
		for _, p := range pulls {
			if p.Number == in.work.Pull || p.Head == "" {
				continue
			}
			if results, err := in.resultsAt(ctx, p.Head); err != nil || results != nil {
				return results, err
			}
		}
	}
	return nil, nil
}
