package api

import (
	"context"
	"sync"
	"time"

	"github.com/sluice/sluice/host"
	"github.com/sluice/sluice/host/policy/change"
	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/sys/git"
	"github.com/sluice/sluice/host/work"
)

// granted is a claim, with what its client needs to warn of missing work.
type granted struct {
	work.Claim
	Upstream []change.Submission `json:"upstream,omitzero"`
}

var claim = declare("work/claim", implementers, func(ctx context.Context, h *host.Host, in work.ClaimRequest) (granted, error) {
	if h.Env.Caller.Authenticated && !in.From.Sound() {
		return granted{}, fault.Invalid.New("the claim does not say where the task will be done").WithHint("Claim it with `sluice work claim`, in a clone.")
	}
	if guest := h.Env.Guest; guest != nil {
		in.From.Address = h.Repo.AddressOf(guest.Root)
	}
	in.Owner = h.Env.Caller.Own(in.Owner)
	claim, err := h.Work.Claim(ctx, in)
	return granted{claim, claim.Upstream}, err
})

// BeginClaim has git look at the worktree for a request, while the caller opens its client. The
// caller must wait before it exits.
func (e Env) BeginClaim(ctx context.Context, request *work.ClaimRequest) (wait func()) {
	var begun sync.WaitGroup
	if host.Env(e).Inside() { // the worktree is then for the client to find
		return begun.Wait
	}
	request.Begun = sync.OnceValues(func() (change.Start, error) {
		repo, err := git.Open(ctx, e.Dir)
		if err != nil {
			return change.Start{}, err
		}
		return change.Begin(ctx, repo)
	})
	begun.Go(func() { _, _ = request.Begun() }) // the claim hears of a failure
	return begun.Wait
}

// Claim takes a ready task, and leases the paths of the request.
func Claim(ctx context.Context, c *Client, request work.ClaimRequest) (_ work.Claim, err error) {
	if c.Remote() {
		if request.Paths, err = work.Spell(c.repo, request.Paths); err == nil {
			request.From, err = request.Here(ctx, c.repo)
		}
		if err != nil {
			return work.Claim{}, err
		}
	}
	got, err := claim(ctx, c, request)
	if c.Remote() && len(got.Upstream) > 0 {
		got.Warnings = work.MissingWork(ctx, c.repo, c.policies.Active, got.Upstream)
	}
	return got.Claim, err
}

// Held is the request of an operation on a claim.
type Held struct {
	work.Proof
	Paths  []string      `json:"paths,omitzero"`
	Leases []work.Token  `json:"lease_tokens,omitzero"`
	TTL    time.Duration `json:"ttl_ns,omitzero"`
	To     work.Status   `json:"to,omitzero"`
	Reason string        `json:"reason,omitzero"`
}

func (h *Held) paths() *[]string { return &h.Paths }

// Renew extends a claim and its leases by TTL.
var Renew = declare("work/renew", implementers, func(ctx context.Context, h *host.Host, in Held) (work.Holding, error) {
	return h.Work.Renew(ctx, in.Proof, in.TTL)
})

// KeepAlive renews a claim only if less than TTL is left of it.
var KeepAlive = noResult(declare("work/keep-alive", implementers, func(ctx context.Context, h *host.Host, in Held) (none, error) {
	return none{}, h.Work.KeepAlive(ctx, in.Proof, in.TTL)
}))

// Join adds the caller to the authors of a claimed task.
var Join = noResult(declare("work/join", implementers, func(ctx context.Context, h *host.Host, in work.Proof) (none, error) {
	return none{}, h.Work.Join(ctx, in, h.Env.Caller.Name)
}))

// Lease adds Paths to a claim.
var Lease = declare("work/lease", implementers, func(ctx context.Context, h *host.Host, in Held) (work.Holding, error) {
	return h.Work.Lease(ctx, in.Proof, in.Paths, in.TTL)
})

// Release gives up the leases that Paths or Leases name or, with neither, the claim.
var Release = declare("work/release", implementers, func(ctx context.Context, h *host.Host, in Held) (work.Holding, error) {
	return h.Work.Release(ctx, in.Proof, in.Paths, in.Leases)
})

// Yield ends a claim, and moves its task To a status for a Reason.
var Yield = declare("work/yield", implementers, func(ctx context.Context, h *host.Host, in Held) (work.Task, error) {
	return h.Work.Yield(ctx, in.Proof, in.To, in.Reason)
})

// Editing is who would change which paths.
type Editing struct {
	work.Editor
	Paths []string `json:"paths"`
}

func (e *Editing) paths() *[]string { return &e.Paths }

// Guard tells whether an editor may change some paths.
var Guard = declare("guard/paths", anyone, func(ctx context.Context, h *host.Host, in Editing) (work.Permit, error) {
	in.Owner = h.Env.Caller.Own(in.Owner)
	if err := interject(ctx, h, in.Owner); err != nil {
		return work.Permit{}, err
	}
	permit, err := h.Work.Guard(ctx, in.Editor, in.Paths)
	return permit, h.Runs.NoteRefusal(ctx, h.Env.Credential, err)
})
