package forge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sluice/sluice/host/automation/outbox"
	"github.com/sluice/sluice/host/automation/rest"
	"github.com/sluice/sluice/host/plugin"
	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/sdk/abi"
	"github.com/sluice/sluice/store"
)

// Marker is in the one comment that Sluice keeps on a pull request. Readers do not see it.
const Marker = "<!-- sluice -->"

// passLife is how long a passing status may wait in the outbox. After that it must be judged again.
const passLife = 5 * time.Minute

// OwnComment returns the first comment that has the [Marker] and is by self.
func OwnComment(comments []abi.Comment, self abi.Account) (abi.Comment, bool) {
	own := findOwn(comments, self, Marker, "")
	return own, own.Body != ""
}

// findOwn returns the first comment by self that has a marker, or else the one with an id, or the zero value.
func findOwn(comments []abi.Comment, self abi.Account, marker, id string) (own abi.Comment) {
	for _, comment := range comments {
		switch {
		case !IsBy(comment, self):
		case strings.Contains(comment.Body, marker):
			return comment
		case id != "" && comment.ID == id:
			own = comment
		}
	}
	return own
}

// IsBy reports whether an account has written a comment.
func IsBy(comment abi.Comment, self abi.Account) bool { return self.Is(comment.Author) }

// Write is something for a pull request to show. It has one of its pointers.
type Write struct {
	Status *abi.CommitStatus `json:"status,omitempty"`
	// Comment is Sluice's one comment, and holds the [Marker]. It needs no ID.
	Comment     *abi.CommentDraft  `json:"comment,omitempty"`
	Annotations *abi.Annotations   `json:"annotations,omitempty"`
	Request     *abi.ReviewRequest `json:"request,omitempty"`
	// Shown is true if the forge shows it already. It is then sent only in place of an older
	// write that is still queued.
	Shown bool `json:"-"`
}

func (w Write) effect() outbox.Effect[Write] {
	e := outbox.Effect[Write]{Payload: w, OnlyReplaces: w.Shown}
	switch {
	case w.Status != nil:
		if e.Key = fmt.Sprintf("status %s of %s", w.Status.Name, w.Status.Head); w.Status.Verdict == abi.Pass {
			e.Life = passLife
		}
	case w.Comment != nil:
		e.Key = fmt.Sprint("comment on ", w.Comment.Number)
	case w.Annotations != nil:
		e.Key = fmt.Sprint("annotations on ", w.Annotations.Number)
	case w.Request != nil: // it adds to earlier ones
		e.Key = fmt.Sprintf("request to %s to review %d", strings.Join(slices.Concat(w.Request.Logins, w.Request.Teams), ", "), w.Request.Number)
	}
	return e
}

// Post tries each write in turn, and joins their errors. With a store, the writes are first queued
// in one transaction with cause, which may be nil, and [Client.Drain] repeats those that fail for now.
func (c *Client) Post(ctx context.Context, db *store.DB, cause func(*store.Tx) error, writes ...Write) error {
	if db != nil {
		effects := make([]outbox.Effect[Write], len(writes))
		for i, w := range writes {
			effects[i] = w.effect()
		}
		return c.outbox(db).Send(ctx, cause, effects...)
	}
	var errs []error
	for _, w := range writes {
		if !w.Shown {
			_, err := c.deliver(ctx, w, "")
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}

// Drain delivers the queued writes that are due.
func (c *Client) Drain(ctx context.Context, db *store.DB) error {
	return errors.Join(c.outbox(db).Drain(ctx), c.issueOutbox(db).Drain(ctx))
}

// siteID tells this repository's outboxes from another's, so that what was queued for one forge never reaches the next.
func (c *Client) siteID() string { return plugin.Digest([]byte(c.Site.URL + "/" + c.Site.Repo))[:12] }

func (c *Client) outbox(db *store.DB) outbox.Box[Write] {
	return outbox.Box[Write]{
		DB: db, Kind: "forge-" + c.siteID(), Deliver: c.deliver,
		Final: func(err error) bool { return !Transient(err) && !errors.Is(err, fault.Unauthenticated) },
	}
}

// deliver makes a write. The receipt is a comment's id.
func (c *Client) deliver(ctx context.Context, w Write, receipt string) (string, error) {
	err := c.insist(ctx, func() (err error) {
		switch {
		case w.Status != nil: // the last one counts
			_, err = Ask(ctx, c, abi.SetStatus, *w.Status)
		case w.Comment != nil:
			receipt, err = c.comment(ctx, *w.Comment, receipt)
		case w.Annotations != nil: // the plugin reads back
			_, err = Ask(ctx, c, abi.Annotate, *w.Annotations)
		case w.Request != nil:
			_, err = Ask(ctx, c, abi.RequestReview, *w.Request)
		}
		return err
	})
	return receipt, err
}

// insist repeats a write while its answer is lost. The write must be harmless twice, or read back first.
func (c *Client) insist(ctx context.Context, write func() error) error {
	for failures := 1; ; failures++ {
		if err := write(); failures == rest.MaxTries || !errors.Is(err, rest.ErrUnanswered) {
			return err
		}
		if err := c.api.Sleep(ctx, rest.Backoff(failures)); err != nil {
			return err
		}
	}
}

// comment writes Sluice's comment, and returns its id. It makes a new one only when it has just
// seen that there is none. The stored id finds one from which someone has removed the marker.
func (c *Client) comment(ctx context.Context, draft abi.CommentDraft, stored string) (id string, _ error) {
	if draft.ID != "" {
		if _, err := Ask(ctx, c, abi.PutComment, draft); !Refused(err, abi.RefusedNotFound) {
			return draft.ID, err
		}
	}
	self, err := c.Self(ctx)
	if err != nil {
		return stored, err
	}
	timeline, err := Ask(ctx, c, abi.GetTimeline, abi.PullRef{Number: draft.Number})
	if err != nil {
		return stored, err
	}
	own := findOwn(timeline.Comments, self, Marker, stored)
	if own.ID != "" && strings.TrimSpace(own.Body) == strings.TrimSpace(draft.Body) {
		return own.ID, nil
	}
	draft.ID = own.ID
	put, err := Ask(ctx, c, abi.PutComment, draft)
	return cmp.Or(put.ID, own.ID), err
}

// OpenPull returns the open pull request from a branch to a base, with the draft's title and body.
// It opens one only if there is none.
func (c *Client) OpenPull(ctx context.Context, draft abi.PullDraft) (pull abi.Pull, err error) {
	put := func() error {
		open, err := Ask(ctx, c, abi.ListPulls, abi.PullQuery{State: abi.PullOpen, Branch: draft.Branch})
		if err != nil {
			return err
		}
		if i := slices.IndexFunc(open, func(p abi.Pull) bool { return !p.Fork && p.Branch == draft.Branch && p.Base == draft.Base }); i >= 0 {
			if pull, draft.Number = open[i], open[i].Number; pull.Title == draft.Title && strings.TrimSpace(pull.Body) == strings.TrimSpace(draft.Body) {
				return nil
			}
		}
		pull, err = Ask(ctx, c, abi.PutPull, draft)
		return err
	}
	if err = c.insist(ctx, put); Refused(err, abi.RefusedExists) { // someone else was faster
		err = c.insist(ctx, put)
	}
	return pull, err
}

// Merge merges a pull request if its head is still the given one, and returns it as merged. It
// also succeeds if that head was merged before.
//
// A merge is sent once and never queued, since the judgement that allowed it goes stale. After an
// error that is [Transient], it may yet have happened.
func (c *Client) Merge(ctx context.Context, m abi.Merge) (abi.Pull, error) {
	if m.Head == "" {
		return abi.Pull{}, errors.New("a merge must name the head that was judged")
	}
	pull, err := Ask(ctx, c, abi.GetPull, abi.PullRef{Number: m.Number})
	if err != nil || pull.State != abi.PullOpen || pull.Head != m.Head {
		return pull, cmp.Or(err, c.notMerged(pull, m))
	}
	_, failure := Ask(ctx, c, abi.MergePull, m)
	for reads := 1; ; reads++ {
		if pull, err = Ask(ctx, c, abi.GetPull, abi.PullRef{Number: m.Number}); err != nil {
			return pull, cmp.Or(failure, err)
		}
		if pull.State != abi.PullOpen || pull.Head != m.Head {
			return pull, c.notMerged(pull, m)
		}
		if underWay := failure == nil || errors.Is(failure, rest.ErrUnanswered); !underWay || reads == rest.MaxTries {
			return pull, cmp.Or[error](failure, fault.Unavailable.New("the forge took the merge of pull request %d, but still shows it as open", m.Number).
				WithHint("Run the command again, to learn whether it has merged."))
		}
		if err := c.api.Sleep(ctx, rest.Backoff(reads)); err != nil {
			return pull, err
		}
	}
}

// notMerged says why a pull request is not merged at the head that was judged, or returns nil if it is.
func (c *Client) notMerged(pull abi.Pull, m abi.Merge) error {
	switch {
	case pull.Head != m.Head:
		return c.refusal(abi.RefusedHeadMoved, "the head of pull request %d is %.12s, not %.12s", m.Number, pull.Head, m.Head)
	case pull.State != abi.PullMerged:
		return c.refusal(abi.RefusedNotReady, "pull request %d is %s", m.Number, pull.State)
	}
	return nil
}
