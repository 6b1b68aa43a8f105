package pull

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sluice/sluice/host/automation/forge"
	"github.com/sluice/sluice/sdk/abi"
)

// Feedback is what people with write access want changed in a pull request.
type Feedback struct {
	// Wishes come oldest first.
	Wishes []Wish
	// Objectors are those whose request for changes stands.
	Objectors []string
}

// Wish is a review's text, a comment on a line, or a comment with `/sluice revise`.
type Wish struct {
	// Key is the same whenever it is read.
	Key string
	By  abi.Account
	// Path and Line are set for a comment on a line.
	Path string
	Line int
	Text string
	// Edited is true if someone else may have changed Text.
	Edited bool

	at time.Time
	// firm is true if its writer's approval does not withdraw it.
	firm bool
}

// Feedback reads that of a pull request which has been judged, and leaves out the wishes that have
// some keys. It leaves out all that bots, strangers and Sluice's own account have written, and what
// a reviewer has withdrawn by resolving it or by approving.
func (s *Service) Feedback(ctx context.Context, j *Judged, known []string) (f Feedback, _ error) {
	remarks, err := forge.Ask(ctx, s.Forge, abi.ListRemarks, j.Pull.Ref())
	if err != nil && !forge.Refused(err, abi.RefusedUnsupported) {
		return f, err
	}
	approved, last := map[string]time.Time{}, map[string]abi.PullReview{}
	for _, r := range j.Reviews {
		if r.State == abi.Approved {
			approved[r.Reviewer.Login] = r.At
		}
		if r.State != abi.Commented {
			last[r.Reviewer.Login] = r
		}
	}
	for _, wish := range j.wishes(remarks) {
		if at, approves := approved[wish.By.Login]; wish.Text == "" || slices.Contains(known, wish.Key) || approves && !wish.firm && !at.Before(wish.at) {
			continue
		}
		if heard, err := j.hears(ctx, wish.By); err != nil {
			return f, err
		} else if heard {
			f.Wishes = append(f.Wishes, wish)
		}
	}
	for login, r := range last {
		if r.State != abi.ChangesRequested {
			continue
		}
		if heard, err := j.hears(ctx, r.Reviewer); err != nil {
			return f, err
		} else if heard {
			f.Objectors = append(f.Objectors, login)
		}
	}
	slices.Sort(f.Objectors)
	return f, nil
}

// wishes returns all that could be one, whoever wrote it.
func (j *Judged) wishes(remarks []abi.Remark) (all []Wish) {
	for _, r := range j.Reviews {
		text, revise := wording(r.Body)
		if revise = revise && !r.Edited; r.State != abi.Dismissed {
			key := fmt.Sprintf("review %s %d %.4x", r.Reviewer.Login, r.At.Unix(), sha256.Sum256([]byte(r.Body)))
			all = append(all, Wish{Key: key, By: r.Reviewer, Text: text, Edited: r.Edited, at: r.At, firm: revise})
		}
	}
	for _, r := range remarks {
		if text, revise := wording(r.Body); !r.Resolved {
			all = append(all, Wish{Key: "remark " + r.ID, By: r.Author, Path: r.Path, Line: r.Line, Text: text, Edited: r.Edited, at: r.At, firm: revise && !r.Edited})
		}
	}
	for _, c := range j.Timeline.Comments {
		if text, revise := wording(c.Body); revise && !c.Edited {
			all = append(all, Wish{Key: "comment " + c.ID, By: c.Author, Text: text, at: c.At, firm: true})
		}
	}
	slices.SortStableFunc(all, func(a, b Wish) int { return a.at.Compare(b.at) })
	return all
}

// hears reports whether an account is a person's who may write.
func (j *Judged) hears(ctx context.Context, who abi.Account) (bool, error) {
	if who.Login == "" || who.Bot || strings.HasSuffix(strings.ToLower(who.Login), "[bot]") || forge.IsBy(abi.Comment{Author: who}, j.self) {
		return false, nil
	}
	permission, err := j.people.permissionOf(ctx, who)
	return permission.Includes(abi.PermissionWrite), err
}

// wording returns what a reader sees of a text, with no command but for the words of `/sluice revise`,
// and reports whether it gives that command.
func wording(body string) (text string, revise bool) {
	var b strings.Builder
	for line := range strings.Lines(hiddenText().ReplaceAllString(strings.ReplaceAll(body, "\r\n", "\n"), "")) {
		switch given := commandsIn(line); {
		case strings.EqualFold(strings.TrimSpace(line), "/sluice"):
		case given == nil || given[0].shown:
			b.WriteString(line)
		case given[0].verb == reviseVerb:
			b.WriteString(given[0].arguments + "\n")
		}
	}
	return strings.TrimSpace(b.String()), slices.ContainsFunc(commandsIn(body), func(c command) bool { return c.verb == reviseVerb && !c.shown })
}
