// Package recur finds what reviewers raise again and again, and drafts a rule for it with its backtest.
// It only offers: an operator saves a draft, edits the policy and applies that.
//
// It is not a public API; only sdk/... is.
package recur

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/sluice/sluice/host/policy"
	"github.com/sluice/sluice/host/review"
	"github.com/sluice/sluice/store"
)

// The limits. docs/reference/limits.md lists them.
const (
	// minTasks is on how many tasks a finding must have been raised.
	minTasks = 3
	// The last maxFindings of the last maxReviews are compared, and a draft keeps the last maxKept of its own.
	maxReviews, maxFindings, maxKept = 5000, 2000, 20
	// maxOffered drafts wait for an operator at once.
	maxOffered = 10
)

// Draft is a rule on offer.
type Draft = store.RuleDraft

// Service drafts rules from a store's reviews. It is safe for concurrent use.
type Service struct{ *review.Service }

// Tip returns the target's newest commit, or "" if there is none.
type Tip func(context.Context) (string, error)

// Pass is [Service.Find] for a conductor. While no review has come, it costs two reads of the store.
func (s Service) Pass(ctx context.Context, tip Tip) error {
	last, err := store.Read(ctx, s.DB, (*store.Tx).UndraftedReview)
	if err != nil || last == 0 {
		return err
	}
	if err := s.draftAll(ctx, tip, false); err != nil {
		return err
	}
	return s.DB.Update(ctx, func(tx *store.Tx) error { return tx.MarkDrafted(last) })
}

// Find drafts a rule for each finding that recurs, tests those on offer again on this clone's target, and returns them.
func (s Service) Find(ctx context.Context) ([]Draft, error) {
	if err := s.Caller.RequireOperator("draft rules"); err != nil {
		return nil, err
	}
	err := s.draftAll(ctx, func(ctx context.Context) (string, error) {
		rules, err := s.Policies.Active(ctx)
		if err != nil {
			return "", err
		}
		return rules.TargetOr("").Tip(ctx, s.Repo)
	}, true)
	if err != nil {
		return nil, err
	}
	return s.List(ctx, false)
}

// draftAll leaves alone a draft that has no new finding, unless it is to work afresh.
func (s Service) draftAll(ctx context.Context, tip Tip, afresh bool) error {
	lock, err := s.DB.Lock(ctx, "rule-drafts")
	if err != nil {
		return err
	}
	defer lock.Release()
	var (
		rules   *policy.Applied
		reviews []store.Criticism
		drafts  []Draft
	)
	err = s.DB.View(ctx, func(tx *store.Tx) error {
		var errs [3]error
		rules, errs[0] = policy.Active(tx)
		reviews, errs[1] = tx.Criticisms(maxReviews)
		drafts, errs[2] = tx.Drafts()
		return errors.Join(errs[:]...)
	})
	if err != nil {
		return err
	}
	findings := findingsOf(reviews)
	for _, d := range drafts {
		if d.State != store.DraftOffered {
			findings = slices.DeleteFunc(findings, likeAny(d.Findings))
		}
	}
	t := &trial{Service: s, depot: rules.Depot(s.Repo), tip: tip}
	offered := slices.DeleteFunc(slices.Clone(drafts), func(d Draft) bool { return d.State != store.DraftOffered })
	room := maxOffered - len(offered)
	for _, g := range groups(findings) {
		var old Draft
		if i := slices.IndexFunc(offered, func(d Draft) bool { return slices.ContainsFunc(g, likeAny(d.Findings)) }); i >= 0 {
			old, offered = offered[i], slices.Delete(offered, i, i+1)
		}
		if old.ID == 0 && room <= 0 || !afresh && slices.ContainsFunc(old.Findings, func(f store.RaisedFinding) bool { return f.Key == g[0].Key }) {
			continue
		}
		d, err := t.draft(ctx, g)
		if err != nil {
			return fmt.Errorf("draft a rule: %w", err)
		}
		repeats := func(other Draft) bool {
			return other.ID != old.ID && (d.Pattern != "" && other.Pattern == d.Pattern || other.Summary == d.Summary)
		}
		if d.Source == "" || slices.ContainsFunc(drafts, repeats) {
			continue
		}
		if d.ID, d.At = old.ID, old.At; d.ID == 0 {
			room--
		}
		if d, err = store.Write(ctx, s.DB, func(tx *store.Tx) (Draft, error) { return s.offer(tx, d) }); err != nil {
			return err
		}
		drafts = append(drafts, d)
	}
	return nil
}

// offer stores a draft, unless an operator has dealt with it meanwhile.
func (s Service) offer(tx *store.Tx, d Draft) (Draft, error) {
	if d.State = store.DraftOffered; d.ID != 0 {
		if now, err := tx.Draft(d.ID); err != nil || now.State != d.State {
			return now, err
		}
		return d, tx.SaveDraft(&d)
	}
	d.At = tx.Now()
	err := s.record(tx, &d, "rule.drafted")
	return d, err
}

func (s Service) record(tx *store.Tx, d *Draft, kind store.EventKind) error {
	if err := tx.SaveDraft(d); err != nil {
		return err
	}
	return tx.AddEvent(kind, "", s.Caller.Name, struct {
		ID int64 `json:"draft_id"`
	}{d.ID})
}
