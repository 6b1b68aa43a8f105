package api

import (
	"context"
	"time"

	"github.com/sluice/sluice/host"
	"github.com/sluice/sluice/host/policy"
	"github.com/sluice/sluice/host/policy/change"
	"github.com/sluice/sluice/host/review"
	"github.com/sluice/sluice/host/review/land"
	"github.com/sluice/sluice/host/work"
)

var survey = declare("work/survey", anyone, func(ctx context.Context, h *host.Host, in work.Ref) (review.Survey, error) {
	return h.Review.Survey(ctx, in.ID)
})

// freeze is a client's part of a submission or a diff.
func (d *Desk) freeze(ctx context.Context, id string) (v review.Survey, frozen *change.Frozen, rules *policy.Applied, err error) {
	if err := d.Local.Refresh(ctx); err != nil {
		return v, nil, nil, err
	}
	if rules, err = d.Local.Policies.Active(ctx); err != nil {
		return v, nil, nil, err
	}
	v, frozen, err = review.Freeze(ctx, d.repo(), rules, func() (review.Survey, error) { return survey(ctx, d, work.Ref{ID: id}) })
	return v, frozen, rules, err
}

type withholdRequest struct {
	work.Proof
	review.Withheld
}

var withhold = declare("work/withhold", implementers, func(ctx context.Context, h *host.Host, in withholdRequest) (review.Outcome, error) {
	return h.Review.Withhold(ctx, in.Proof, in.Withheld)
})

type submitRequest struct {
	work.Proof
	review.Parcel
	AllowEmpty bool `json:"allow_empty,omitzero"`
}

var submitSent = declare("work/submit", implementers, func(ctx context.Context, h *host.Host, in submitRequest) (review.Outcome, error) {
	return h.Review.SubmitSent(ctx, in.Proof, in.Parcel, in.AllowEmpty)
})

// Submit is [review.Service.Submit].
func (d *Desk) Submit(ctx context.Context, proof work.Proof, allowEmpty bool) (review.Outcome, error) {
	if !d.Remote() {
		if err := d.Local.Queue().Recover(ctx); err != nil { // a desk may have been open for long
			return review.Outcome{}, err
		}
		return d.Local.Review.Submit(ctx, proof, allowEmpty)
	}
	const sendingTime = time.Minute
	if err := d.KeepAlive(ctx, proof, sendingTime); err != nil { // which also sends nothing for a claim that is lost
		return review.Outcome{}, err
	}
	v, frozen, rules, err := d.freeze(ctx, proof.ID)
	if err == nil {
		err = review.RequireRemote(rules)
	}
	if err != nil {
		return review.Outcome{}, err
	}
	if withheld, err := d.Local.Review.Screen(ctx, rules, v, frozen); err != nil {
		return review.Outcome{}, err
	} else if withheld != nil {
		return withhold(ctx, d, withholdRequest{proof, *withheld})
	}
	if err := rules.Depot(d.repo()).Send(ctx, frozen); err != nil {
		return review.Outcome{}, err
	}
	parcel := review.Parcel{Head: frozen.Head, Author: frozen.Author, LeftOut: frozen.LeftOut}
	for _, commit := range frozen.Commits {
		parcel.Commits = append(parcel.Commits, commit.ID)
	}
	return submitSent(ctx, d, submitRequest{proof, parcel, allowEmpty})
}

// shown is a diff, with the task as it stood.
type shown struct {
	review.Diff
	Of work.Task `json:"task"`
}

var diff = declare("work/diff", anyone, func(ctx context.Context, h *host.Host, in work.Ref) (shown, error) {
	diff, err := h.Review.Diff(ctx, in.ID)
	return shown{diff, diff.Of}, err
})

// Diff is [review.Service.Diff].
func (d *Desk) Diff(ctx context.Context, id string) (review.Diff, error) {
	if d.Remote() {
		if now, err := d.Report(ctx, id); err != nil {
			return review.Diff{}, err
		} else if now.Status != work.InReview && now.Status != work.Done {
			return d.openDiff(ctx, now.Task)
		}
	}
	got, err := diff(ctx, d, work.Ref{ID: id})
	got.Diff.Of = got.Of
	return got.Diff, err
}

func (d *Desk) openDiff(ctx context.Context, task work.Task) (review.Diff, error) {
	_, frozen, rules, err := d.freeze(ctx, task.ID)
	if err != nil {
		return review.Diff{}, err
	}
	open, err := review.Show(ctx, rules, d.repo(), review.Change{Base: frozen.Base, Head: frozen.Head, LeftOut: frozen.LeftOut})
	open.Task, open.Of = task.ID, task
	return open, err
}

type approveRequest struct {
	work.Ref
	review.Opinion
}

var approveTyped = declare("work/approve", reviewers, func(ctx context.Context, h *host.Host, in approveRequest) (review.Outcome, error) {
	return h.ApproveFromShell(ctx, in.Ref, in.Opinion)
})

// ApproveFromShell is [host.Host.ApproveFromShell].
func (d *Desk) ApproveFromShell(ctx context.Context, ref work.Ref, opinion review.Opinion) (review.Outcome, error) {
	if d.Remote() {
		var err error
		if d, err = d.FromShell(ctx); err != nil {
			return review.Outcome{}, err
		}
	}
	return approveTyped(ctx, d, approveRequest{ref, opinion})
}

// Approve is [review.Service.Approve] in the caller's own name.
func (d *Desk) Approve(ctx context.Context, ref work.Ref, opinion review.Opinion) (review.Outcome, error) {
	if opinion.Reviewer = d.Name(); d.Remote() || d.Local.Caller().Authenticated {
		return approveTyped(ctx, d, approveRequest{ref, opinion})
	}
	return d.Local.Review.Approve(ctx, ref, opinion)
}

var recheck = declare("work/recheck", workers, func(ctx context.Context, h *host.Host, in work.Ref) (review.Outcome, error) {
	return h.Review.Recheck(ctx, in)
})

// Recheck is [review.Service.Recheck].
func (d *Desk) Recheck(ctx context.Context, ref work.Ref) (review.Outcome, error) {
	return recheck(ctx, d, ref)
}

type overrideRequest struct {
	subject
	Gates []string `json:"gates"`
}

var override = declare("work/override", operators, func(ctx context.Context, h *host.Host, in overrideRequest) (review.Outcome, error) {
	return h.Review.Override(ctx, in.Ref, in.Gates, in.Reason)
})

// Override is [review.Service.Override].
func (d *Desk) Override(ctx context.Context, ref work.Ref, gates []string, reason string) (review.Outcome, error) {
	return override(ctx, d, overrideRequest{subject{ref, reason}, gates})
}

var landTasks = declare("work/land", workers, func(ctx context.Context, h *host.Host, in land.Request) (land.Report, error) {
	return h.Queue().Land(ctx, in)
})

// Land is [land.Queue.Land].
func (d *Desk) Land(ctx context.Context, request land.Request) (land.Report, error) {
	return landTasks(ctx, d, request)
}
