package forge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sluice/sluice/host/automation/outbox"
	"github.com/sluice/sluice/host/sys/lazy"
	"github.com/sluice/sluice/host/sys/safetext"
	"github.com/sluice/sluice/sdk/abi"
	"github.com/sluice/sluice/store"
)

const (
	// issueLife is how long a write to an issue waits for its source.
	issueLife = 30 * 24 * time.Hour
	// The longest texts that every forge takes, with room for a marker.
	maxTitleBytes, maxBodyBytes = 240, 60_000
)

// IssueWrite is one thing to be done to an issue: a comment, a change of labels, a child or its closing.
//
// Its texts are posted so that they mention nobody, close nothing and run no command. They keep
// their Markdown and their links to issues, so what others wrote must go through [Defuse] first.
type IssueWrite struct {
	Number  int           `json:"number"`
	Comment *IssueComment `json:"comment,omitempty"`
	Add     []string      `json:"add,omitempty"`
	Remove  []string      `json:"remove,omitempty"`
	Child   *Child        `json:"child,omitempty"`
	Close   bool          `json:"close,omitempty"`
}

// IssueComment is posted once for its issue and Key. A later one with that Key changes its text.
type IssueComment struct {
	Key  string `json:"key"`
	Body string `json:"body"`
}

// Child is a new issue, which is opened once for its parent and Key.
type Child struct {
	Key    string   `json:"key"`
	Title  string   `json:"title"`
	Body   string   `json:"body"`
	Labels []string `json:"labels,omitempty"`
}

// key starts with the issue's [series].
func (w IssueWrite) key() string {
	what := "closing"
	switch {
	case w.Comment != nil:
		what = "comment " + w.Comment.Key
	case w.Child != nil:
		what = "child " + w.Child.Key
	case len(w.Add)+len(w.Remove) > 0:
		what = fmt.Sprintf("labels %q without %q", w.Add, w.Remove)
	}
	return fmt.Sprintf("write to issue %d: %s", w.Number, what)
}

func series(key string) string {
	issue, _, _ := strings.Cut(key, ":")
	return issue
}

// split returns one write for each thing that w asks for.
func (w IssueWrite) split() (writes []IssueWrite) {
	if w.Child != nil {
		writes = append(writes, IssueWrite{Number: w.Number, Child: w.Child})
	}
	if w.Comment != nil {
		writes = append(writes, IssueWrite{Number: w.Number, Comment: w.Comment})
	}
	if len(w.Add)+len(w.Remove) > 0 {
		writes = append(writes, IssueWrite{Number: w.Number, Add: w.Add, Remove: w.Remove})
	}
	if w.Close {
		writes = append(writes, IssueWrite{Number: w.Number, Close: true})
	}
	return writes
}

// errHopeless marks a write to an issue that is given up.
var errHopeless = errors.New("it will not be tried again")

func (c *Client) issueOutbox(db *store.DB) outbox.Box[IssueWrite] {
	return outbox.Box[IssueWrite]{
		DB: db, Kind: "issues-" + c.siteID(), Deliver: c.deliverIssue, Series: series,
		Final: func(err error) bool { return errors.Is(err, errHopeless) },
	}
}

// isHopeless reports whether a write can never be made. A token that lacks a permission and a broken
// plugin are mended sooner or later, and a proxy may say "not found" for a source that is down.
func (c *Client) isHopeless(ctx context.Context, number int, failure error) bool {
	if !Refused(failure, abi.RefusedNotFound) {
		return Refused(failure, abi.RefusedUnsupported) || Refused(failure, abi.RefusedOther) && errors.As(failure, new(writeError))
	}
	if c.ReachIssues(ctx) != nil {
		return false
	}
	_, err := Ask(ctx, c, abi.GetIssue, abi.IssueRef{Number: number}) // the source may have come back just now
	return Refused(err, abi.RefusedNotFound)
}

// ReachIssues fails unless the source is up, and lets the credential read its issues.
func (c *Client) ReachIssues(ctx context.Context) error {
	self, err := c.Self(ctx)
	if err == nil {
		_, err = Ask(ctx, c, abi.ListIssues, abi.IssueQuery{Author: self, Most: 1})
	}
	return err
}

// writeError is the failure of a write itself, and not of the reading that comes before it.
type writeError struct{ error }

func (e writeError) Unwrap() error { return e.error }

// send is [Ask] for an operation that writes.
func send[In, Out any](ctx context.Context, c *Client, op abi.ForgeOperation[In, Out], args In) (Out, error) {
	out, err := Ask(ctx, c, op, args)
	if err != nil {
		err = writeError{err}
	}
	return out, err
}

// QueueIssue queues writes, which [Client.Drain] makes in their order for each issue. One that
// replaces a queued comment's text goes to the end.
func (c *Client) QueueIssue(tx *store.Tx, writes ...IssueWrite) error {
	var effects []outbox.Effect[IssueWrite]
	for _, whole := range writes {
		for _, w := range whole.split() {
			effects = append(effects, outbox.Effect[IssueWrite]{Key: w.key(), Payload: w, Life: issueLife})
		}
	}
	return c.issueOutbox(nil).Put(tx, effects...)
}

// Flush tries the queued writes to issues, even those that wait after a failure.
func (c *Client) Flush(ctx context.Context, db *store.DB) error { return c.issueOutbox(db).Flush(ctx) }

// IssueQueued reports whether a write to an issue is still to be made. Zero stands for any issue.
func (c *Client) IssueQueued(tx *store.Tx, number int) (bool, error) {
	queued, err := tx.QueuedEffects(c.issueOutbox(nil).Kind)
	wanted := series(IssueWrite{Number: number}.key())
	return slices.ContainsFunc(queued, func(e store.QueuedEffect) bool { return number == 0 || series(e.Key) == wanted }), err
}

// ChildNumber returns the number of a [Child], or zero until it has been opened.
func (c *Client) ChildNumber(tx *store.Tx, parent int, key string) (int, error) {
	row, err := tx.Outgoing(c.issueOutbox(nil).Kind, IssueWrite{Number: parent, Child: &Child{Key: key}}.key())
	if err != nil || row.Receipt == "" {
		return 0, err
	}
	return strconv.Atoi(row.Receipt)
}

// deliverIssue makes a write, unless it finds it made. The receipt is a comment's id, or a child's number.
func (c *Client) deliverIssue(ctx context.Context, w IssueWrite, receipt string) (string, error) {
	err := c.insist(ctx, func() (err error) {
		switch {
		case w.Comment != nil:
			receipt, err = c.commentOnIssue(ctx, w.Number, *w.Comment, receipt)
		case w.Child == nil:
			err = c.changeIssue(ctx, w)
		case receipt == "":
			receipt, err = c.openChild(ctx, w.Number, *w.Child)
		}
		return err
	})
	if err != nil && c.isHopeless(ctx, w.Number, err) {
		err = fmt.Errorf("%s: %w; %w", w.key(), err, errHopeless)
	}
	return receipt, err
}

// marked returns a text to post. Nothing in it can pass for a marker but the one at its end.
func marked(body, marker string) string {
	return strings.TrimSpace(safetext.Excerpt(disarm(body), maxBodyBytes)) + "\n\n" + marker
}

func commentMarker(key string) string { return "<!-- sluice comment " + url.QueryEscape(key) + " -->" }

func childMarker(parent int, key string) string {
	return fmt.Sprintf("<!-- sluice child %d %s -->", parent, url.QueryEscape(key))
}

var anyChildMarker = lazy.Regexp(`<!-- sluice child (\d+) (\S*) -->`)

// parentOf returns the parent and the key of a [Child], or zero for any other issue.
func parentOf(issue abi.ForgeIssue, self abi.Account) (parent int, key string) {
	if found := anyChildMarker().FindStringSubmatch(issue.Body); found != nil && self.Is(issue.Author) {
		parent, _ = strconv.Atoi(found[1]) // someone has changed a marker that does not parse, and it names no child
		key, _ = url.QueryUnescape(found[2])
	}
	return parent, key
}

// commentOnIssue returns the comment's id. It makes a new one only when it has just seen that there
// is none. The stored id finds one from which someone has removed the marker.
func (c *Client) commentOnIssue(ctx context.Context, number int, comment IssueComment, stored string) (id string, _ error) {
	self, err := c.Self(ctx)
	if err != nil {
		return stored, err
	}
	history, err := Ask(ctx, c, abi.GetIssueHistory, abi.IssueRef{Number: number})
	if err != nil {
		return stored, err
	}
	marker := commentMarker(comment.Key)
	own := findOwn(history.Comments, self, marker, stored)
	draft := abi.CommentDraft{Number: number, ID: own.ID, Body: marked(comment.Body, marker)}
	if own.ID != "" && strings.TrimSpace(own.Body) == strings.TrimSpace(draft.Body) {
		return own.ID, nil
	}
	put, err := send(ctx, c, abi.CommentOnIssue, draft)
	return cmp.Or(put.ID, own.ID), err
}

func (c *Client) openChild(ctx context.Context, parent int, child Child) (number string, _ error) {
	self, err := c.Self(ctx)
	if err != nil {
		return "", err
	}
	opened, err := Ask(ctx, c, abi.ListIssues, abi.IssueQuery{Author: self})
	if err != nil {
		return "", err
	}
	for _, issue := range opened {
		if of, key := parentOf(issue, self); of == parent && key == child.Key {
			return strconv.Itoa(issue.Number), nil
		}
	}
	issue, err := send(ctx, c, abi.OpenIssue, abi.IssueDraft{
		Title: safetext.Excerpt(DefusePlain(safetext.Squeeze(child.Title)), maxTitleBytes),
		Body:  marked(child.Body, childMarker(parent, child.Key)), Labels: child.Labels,
	})
	if err != nil {
		return "", err
	}
	return strconv.Itoa(issue.Number), nil
}

// changeIssue labels or closes an issue, as far as it is not so already.
func (c *Client) changeIssue(ctx context.Context, w IssueWrite) error {
	ref := abi.IssueRef{Number: w.Number}
	issue, err := Ask(ctx, c, abi.GetIssue, ref)
	change := abi.Relabelling{
		Number: w.Number,
		Add:    slices.DeleteFunc(slices.Clone(w.Add), issue.Has),
		Remove: slices.DeleteFunc(slices.Clone(w.Remove), func(label string) bool { return !issue.Has(label) }),
	}
	switch {
	case err != nil:
	case len(change.Add)+len(change.Remove) > 0:
		_, err = send(ctx, c, abi.LabelIssue, change)
	case w.Close && !issue.Closed:
		_, err = send(ctx, c, abi.CloseIssue, ref)
	}
	return err
}
