package intake

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/sluice/sluice/host/automation/forge"
	"github.com/sluice/sluice/host/sys/safetext"
	"github.com/sluice/sluice/sdk/abi"
	"github.com/sluice/sluice/store"
)

// list asks the source for the open issues that have one of the policy's labels. It is the only
// request of a pass in which nothing has changed.
func (s *Service) list(ctx context.Context) error {
	s.listed, s.listedAt = nil, time.Now()
	listed, rules := map[int]abi.ForgeIssue{}, s.Rules.Policy.Intake
	for _, label := range slices.Concat(rules.RefineLabels, rules.Labels) {
		issues, err := forge.Ask(ctx, s.Source, abi.ListIssues, abi.IssueQuery{Label: label})
		if err != nil {
			return fmt.Errorf("list the issues labelled %s: %w", label, err)
		}
		for _, issue := range issues {
			listed[issue.Number] = issue
		}
	}
	s.listed = listed
	return nil
}

// laneOf returns the first lane for which an issue has a label, or "".
func (s *Service) laneOf(issue abi.ForgeIssue) store.Lane {
	for _, lane := range lanes {
		if labels, _ := s.Rules.Policy.Intake.Lane(lane); slices.ContainsFunc(labels, issue.Has) {
			return lane
		}
	}
	return ""
}

// changed reports whether a listed issue has changed since it was looked at.
func (s *Service) changed(number int, seen store.Time) bool {
	now, found := s.listed[number]
	return found && (seen == 0 || store.TimeOf(now.Updated) != seen)
}

// stamp returns what to remember of a listed issue that is being looked at. Forges give times to the
// second, so one that has only just changed may change again under the same time.
func (s *Service) stamp(number int) store.Time {
	updated := s.listed[number].Updated
	if s.listedAt.Sub(updated).Abs() < time.Second {
		return 0
	}
	return store.TimeOf(updated)
}

// heed stops the work on issues that people have taken back, or have rewritten and labelled again.
func (s *Service) heed(ctx context.Context) error {
	if s.listed == nil {
		return nil
	}
	issues, err := atStages(ctx, s.DB, []store.Stage{store.IssueWorking, store.IssueAsking, store.IssueWaiting, store.IssueProposed}, (*store.Tx).Issues)
	errs := []error{err}
	var lapsed []store.Issue
	for i := range issues {
		switch issue := &issues[i]; {
		case issue.Labeller == "":
			if issue.Source != s.source() || issue.Lane != s.laneOf(s.listed[issue.Number]) {
				lapsed = append(lapsed, *issue)
			}
		case issue.Source != s.source():
			errs = append(errs, about(issue, s.abandon(ctx, issue, "the policy no longer takes issues from there")))
		case issue.Stage != store.IssueProposed:
			errs = append(errs, about(issue, s.heedOne(ctx, issue)))
		}
	}
	return errors.Join(append(errs, inOne(ctx, s.DB, lapsed, func(tx *store.Tx, issue *store.Issue) error { return tx.DeleteIssue(*issue) }))...)
}

func (s *Service) heedOne(ctx context.Context, issue *store.Issue) error {
	now, found := s.listed[issue.Number]
	labels, _ := s.Rules.Policy.Intake.Lane(issue.Lane)
	counts := slices.ContainsFunc(labels, func(label string) bool { return strings.EqualFold(label, issue.Label) })
	why, err := "", error(nil)
	if !counts {
		why = "the policy no longer has the label " + issue.Label
	} else if !found || !now.Has(issue.Label) {
		why, err = s.withdrawal(ctx, issue)
	}
	if err != nil {
		return err
	}
	if issue.Delivered { // a merge closes an issue too
		if over, err := s.delivered(ctx, issue, why != ""); err != nil || over {
			return err
		}
	}
	switch {
	case why != "":
		return s.abandon(ctx, issue, why)
	case begun(issue) && !issue.Delivered && s.changed(issue.Number, issue.Seen) && !sameText(issue, now):
		return s.look(ctx, issue)
	}
	return nil
}

// withdrawal says how an issue has been taken back, or "" if it has not. A list can miss an issue
// that moves between its pages, so this reads the issue itself.
func (s *Service) withdrawal(ctx context.Context, issue *store.Issue) (string, error) {
	switch now, err := forge.Ask(ctx, s.Source, abi.GetIssue, abi.IssueRef{Number: issue.Number}); {
	case forge.Refused(err, abi.RefusedNotFound):
		return "the issue is gone", nil
	case err != nil:
		return "", err
	case now.Closed:
		return "the issue was closed", nil
	case !now.Has(issue.Label):
		return "the label " + issue.Label + " was removed", nil
	}
	return "", nil
}

// notice puts the issues that are new in line, and looks for a new label on those that had ended.
func (s *Service) notice(ctx context.Context) error {
	if len(s.listed) == 0 {
		return nil
	}
	known, err := store.Read(ctx, s.DB, func(tx *store.Tx) (map[int]store.Sighting, error) { return tx.Sightings(s.source()) })
	if err != nil {
		return err
	}
	var fresh []store.Issue
	var stirred []abi.ForgeIssue
	for _, number := range slices.Sorted(maps.Keys(s.listed)) {
		now := s.listed[number]
		if was, found := known[number]; found && ended(was.Stage) && s.changed(number, was.Seen) {
			stirred = append(stirred, now)
		} else if lane := s.laneOf(now); !found && lane != "" {
			fresh = append(fresh, store.Issue{
				Source: s.source(), Number: number, Key: now.Key, URL: now.URL, Title: titleOf(now), Lane: lane,
				Stage: store.IssueWaiting, Note: farBack(lane), LabelledAt: store.TimeOf(now.Updated), Listed: digestOf(now),
			})
		}
	}
	errs := []error{inOne(ctx, s.DB, fresh, (*store.Tx).SaveIssue)}
	slices.SortStableFunc(stirred, func(a, b abi.ForgeIssue) int { return a.Updated.Compare(b.Updated) })
	for _, now := range stirred {
		if !s.mayLook(maxLooks / 2) { // the rest is for those in line
			break
		}
		issue, err := s.load(ctx, now.Number)
		if err == nil {
			err = s.look(ctx, &issue)
		}
		errs = append(errs, about(&issue, err))
	}
	return errors.Join(errs...)
}

// inOne writes some issues in one transaction, and begins none for no issues.
func inOne(ctx context.Context, db *store.DB, issues []store.Issue, write func(*store.Tx, *store.Issue) error) error {
	if len(issues) == 0 {
		return nil
	}
	return db.Update(ctx, func(tx *store.Tx) error {
		for i := range issues {
			if err := write(tx, &issues[i]); err != nil {
				return err
			}
		}
		return nil
	})
}

// storable mends what a source allows in a text and a task does not.
func storable(text string) string {
	return strings.TrimSpace(strings.NewReplacer("\x00", "", "\r\n", "\n").Replace(strings.ToValidUTF8(text, "\ufffd")))
}

func titleOf(issue abi.ForgeIssue) string {
	const maxTitleBytes = 1500 // forges allow 256 characters
	return cmp.Or(safetext.Abridge(safetext.Squeeze(storable(issue.Title)), maxTitleBytes), "Issue "+issue.Key)
}

func digestOf(issue abi.ForgeIssue) string {
	return fmt.Sprintf("%.16x", sha256.Sum256(fmt.Appendf(nil, "%q %q", issue.Title, issue.Body)))
}

// sameText reports whether an issue still reads as it did when it was taken.
func sameText(issue *store.Issue, now abi.ForgeIssue) bool {
	return issue.Heard != 0 && issue.Title == titleOf(now) && issue.Body == storable(now.Body)
}
