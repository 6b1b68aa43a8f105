package api

import (
	"context"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/sluice/sluice/host"
	"github.com/sluice/sluice/host/policy/change"
	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/work"
)

// spell makes paths of this worktree mean the same to a server.
func (d *Desk) spell(paths []string) ([]string, error) {
	if !d.Remote() {
		return paths, nil
	}
	return d.Local.Work.Spell(paths)
}

// granted is a claim, with what its client needs to warn of missing work.
type granted struct {
	work.Claim
	Upstream []change.Submission `json:"upstream,omitzero"`
}

var claim = declare("work/claim", implementers, func(ctx context.Context, h *host.Host, in work.ClaimRequest) (granted, error) {
	if h.Caller().Authenticated && !in.From.Sound() {
		return granted{}, fault.Invalid.New("the claim does not say where the task will be done").WithHint("Claim it with `sluice work claim`, in a clone.")
	}
	in.Owner = h.Caller().Own(in.Owner)
	claim, err := h.Work.Claim(ctx, in)
	return granted{claim, claim.Upstream}, err
})

// Claim is [work.Service.Claim].
func (d *Desk) Claim(ctx context.Context, request work.ClaimRequest) (_ work.Claim, err error) {
	if request.Paths, err = d.spell(request.Paths); err == nil && d.Remote() {
		request.From, err = work.WorkplaceOf(ctx, d.repo())
	}
	if err != nil {
		return work.Claim{}, err
	}
	got, err := claim(ctx, d, request)
	if d.Remote() && len(got.Upstream) > 0 {
		got.Warnings = d.Local.Work.MissingWork(ctx, got.Upstream)
	}
	return got.Claim, err
}

// held is the request of an operation on a claim.
type held struct {
	work.Proof
	Paths  []string      `json:"paths,omitzero"`
	Leases []work.Token  `json:"lease_tokens,omitzero"`
	TTL    time.Duration `json:"ttl_ns,omitzero"`
	To     work.Status   `json:"to,omitzero"`
	Reason string        `json:"reason,omitzero"`
}

var renew = declare("work/renew", implementers, func(ctx context.Context, h *host.Host, in held) (work.Holding, error) {
	return h.Work.Renew(ctx, in.Proof, in.TTL)
})

// Renew is [work.Service.Renew].
func (d *Desk) Renew(ctx context.Context, proof work.Proof, ttl time.Duration) (work.Holding, error) {
	return renew(ctx, d, held{Proof: proof, TTL: ttl})
}

var keepAlive = declare("work/keep-alive", implementers, func(ctx context.Context, h *host.Host, in held) (none, error) {
	return none{}, h.Work.KeepAlive(ctx, in.Proof, in.TTL)
})

// KeepAlive is [work.Service.KeepAlive].
func (d *Desk) KeepAlive(ctx context.Context, proof work.Proof, margin time.Duration) error {
	return onlyError(keepAlive(ctx, d, held{Proof: proof, TTL: margin}))
}

var join = declare("work/join", implementers, func(ctx context.Context, h *host.Host, in work.Proof) (none, error) {
	return none{}, h.Work.Join(ctx, in, h.Caller().Name)
})

// Join is [work.Service.Join] for the caller.
func (d *Desk) Join(ctx context.Context, proof work.Proof) error {
	return onlyError(join(ctx, d, proof))
}

var lease = declare("work/lease", implementers, func(ctx context.Context, h *host.Host, in held) (work.Holding, error) {
	return h.Work.Lease(ctx, in.Proof, in.Paths, in.TTL)
})

// Lease is [work.Service.Lease].
func (d *Desk) Lease(ctx context.Context, proof work.Proof, paths []string, ttl time.Duration) (work.Holding, error) {
	paths, err := d.spell(paths)
	if err != nil {
		return work.Holding{}, err
	}
	return lease(ctx, d, held{Proof: proof, Paths: paths, TTL: ttl})
}

var release = declare("work/release", implementers, func(ctx context.Context, h *host.Host, in held) (work.Holding, error) {
	return h.Work.Release(ctx, in.Proof, in.Paths, in.Leases)
})

// Release is [work.Service.Release].
func (d *Desk) Release(ctx context.Context, proof work.Proof, paths []string, tokens []work.Token) (work.Holding, error) {
	paths, err := d.spell(paths)
	if err != nil {
		return work.Holding{}, err
	}
	return release(ctx, d, held{Proof: proof, Paths: paths, Leases: tokens})
}

var yield = declare("work/yield", implementers, func(ctx context.Context, h *host.Host, in held) (work.Task, error) {
	return h.Work.Yield(ctx, in.Proof, in.To, in.Reason)
})

// Yield is [work.Service.Yield].
func (d *Desk) Yield(ctx context.Context, proof work.Proof, to work.Status, reason string) (work.Task, error) {
	return yield(ctx, d, held{Proof: proof, To: to, Reason: reason})
}

type guardRequest struct {
	work.Editor
	Paths  []string `json:"paths"`
	Strict bool     `json:"strict,omitzero"`
}

var guardPaths = declare("guard/paths", anyone, func(ctx context.Context, h *host.Host, in guardRequest) (work.Permit, error) {
	in.Owner = h.Caller().Own(in.Owner)
	return h.Work.Guard(ctx, in.Editor, in.Paths)
})

// Guard is [work.Service.Guard].
func (d *Desk) Guard(ctx context.Context, editor work.Editor, paths []string) (work.Permit, error) {
	paths, err := d.spell(paths)
	if err != nil {
		return work.Permit{}, err
	}
	return guardPaths(ctx, d, guardRequest{Editor: editor, Paths: paths})
}

var guardFiles = declare("guard/files", anyone, func(ctx context.Context, h *host.Host, in guardRequest) (none, error) {
	if slices.ContainsFunc(in.Paths, func(file string) bool { return !fs.ValidPath(strings.ToValidUTF8(file, "?")) }) {
		return none{}, fault.Invalid.New("a file is not named from the repository's root").WithHint("Ask with `sluice guard`.")
	}
	in.Owner = h.Caller().Own(in.Owner)
	return none{}, h.Work.GuardFiles(ctx, in.Editor, in.Paths, in.Strict)
})

// GuardFiles is [work.Service.GuardFiles].
func (d *Desk) GuardFiles(ctx context.Context, editor work.Editor, files []string, strict bool) error {
	editor.Owner = d.qualify(editor.Owner)
	return onlyError(guardFiles(ctx, d, guardRequest{editor, files, strict}))
}

var anyHeld = declare("guard/any", anyone, func(ctx context.Context, h *host.Host, _ none) (bool, error) {
	return h.Work.AnyHeld(ctx)
})

// AnyHeld is [work.Service.AnyHeld].
func (d *Desk) AnyHeld(ctx context.Context) (bool, error) {
	return anyHeld(ctx, d, none{})
}
