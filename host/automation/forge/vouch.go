package forge

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sluice/sluice/host/automation/rest"
	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/sdk/abi"
)

// Vouch says who stands behind an issue's present text.
type Vouch struct {
	Issue    abi.ForgeIssue
	Comments []abi.Comment
	// Label is the one that counts, as the caller spelled it, or "" if the issue has none of them.
	Label string
	// By set it last, At that time by the source's clock. They are zero if the source does not say.
	By abi.Account
	At time.Time
	// Own is true if By is the account that Sluice acts as, which a person may use too.
	Own bool
	// MayWrite is true if By may write and is no bot. AuthorMayWrite is the same for the issue's author.
	MayWrite, AuthorMayWrite bool
	// Doubt is "" if By may write, and only people who may write have changed the text since.
	// Otherwise it says why the issue must not be taken, and what to do.
	Doubt string
	// Unproven is true if the only Doubt is activity after the label, which may have been an edit.
	Unproven bool
	// Parent and ChildKey are set if Sluice opened the issue as a [Child].
	Parent   int
	ChildKey string
}

// Vouched reads an issue and judges its labels among the given ones. The last that was set counts,
// unless it is in doubt and another is not.
//
// On a source that keeps no record of edits, any activity after the label puts the text of an author
// who may not write in doubt, so the caller keeps the text and asks before it comments.
func (c *Client) Vouched(ctx context.Context, number int, labels []string) (Vouch, error) {
	self, err := c.Self(ctx)
	if err != nil {
		return Vouch{}, err
	}
	issue, history, err := c.readIssue(ctx, abi.IssueRef{Number: number})
	if err != nil {
		return Vouch{}, err
	}
	w := &witness{ctx: ctx, client: c, self: self, issue: issue, history: history, writers: map[abi.Account]bool{}}
	var vouches []Vouch
	for _, label := range labels {
		if issue.Has(label) {
			vouches = append(vouches, w.vouch(label))
		}
	}
	slices.SortStableFunc(vouches, func(a, b Vouch) int { return b.At.Compare(a.At) })
	v := Vouch{Doubt: "It has none of the labels."}
	if len(vouches) > 0 {
		v = vouches[max(0, slices.IndexFunc(vouches, func(v Vouch) bool { return v.Doubt == "" }))]
		v.AuthorMayWrite = w.mayWrite(issue.Author)
	}
	if w.err != nil {
		return Vouch{}, w.err
	}
	v.Issue, v.Comments = issue, history.Comments
	v.Parent, v.ChildKey = parentOf(issue, self)
	return v, nil
}

// readIssue returns an issue with a history that is no older, and that has no label for a newer text.
func (c *Client) readIssue(ctx context.Context, ref abi.IssueRef) (issue abi.ForgeIssue, history abi.IssueHistory, err error) {
	if issue, err = Ask(ctx, c, abi.GetIssue, ref); err != nil {
		return issue, history, err
	}
	for range rest.MaxTries {
		if history, err = Ask(ctx, c, abi.GetIssueHistory, ref); err != nil {
			return issue, history, err
		}
		before := issue
		if issue, err = Ask(ctx, c, abi.GetIssue, ref); err != nil || issue.Title == before.Title && issue.Body == before.Body && slices.Equal(issue.Labels, before.Labels) {
			return issue, history, err
		}
	}
	return issue, history, fault.Unavailable.New("%s changed each time that it was read", issue.Key).WithHint("Try again.")
}

// witness judges one issue. After an error, nobody may write.
type witness struct {
	ctx     context.Context
	client  *Client
	self    abi.Account
	issue   abi.ForgeIssue
	history abi.IssueHistory
	writers map[abi.Account]bool
	err     error
}

// mayWrite is false for a bot, whatever its rights: anyone may be able to set it off.
func (w *witness) mayWrite(who abi.Account) bool {
	if writes, asked := w.writers[who]; asked || w.err != nil || who.Bot || who.Login == "" {
		return writes
	}
	var permission abi.Permission
	permission, w.err = Ask(w.ctx, w.client, abi.GetPermission, who)
	w.writers[who] = permission.Includes(abi.PermissionWrite)
	return w.writers[who]
}

func (w *witness) vouch(label string) Vouch {
	v := Vouch{Label: label}
	for _, e := range w.history.Events {
		if strings.EqualFold(e.Value, label) && e.Kind == abi.Labelled {
			v.By, v.At = e.Actor, e.At
		} else if strings.EqualFold(e.Value, label) && e.Kind == abi.Unlabelled {
			v.By, v.At = abi.Account{}, time.Time{}
		}
	}
	v.Own, v.MayWrite = w.self.Is(v.By), w.mayWrite(v.By)
	switch {
	case v.By.Login == "" || v.At.IsZero():
		v.Doubt = "There is no record of who set the label."
	case v.By.Bot:
		v.Doubt = fmt.Sprintf("The label was set by %s, which is a bot.", v.By.Login)
	case !v.MayWrite:
		v.Doubt = fmt.Sprintf("The label was set by %s, who has no write access.", v.By.Login)
	default:
		if v.Doubt = w.editedSince(v.At); v.Doubt == "" && w.mayBeEditedSince(v.At) {
			const why = "The issue has changed since it was labelled, and there is no record that shows whether its author %s, who has no write access, edited the text."
			v.Doubt, v.Unproven = fmt.Sprintf(why, w.issue.Author.Login), true
		}
	}
	if v.Doubt != "" {
		v.Doubt += fmt.Sprintf(" Someone with write access must read the issue, remove the label %q and set it again.", label)
	}
	return v
}

// editedSince says how someone who may not write has changed the text since a time.
// An edit at that very time counts as a later one.
func (w *witness) editedSince(labelled time.Time) string {
	for _, e := range w.history.Events {
		switch {
		case e.Kind != abi.Edited || e.At.Before(labelled) || w.mayWrite(e.Actor):
		case e.Actor.Login == "":
			return "The issue was edited after it was labelled, and there is no record of who did it."
		default:
			return fmt.Sprintf("The issue was edited after it was labelled, by %s, who has no write access.", e.Actor.Login)
		}
	}
	return ""
}

// mayBeEditedSince reports whether an edit may have left no record. Besides writers, only its author
// can edit an issue. The label itself has moved Updated to its own second.
func (w *witness) mayBeEditedSince(labelled time.Time) bool {
	author := w.issue.Author
	stirred := w.issue.Updated.Truncate(time.Second).After(labelled) ||
		slices.ContainsFunc(w.history.Comments, func(c abi.Comment) bool { return author.Is(c.Author) && !c.At.Before(labelled) })
	return !w.history.AllEdits && stirred && !w.mayWrite(author)
}
