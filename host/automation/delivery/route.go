package delivery

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/sluice/sluice/host/automation/pull"
	"github.com/sluice/sluice/store"
)

// Work is a run on its way to its target.
type Work struct {
	Run, Title string
	// Pull and PullURL are set once it has a pull request.
	Pull     int
	PullURL  string
	Delivery store.Delivery
	// Issue is the one that it delivers. A job's work has none.
	Issue *store.Issue
	// Hold has patterns of the files that only a person may merge. So it is with any file outside Only, unless that is empty.
	Hold, Only []string
}

// WorkOf returns that of an issue, as the issue now stands.
func WorkOf(issue *store.Issue) Work {
	return Work{Run: issue.Run, Title: issue.Title, Pull: issue.Pull, PullURL: issue.PullURL, Delivery: issue.Delivery, Issue: issue}
}

// branch is its pull request's.
func (w Work) branch() string {
	if w.Issue == nil {
		return pull.JobBranches + w.Run
	}
	return pull.IssueBranches + w.Run
}

// Route takes [Work] to its target: [Service] through a pull request, and [Local]
// through this clone's queue. Each method can be killed and called again. None changes the work.
type Route interface {
	// Offer shows people the work of a run that has succeeded, and adds to what it has shown before.
	// It fails with [ErrNoChange] or [ErrOvertaken], among others.
	Offer(ctx context.Context, w Work, own bool) (Offer, error)
	// Mark is the same until the work may stand otherwise, and costs no request. It is "" if that is not known.
	Mark(ctx context.Context, w Work) (string, error)
	// End says whether the work has been merged or turned down.
	End(ctx context.Context, w Work) (End, error)
	// Inspect says how the work stands, leaving out what has been heeded.
	Inspect(ctx context.Context, w Work) (Standing, error)
	// Merge takes work that is ready through the queue, and says how it then stands. Admit has the last word.
	// It fails with [ErrWithheld] rather than merge a file that the work holds.
	Merge(ctx context.Context, w Work, ready Standing, admit func(context.Context) error) (Standing, error)
	// Rejoin puts the run's branch where people have left the work, so that a correction starts from there.
	Rejoin(ctx context.Context, w Work) (Upstream, error)
}

var (
	// ErrNoChange means that a run brings nothing to its target.
	ErrNoChange = errors.New("the run has changed nothing")
	// ErrOvertaken means that people have changed the branch during a correction, which does not fit it any more.
	ErrOvertaken = errors.New("the branch was changed during the correction")
	// ErrWithheld means that something has called a merge off. The next look finds out what.
	ErrWithheld = errors.New("it may no longer be merged")
)

// Offer is where people find some work.
type Offer struct {
	Branch string
	// Number and URL are the pull request's, if there is one.
	Number int
	URL    string
}

// End is zero while some work is open.
type End struct {
	// Commit has merged it into Branch.
	Commit, Branch string
	// Declined is true if its pull request was closed or, for a job's work that has none, its branch deleted.
	Declined bool
}

// Upstream is the commit that a target is at.
type Upstream struct{ Branch, Commit string }

// Standing is how some work stands. It is ready to be merged if it has no End, no Faults and no Hold.
type Standing struct {
	End End
	// Faults are what one correction should mend.
	Faults []Fault
	// Hold says what else it waits for, and NeedsPerson whether only a person can give that.
	Hold        string
	NeedsPerson bool
	// Within, unless it is zero, is how soon it may stand otherwise with the same mark.
	Within time.Duration
	// Heeded names what has been dealt with on the way, and need not be again.
	Heeded []string
	// Heads, unless it is nil, replaces [store.Delivery.Heads].
	Heads []store.Head

	// head and base are the commits that were inspected, and target the branch of base.
	head, base, target string
}

// Fault is something that an agent can mend.
type Fault struct {
	// Key is the same for as long as it is the same fault.
	Key string
	// Reason is as in "a conflict with main".
	Reason string
	// Text is for the agents. It is empty if the run finds out for itself, by taking in its target.
	Text string
	// By is the person who asks for Text, if one does.
	By string
}

// hold makes the work wait, unless it has a reason to already.
func (s *Standing) hold(why string, needsPerson bool) {
	if s.Hold == "" {
		s.Hold, s.NeedsPerson = why, needsPerson
	}
}

// blame adds a fault. If a correction has been for that very fault, another would only repeat it.
func (s *Standing) blame(w Work, f Fault) {
	if slices.Contains(w.Delivery.Heeded, f.Key) {
		s.hold("a correction for "+f.Reason+" has changed nothing", true)
	} else {
		s.Faults = append(s.Faults, f)
	}
}

// behind is a fault that shows only once the work is merged with its target.
func (s *Standing) behind(reason string) Fault {
	return Fault{Key: fmt.Sprintf("merge %.12s %.12s", s.head, s.base), Reason: reason}
}
