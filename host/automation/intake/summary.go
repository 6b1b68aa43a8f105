package intake

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/sluice/sluice/host/automation/forge"
	"github.com/sluice/sluice/host/sys/safetext"
	"github.com/sluice/sluice/sdk/abi"
	"github.com/sluice/sluice/store"
)

const (
	summaryKey = "summary"
	// deliveredLine is how a new store learns that an issue has been delivered, so it must never
	// change. No text of another's can give it, since that is defused and has no bold.
	deliveredLine = "**Sluice has delivered this issue, and will not take it again.**"
	maxNoteBytes  = 1000
)

// tell queues the summaries that have changed, and sends them. They are screened by gates, which
// cannot run in the transaction that changed them.
func (s *Service) tell(ctx context.Context) error {
	issues, err := store.Read(ctx, s.DB, func(tx *store.Tx) ([]store.Issue, error) { return tx.UntoldIssues(s.source()) })
	errs := []error{err}
	for _, issue := range issues {
		shown := issue
		if shown.Note != "" && !s.Queue.Memory.Admits(ctx, publicNote(shown)) {
			shown.Note = "the reason is left out, since it may hold a secret; `sluice status` has it"
		}
		issue.Untold = false
		errs = append(errs, about(&issue, s.DB.Update(ctx, func(tx *store.Tx) error {
			if err := tx.SaveIssue(&issue); err != nil || issue.Labeller == "" {
				return err
			}
			return s.Source.QueueIssue(tx, forge.IssueWrite{Number: issue.Number, Comment: &forge.IssueComment{Key: summaryKey, Body: summary(shown)}})
		})))
	}
	if s.listed != nil {
		errs = append(errs, s.Source.Flush(ctx, s.DB))
	}
	return errors.Join(errs...)
}

// summary returns the text of an issue's one comment. It is empty until a writer has set a label.
func summary(issue store.Issue) string {
	if issue.Labeller == "" {
		return ""
	}
	parts := []string{headline(issue)}
	if note := publicNote(issue); note != "" {
		parts[0] += " " + forge.DefuseLine(safetext.Sentence(note))
	}
	if issue.Stage == store.IssueWaiting && issue.Blocked != 0 { // the note is Sluice's own, and its blockers are to be links
		parts[0] = strings.ReplaceAll(parts[0], "#\u200b", "#")
	}
	switch {
	case issue.PullURL != "":
		parts = append(parts, "Pull request: "+link(issue.PullURL))
	case issue.Stage == store.IssueAdvised && issue.Brief != nil:
		parts = append(parts, "The brief is in a comment below.")
	case issue.Stage == store.IssueAsking && issue.Asked.Body != "":
		parts = append(parts, "The question and its options are in a comment of their own.")
	case issue.Delivery.Branch != "":
		parts = append(parts, "Branch: "+forge.Code(issue.Delivery.Branch))
	}
	switch {
	case issue.Delivered:
		parts = append(parts, deliveredLine)
	case issue.Stage == store.IssueDropped && !strings.Contains(issue.Note, "write access"): // or the note says so
		parts = append(parts, "It is taken again if someone with write access sets the label "+forge.Code(issue.Label)+" anew.")
	}
	if issue.Run != "" {
		account := "Run " + forge.Code(issue.Run) + "."
		if issue.Cost > 0 {
			account += " This issue has cost " + forge.DefuseLine(issue.Cost.String()) + "."
		}
		parts = append(parts, account)
	}
	return strings.Join(parts, "\n\n")
}

func headline(issue store.Issue) string {
	switch {
	case issue.Stage == store.IssueWorking && issue.Lane == store.LaneAdvisory:
		return "**Sluice is refining this issue.**"
	case issue.Stage == store.IssueWorking && issue.Delivered:
		return "**Sluice is correcting its work.**"
	}
	return "**" + map[store.Stage]string{
		store.IssueWaiting:  "Sluice has this issue in line.",
		store.IssueWorking:  "Sluice is working on this issue.",
		store.IssueAsking:   "Sluice needs a person.",
		store.IssueProposed: "Sluice has proposed a change.",
		store.IssueMerged:   "The change is merged.",
		store.IssueAdvised:  "Sluice has refined this issue.",
		store.IssueDropped:  "Sluice is not working on this issue.",
	}[issue.Stage] + "**"
}

// publicNote leaves out why a run cannot start, which may name this machine's files and accounts.
func publicNote(issue store.Issue) string {
	if strings.HasPrefix(issue.Note, cannotStart) {
		return "its run cannot be started now, and `sluice status` says why"
	}
	return safetext.Abridge(issue.Note, maxNoteBytes)
}

// link returns an address that the forge has given, such that it can be nothing but a link.
func link(url string) string {
	return "<" + strings.NewReplacer("<", "%3C", ">", "%3E", " ", "%20").Replace(safetext.Squeeze(url)) + ">"
}

// saysDelivered reports whether Sluice has said so in a comment of its own.
func saysDelivered(comments []abi.Comment, self abi.Account) bool {
	return slices.ContainsFunc(comments, func(c abi.Comment) bool {
		return self.Is(c.Author) && slices.Contains(safetext.Lines(c.Body), deliveredLine)
	})
}
