package land

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sluice/sluice/host/policy"
	"github.com/sluice/sluice/host/review/ci"
	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/sys/wait"
	"github.com/sluice/sluice/sdk/abi"
	"github.com/sluice/sluice/store"
)

// Forge holds pull requests, and moves their branches when the queue asks.
type Forge interface {
	Pull(ctx context.Context, number int) (abi.Pull, error)
	// Judge reads a pull request afresh, and fails with [fault.WrongStatus] unless it is open. Confirm
	// also posts the verdict, which the forge may require.
	Judge(ctx context.Context, number int) (*Pull, error)
	Confirm(ctx context.Context, number int) (*Pull, error)
	// Recall returns a merged pull request as it stood to an earlier commit of its base, and unjudged.
	Recall(ctx context.Context, pull abi.Pull, base string) (*Pull, error)
	// Tip fetches a branch, and returns its commit, or "" if it is gone.
	Tip(ctx context.Context, branch string) (string, error)
	// Merge returns the pull request once it is merged. After an [abi.ForgeRefusal] it is not, and after
	// any other error it may be.
	Merge(ctx context.Context, merge abi.Merge) (abi.Pull, error)
	// Close closes a pull request without a merge.
	Close(ctx context.Context, pull abi.Pull) error
	// Report says on a pull request what went wrong.
	Report(ctx context.Context, pull abi.Pull, headline string, why Grounds) error
}

// Pull is a pull request as the policy sees it.
type Pull struct {
	abi.Pull
	// Description is what people wrote of the body.
	Description string
	// ForwardOnly is true of a branch that is never rebased, and so resolves its conflicts in merges.
	// If those keep its commits from being replayed, it is squashed.
	ForwardOnly bool
	// Onto is the commit of the base that it is judged against.
	Onto      string
	Rules     *policy.Resolved
	Facts     ci.Facts
	Judgement *ci.Judgement
}

// PullQueue lands pull requests, one at a time. It is safe for concurrent use.
type PullQueue struct {
	Queue
	Forge Forge
	// Pause is the first wait for a forge that lags, and each further one is twice as long.
	Pause time.Duration
}

// maxPauses bounds the waits for one thing.
const maxPauses = 5

func (q PullQueue) pause(ctx context.Context, before int) error {
	return wait.For(ctx, q.Pause<<before)
}

// PullLanding is a pull request that is on its base.
type PullLanding struct {
	Number int    `json:"number"`
	URL    string `json:"url"`
	Head   string `json:"head"`
	Branch string `json:"branch"`
	Commit string `json:"commit"`
	// Tasks have landed with it.
	Tasks []string `json:"task_ids,omitempty"`
	// Warning is set if the forge has merged another tree than the one that was judged.
	Warning string `json:"warning,omitempty"`
	// Failure is set if that tree does not pass.
	Failure *Grounds `json:"failure,omitempty"`
}

// PullRefusal is a pull request that did not land, and why.
type PullRefusal struct {
	Number int    `json:"number"`
	URL    string `json:"url"`
	Head   string `json:"head"`
	Grounds
	// Ejected is true if it passes by itself, and could not be merged.
	Ejected bool `json:"ejected"`

	// unready is true if it does not pass by itself.
	unready bool
}

// PullReport is what became of some pull requests.
type PullReport struct {
	Landed  []*PullLanding `json:"landed"`
	Refused []*PullRefusal `json:"refused"`
	// Skipped were not named, and do not pass yet.
	Skipped []*PullRefusal `json:"skipped"`
}

// Land takes pull requests through the queue, each at the head that it has in the list. One that is ejected
// goes to the back once. Unless they were named, those that do not pass yet are only skipped. If any is
// refused, the report comes with an error. No agent may land.
func (q PullQueue) Land(ctx context.Context, pulls []abi.Pull, named bool) (report PullReport, err error) {
	report = PullReport{Landed: []*PullLanding{}, Refused: []*PullRefusal{}, Skipped: []*PullRefusal{}}
	if err := q.Caller.RefuseAgent("land a change"); err != nil {
		return report, err
	}
	var open []int
	for _, pull := range pulls {
		if pull.State == abi.PullOpen {
			open = append(open, pull.Number)
		}
	}
	settled, err := q.Settle(ctx, open)
	if report.Landed = append(report.Landed, settled...); err != nil {
		return report, err
	}
	pending := slices.DeleteFunc(slices.Clone(pulls), func(pull abi.Pull) bool {
		return slices.ContainsFunc(settled, func(l *PullLanding) bool { return l.Number == pull.Number })
	})
	for i, first := 0, len(pending); i < len(pending); i++ {
		pull := pending[i]
		landing, refusal, err := q.takeTurn(ctx, pull)
		switch {
		case landing != nil:
			report.Landed = append(report.Landed, landing)
		case err != nil:
		case refusal.Ejected && i < first:
			q.Progress(fmt.Sprintf("pull request #%d gets one more try: %s", pull.Number, refusal.Message))
			pending = append(pending, pull)
		case refusal.unready && !named:
			report.Skipped = append(report.Skipped, refusal)
		default:
			report.Refused = append(report.Refused, refusal)
			err = q.eject(ctx, pull, refusal)
		}
		if err != nil {
			return report, err
		}
	}
	return report, report.refusal()
}

// takeTurn lands or refuses one pull request, under its base's lock.
func (q PullQueue) takeTurn(ctx context.Context, pull abi.Pull) (landing *PullLanding, refusal *PullRefusal, _ error) {
	turn, err := q.awaitTurn(ctx, pull.Base)
	if err != nil {
		return nil, nil, err
	}
	defer turn.Release()
	ctx, end := turn.Bound(ctx)
	defer end()

	l := q.lineOf(pull)
	err = l.race(func() (err error) { landing, refusal, err = l.attempt(ctx); return })
	switch {
	case landing != nil:
	case errors.Is(err, fault.WrongStatus):
		return l.ended(ctx, err)
	case errors.Is(err, fault.Invalid), errors.Is(err, fault.TooLarge): // which is no reason to hold up the others
		return nil, l.hold(Failed, "it cannot be judged: "+err.Error(), fault.From(err).Hint), nil
	}
	return landing, refusal, err
}

// eject logs a pull request's last refusal and reports it there, if its own status does not show the cause.
func (q PullQueue) eject(ctx context.Context, pull abi.Pull, r *PullRefusal) error {
	if !r.Ejected {
		return nil
	}
	err := q.DB.Update(ctx, func(tx *store.Tx) error {
		return tx.AddEvent("pull.ejected", "", q.Caller.Name, struct {
			Number  int    `json:"number"`
			Head    string `json:"head"`
			Reason  Reason `json:"reason"`
			Message string `json:"message"`
		}{r.Number, r.Head, r.Reason, r.Message})
	})
	if err == nil {
		q.report(ctx, pull, fmt.Sprintf("Sluice tried twice, and did not merge commit %.12s", r.Head), r.Grounds)
	}
	return err
}

// report stops nothing if it fails, since the command's own output says as much.
func (q PullQueue) report(ctx context.Context, pull abi.Pull, headline string, why Grounds) {
	if err := q.Forge.Report(ctx, pull, headline, why); err != nil {
		q.Progress(fmt.Sprintf("cannot comment on pull request #%d: %v", pull.Number, err))
	}
}

// refusal returns nil if no pull request was refused.
func (r PullReport) refusal() error {
	if len(r.Refused) == 0 {
		return nil
	}
	worst := gravest(r.Refused)
	if len(r.Refused) == 1 {
		return worst.code().New("pull request #%d did not land: %s", worst.Number, worst.Message).WithHint("%s", worst.Hint)
	}
	numbers := make([]string, len(r.Refused))
	for i, refusal := range r.Refused {
		numbers[i] = fmt.Sprint("#", refusal.Number)
	}
	return worst.code().New("%d pull requests did not land: %s", len(numbers), strings.Join(numbers, ", ")).WithHint("Mend what is said of each, and land again.")
}
