package delivery

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sluice/sluice/host/automation/forge"
	"github.com/sluice/sluice/host/automation/pull"
	"github.com/sluice/sluice/host/knowledge/extract"
	"github.com/sluice/sluice/host/policy/gate"
	"github.com/sluice/sluice/host/review"
	"github.com/sluice/sluice/host/review/land"
	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/work"
	"github.com/sluice/sluice/sdk/abi"
	"github.com/sluice/sluice/store"
)

// A forge gives update times in seconds, so what has just been updated may change again with the same mark.
const settleTime = 3 * time.Second

// Mark is part of [Route].
func (s *Service) Mark(ctx context.Context, w Work) (string, error) {
	return store.Read(ctx, s.queue.DB, func(tx *store.Tx) (string, error) { return tx.WatchedMark(strconv.Itoa(w.Pull)) })
}

// End is part of [Route].
func (s *Service) End(ctx context.Context, w Work) (End, error) {
	if end, err := s.recorded(ctx, w); err != nil || end != (End{}) {
		return end, err
	}
	p, err := s.queue.Forge.Pull(ctx, w.Pull)
	if p.State == abi.PullMerged {
		return End{Commit: cmp.Or(p.Merged, p.Head), Branch: p.Base}, err
	}
	if forge.Refused(err, abi.RefusedNotFound) { // a token that has lost the repository is told the same
		if _, err = forge.Ask(ctx, s.forge, abi.ListPulls, abi.PullQuery{State: abi.PullOpen, Most: 1}); err == nil {
			p.State = abi.PullClosed
		}
	}
	return End{Declined: p.State == abi.PullClosed}, err
}

// recorded returns the end that the store knows of, once a merge that was cut short has been settled.
func (s *Service) recorded(ctx context.Context, w Work) (End, error) {
	if _, err := s.queue.FinishMerge(ctx, w.Pull); err != nil {
		return End{}, err
	}
	p, err := store.Read(ctx, s.queue.DB, func(tx *store.Tx) (store.Proposal, error) { return tx.Proposal("run " + w.Run) })
	return End{Commit: p.Merged, Branch: p.MergedInto}, err
}

// Inspect is part of [Route]. It posts the verdict, and mends a body that has lost its closing line.
func (s *Service) Inspect(ctx context.Context, w Work) (Standing, error) {
	if end, err := s.recorded(ctx, w); err != nil || end != (End{}) {
		return Standing{End: end}, err
	}
	j, err := s.pulls.Check(ctx, w.Pull)
	if errors.Is(err, fault.WrongStatus) || errors.Is(err, fault.NotFound) {
		if end, endErr := s.End(ctx, w); end != (End{}) {
			return Standing{End: end}, endErr
		}
	}
	if err != nil {
		return Standing{}, err
	}
	in := &inspection{Service: s, work: w, j: j, Standing: Standing{head: j.Head, base: j.Base, target: j.Pull.Base}}
	if in.Heads = w.Delivery.Heads; len(in.Heads) == 0 || in.Heads[len(in.Heads)-1].Commit != j.Head {
		in.Heads = append(slices.Clip(in.Heads), store.Head{Commit: j.Head, At: store.TimeOf(time.Now())})
	}
	if time.Since(j.Pull.Updated) < settleTime {
		in.Within = time.Nanosecond
	}
	for _, look := range []func(context.Context) error{in.body, in.feedback, in.fit, in.results, in.verdict, in.absentJobs} {
		if err := look(ctx); err != nil {
			return Standing{}, err
		}
	}
	return in.Standing, nil
}

// inspection finds how the pull request of some work stands.
type inspection struct {
	*Service
	Standing
	work Work
	j    *pull.Judged
}

func (in *inspection) body(ctx context.Context) error {
	p, err := store.Read(ctx, in.queue.DB, func(tx *store.Tx) (store.Proposal, error) { return tx.Proposal("run " + in.work.Run) })
	if err != nil {
		return err
	}
	if p.Base != in.target {
		in.hold("its base has been changed to "+in.target, true)
	}
	key := func(body string) string { return fmt.Sprintf("body %.6x", sha256.Sum256([]byte(body))) }
	if hasClosingLines(in.j.Pull.Body, p) || slices.Contains(in.work.Delivery.Heeded, key(in.j.Pull.Body)) {
		return nil
	}
	body, kept, err := in.mendBody(ctx, in.work)
	if errors.Is(err, fault.TooLarge) {
		body, err = in.j.Pull.Body, nil
	}
	if !kept { // writing it again would not help, and Sluice closes the issue in any case
		in.Heeded = append(in.Heeded, key(body))
	}
	return err
}

func (in *inspection) feedback(ctx context.Context) error {
	f, err := in.pulls.Feedback(ctx, in.j, in.work.Delivery.Heeded)
	if err != nil {
		return err
	}
	var reviews []store.PullReview
	for _, wish := range f.Wishes {
		// An agent has named the file, so its name must not read as a sentence of the person's.
		where, path := "the pull request", strings.ReplaceAll(strconv.Quote(wish.Path), " ", `\x20`)
		if wish.Line > 0 {
			where = fmt.Sprintf("line %d of %s", wish.Line, path)
		} else if wish.Path != "" {
			where = path
		}
		fault := Fault{Key: wish.Key, Reason: "the review by " + wish.By.Login, Text: fmt.Sprintf("%s wrote on %s:\n\n%s", wish.By.Login, where, wish.Text)}
		if !wish.Edited {
			fault.By = wish.By.Login
			reviews = append(reviews, store.PullReview{Key: wish.Key, Base: in.j.Change.Base, Head: in.head, Reviewer: fault.By, Path: wish.Path, Line: wish.Line, Text: wish.Text})
		}
		in.Faults = append(in.Faults, fault)
	}
	if f.Objectors != nil {
		in.hold("it waits for "+strings.Join(f.Objectors, " and ")+", who requested changes, to review it again", true)
	}
	return extract.KeepPullReviews(ctx, in.queue.DB, in.work.Run, reviews)
}

func (in *inspection) fit(ctx context.Context) error {
	adds, conflicts, err := addsTo(ctx, in.queue.Repo, in.base, in.head)
	if len(conflicts) > 0 {
		in.blame(in.work, in.behind("a conflict with "+in.target))
	} else if !adds {
		in.hold("it no longer brings any change to "+in.target+", and can be closed", true)
	}
	return err
}

// verdict finds what the gates refuse in a file, which an agent can mend, and what else they wait for.
func (in *inspection) verdict(context.Context) error {
	if in.j.Pull.Draft {
		in.hold("it is a draft", true)
	}
	for _, ruling := range in.j.Gates {
		if ruling.Effect() == abi.Pass {
			continue
		}
		inFile := slices.ContainsFunc(ruling.Findings, func(f abi.Finding) bool { return f.Path != "" })
		if inFile && ruling.Effect() == abi.Fail && ruling.Broken == "" && !slices.Contains([]string{"approvals", "owners", "checks"}, ruling.Plugin) {
			in.blame(in.work, Fault{
				Key: fmt.Sprintf("gate %.12s %s", in.head, ruling.Gate), Reason: "the refusal by gate " + ruling.Gate,
				Text: review.DescribeRefusal("The policy refuses the pull request.", work.RulingsOf([]gate.Ruling{ruling}), nil),
			})
		}
		why := "gate " + ruling.Gate + " holds it"
		if len(ruling.Findings) > 0 {
			why += ": " + headline(ruling.Findings[0].Message)
		}
		in.hold(why, true)
	}
	return nil
}

var errFeedback = errors.New("a review has come")

// Merge is part of [Route].
func (s *Service) Merge(ctx context.Context, w Work, st Standing, admit func(context.Context) error) (Standing, error) {
	queue := s.queue
	queue.Forge = merger{queue.Queue, s.pulls, func(ctx context.Context, j *pull.Judged) error {
		if f, err := s.pulls.Feedback(ctx, j, w.Delivery.Heeded); err != nil || len(f.Wishes)+len(f.Objectors) > 0 {
			return cmp.Or(err, errFeedback)
		}
		if err := w.requireFree(ctx, queue.Repo, j.Base, j.Head); err != nil {
			return err
		}
		return admit(ctx)
	}}
	p := abi.Pull{Number: w.Pull, URL: w.PullURL, State: abi.PullOpen, Base: st.target, Head: st.head}
	report, err := queue.Land(ctx, []abi.Pull{p}, true)
	if i := slices.IndexFunc(report.Landed, func(l *land.PullLanding) bool { return l.Number == p.Number }); i >= 0 && err == nil {
		return Standing{End: End{Commit: report.Landed[i].Commit, Branch: report.Landed[i].Branch}}, nil
	}
	if errors.Is(err, errFeedback) {
		return s.Inspect(ctx, w)
	} else if len(report.Refused) == 0 {
		return st, err
	}
	r := report.Refused[0]
	if st.base, err = s.queue.Forge.Tip(ctx, st.target); err != nil {
		return st, err
	}
	current, err := s.queue.Repo.Has(ctx, st.head, st.base)
	switch {
	case r.Reason == land.Conflict:
		st.blame(w, st.behind("a conflict with "+st.target))
	case r.Reason == land.Failed && r.Ejected && !current && len(r.Checks) > 0:
		st.blame(w, st.behind("checks that fail once it is merged into "+st.target))
	case r.Reason == land.Failed && r.Ejected:
		st.blame(w, Fault{Key: fmt.Sprintf("queue %.12s", st.head), Reason: "the queue's refusal", Text: review.DescribeRefusal(r.Message, r.Gates, r.Checks)})
	case r.Reason == land.Moved || r.Reason == land.Closed:
		st.Hold, st.Within = r.Message, time.Nanosecond
	default:
		st.hold("the queue has not merged it, since "+headline(r.Message), true)
	}
	return st, err
}
