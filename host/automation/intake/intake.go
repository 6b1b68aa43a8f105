// Package intake takes labelled issues to a pull request or a brief. It is a reconciler: all that it
// knows is in the store, and each pass moves each issue as far as the store and the source allow.
//
//	waiting → working → proposed → merged    the delivery lane
//	   ↑         │  ↘ advised                the advisory lane
//	   └─ asking ┘
//
// An issue is dropped from any stage. A new label takes a dropped or advised one up again, unless it
// has been delivered.
//
// It is not a public API; only sdk/... is.
package intake

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/sluice/sluice/host/automation/forge"
	"github.com/sluice/sluice/host/automation/pull"
	"github.com/sluice/sluice/host/factory"
	"github.com/sluice/sluice/host/factory/run"
	"github.com/sluice/sluice/host/policy"
	"github.com/sluice/sluice/host/review/land"
	"github.com/sluice/sluice/sdk/abi"
	"github.com/sluice/sluice/store"
)

// actor is what the event log calls intake.
const actor = "intake"

// finishTime is how long a round goes on beginning deliveries. A merge runs checks, and the free
// places and the labels must not wait for a whole row of those.
const finishTime = 20 * time.Second

// lanes has the advisory one first, since an issue with both kinds of label is refined first.
var lanes = []store.Lane{store.LaneAdvisory, store.LaneDelivery}

// Service takes the issues of one source, under one version of the policy. Only the conductor's
// leader may use it, for one pass at a time.
type Service struct {
	DB    *store.DB
	Rules *policy.Applied
	// Source has the issues. It is the forge's own client, unless the policy names another source.
	Source *forge.Client
	// Pulls is nil if the policy names no forge.
	Pulls   *pull.Service
	Queue   land.Queue
	Factory *factory.Factory
	Runs    *run.Service
	Log     hclog.Logger
	// Interval, unless it is zero, is the time between two rounds while a merge is being checked.
	Interval time.Duration

	// listed has the open issues with one of the policy's labels, during a pass. It is nil if the
	// source cannot be read.
	listed   map[int]abi.ForgeIssue
	listedAt time.Time
	// looks counts the issues that this round has asked about. behind is true if it has left some to the next.
	looks  int
	behind bool
}

// Pass moves each issue as far as it can go now. One that fails holds up no other. While the source
// cannot be read, runs go on and are resumed, but nothing is taken, stopped or delivered.
func (s *Service) Pass(ctx context.Context) error {
	defer func() { s.listed = nil }()
	for {
		if err := s.round(ctx, finishTime); err != nil || !s.behind {
			return err
		}
	}
}

// round takes each step once. It bounds the slow ones, so that they cannot keep the others waiting.
func (s *Service) round(ctx context.Context, forDeliveries time.Duration) error {
	s.looks, s.behind = 0, false
	conclude := func(ctx context.Context) error { return s.conclude(ctx, time.Now().Add(forDeliveries)) }
	var errs []error
	for _, step := range []func(context.Context) error{s.list, s.reinstate, s.heed, s.follow, conclude, s.notice, s.admit, s.tell} {
		if errs = append(errs, step(ctx)); ctx.Err() != nil {
			return context.Cause(ctx)
		}
	}
	return errors.Join(errs...)
}

// conclude does what the lanes and people's answers call for, and sends what that has queued. It begins
// no delivery from a time on. Advice is quick, and must not wait for a round that has time left.
func (s *Service) conclude(ctx context.Context, until time.Time) error {
	if s.listed == nil {
		return nil
	}
	var answered bool
	await := func(ctx context.Context, issue *store.Issue) error {
		defer func() { answered = answered || issue.Stage != store.IssueAsking }()
		return s.await(ctx, issue)
	}
	finish := func(ctx context.Context, issue *store.Issue) error {
		if issue.Lane == store.LaneDelivery && !time.Now().Before(until) {
			s.behind = true
			return nil
		}
		if err := s.finish(ctx, issue); err != nil || issue.Stage != store.IssueAsking {
			return err
		}
		return await(ctx, issue)
	}
	err := errors.Join(
		s.each(ctx, await, store.IssueAsking),
		s.each(ctx, finish, store.IssueWorking, store.IssueWaiting, store.IssueProposed),
		s.Source.Flush(ctx, s.DB))
	if answered { // which may have set a label, or opened issues
		return errors.Join(err, s.list(ctx))
	}
	return err
}

// finish hands an issue to its lane, once its run has done its part.
func (s *Service) finish(ctx context.Context, issue *store.Issue) error {
	if issue.Stage == store.IssueProposed {
		return s.deliver(ctx, issue)
	}
	switch r, err := store.Read(ctx, s.DB, func(tx *store.Tx) (run.Run, error) { return tx.Run(issue.Run) }); {
	case err != nil:
		return err
	case issue.Lane == store.LaneAdvisory && run.Over(r):
		return s.advise(ctx, issue)
	case r.Status == run.Succeeded:
		return s.deliver(ctx, issue)
	}
	return nil
}

// each acts on the source's issues that have a run and are at some stages, and joins the errors. It
// reads each when its turn comes, since a round beside an earlier one's merge may have moved it.
func (s *Service) each(ctx context.Context, act func(context.Context, *store.Issue) error, stages ...store.Stage) error {
	numbers, err := atStages(ctx, s.DB, stages, func(tx *store.Tx, stage store.Stage) ([]int, error) { return tx.IssuesWithRuns(s.source(), stage) })
	errs := []error{err}
	for _, number := range numbers {
		issue, err := s.load(ctx, number)
		if err != nil {
			return errors.Join(append(errs, err)...)
		} else if slices.Contains(stages, issue.Stage) && issue.Run != "" {
			errs = append(errs, about(&issue, act(ctx, &issue)))
		}
	}
	return errors.Join(errs...)
}

// atStages joins what a query gives for each of some stages.
func atStages[T any](ctx context.Context, db *store.DB, stages []store.Stage, query func(*store.Tx, store.Stage) ([]T, error)) ([]T, error) {
	return store.Read(ctx, db, func(tx *store.Tx) (all []T, _ error) {
		for _, stage := range stages {
			some, err := query(tx, stage)
			if err != nil {
				return nil, err
			}
			all = append(all, some...)
		}
		return all, nil
	})
}

func (s *Service) load(ctx context.Context, number int) (store.Issue, error) {
	return store.Read(ctx, s.DB, func(tx *store.Tx) (store.Issue, error) { return tx.Issue(s.source(), number) })
}

// source is [store.Issue.Source].
func (s *Service) source() string {
	return strings.ToLower(s.Source.Site.URL + "/" + s.Source.Site.Repo)
}

func about(issue *store.Issue, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("issue %s: %w", issue.Key, err)
}
