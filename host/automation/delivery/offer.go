package delivery

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"

	"github.com/sluice/sluice/host/automation/forge"
	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/sys/git"
	"github.com/sluice/sluice/sdk/abi"
	"github.com/sluice/sluice/store"
)

// Offer is part of [Route]. Own is true if the issue is of the pull request's repository. A run never
// gets a second pull request, even if its first has been closed.
func (s *Service) Offer(ctx context.Context, w Work, own bool) (offer Offer, err error) {
	err = s.withProposal(ctx, w, func(p *proposal, h *history) (err error) {
		switch {
		case w.Issue == nil:
		case own:
			p.Closes = slices.Compact(slices.Sorted(slices.Values(append(p.Closes, w.Issue.Number))))
		default:
			p.Delivers = "Delivers " + link(*w.Issue)
		}
		if p.pull, err = p.find(ctx); err != nil {
			return err
		}
		if p.pull.Number == 0 || p.pull.State == abi.PullOpen {
			err = p.offer(ctx, h, w)
		} else if p.Number == 0 {
			p.sub.isRun = true
			err = p.record(ctx, p.pull)
		}
		offer = Offer{p.Branch, p.pull.Number, p.pull.URL}
		return err
	})
	return offer, err
}

// link names an issue in a way that closes none on the forge.
func link(issue store.Issue) string {
	key := line(issue.Key)
	if u, err := url.Parse(issue.URL); err == nil && (u.Scheme == "https" || u.Scheme == "http") {
		u.RawQuery = u.Query().Encode()
		return fmt.Sprintf("%s (<%s>)", key, u)
	}
	return key
}

// withProposal works on that of some work, which has no subject yet.
func (s *Service) withProposal(ctx context.Context, w Work, work func(*proposal, *history) error) error {
	h, err := openHistory(ctx, s.queue.Queue, w.Run)
	if err != nil {
		return err
	}
	defer h.close()
	name := "run " + w.Run
	lock, err := s.lockProposal(ctx, name)
	if err != nil {
		return err
	}
	defer lock.Release()
	p := &proposal{Service: s, rules: h.rules}
	if p.Proposal, err = store.Read(ctx, s.queue.DB, func(tx *store.Tx) (store.Proposal, error) { return tx.Proposal(name) }); err != nil {
		return err
	}
	p.Subject, p.Branch, p.Base = name, w.branch(), cmp.Or(p.Base, h.run.Target, h.rules.Target)
	return work(p, h)
}

// find returns the pull request in whatever state, or the zero value. A kill may have kept it from the record.
func (p *proposal) find(ctx context.Context) (abi.Pull, error) {
	if p.Number != 0 {
		return p.queue.Forge.Pull(ctx, p.Number)
	} else if p.Credit.Head == "" {
		return abi.Pull{}, nil
	}
	for _, state := range []abi.PullState{abi.PullOpen, abi.PullMerged, abi.PullClosed} {
		pulls, err := forge.Ask(ctx, p.forge, abi.ListPulls, abi.PullQuery{State: state, Branch: p.Branch})
		if err != nil {
			return abi.Pull{}, err
		}
		if i := slices.IndexFunc(pulls, func(pull abi.Pull) bool { return !pull.Fork && pull.Branch == p.Branch }); i >= 0 {
			return pulls[i], nil
		}
	}
	return abi.Pull{}, nil
}

// tips fetches the base and the pull request's branch, which is "" until it has been pushed.
func (p *proposal) tips(ctx context.Context) (base, remote string, err error) {
	if p.Base = cmp.Or(p.pull.Base, p.Base); p.Base == "" {
		return "", "", fault.Usage.New("there is no target branch").WithHint(`Set "target" in the policy.`)
	}
	if base, err = p.queue.Forge.Tip(ctx, p.Base); err != nil || base == "" {
		return "", "", cmp.Or[error](err, fault.NotFound.New("the forge has no branch %s", p.Base).WithHint("Push it there first."))
	}
	remote, err = p.queue.Forge.Tip(ctx, p.Branch)
	return base, remote, err
}

func (p *proposal) offer(ctx context.Context, h *history, w Work) error {
	base, remote, err := p.tips(ctx)
	if err != nil {
		return err
	}
	if p.pull.Number == 0 {
		if adds, _, err := addsTo(ctx, p.queue.Repo, base, h.tip.ID); err != nil || !adds {
			return cmp.Or(err, ErrNoChange)
		}
	}
	if err := h.defuse(ctx, base, remote, p.Head); err != nil {
		return err
	}
	if p.Credit.Ended != h.run.EndedAt {
		if p.Credit, err = h.credit(ctx, base); err != nil {
			return err
		}
		if err := p.save(ctx); err != nil {
			return err
		}
	}
	if p.Number != 0 && h.tip.ID == p.Head { // the correction has changed nothing
		return nil
	}
	if err := p.join(ctx, h, remote); err != nil {
		return err
	}
	if err := p.loadWork(ctx, w); err != nil {
		return err
	}
	if err := p.pushOnto(ctx, base, remote); err != nil {
		return err
	}
	p.Head, p.Source = h.tip.ID, h.tip.ID // also if a kill has kept an earlier push from the record
	_, err = p.describe(ctx)
	return err
}

func (p *proposal) loadWork(ctx context.Context, w Work) (err error) {
	p.sub, err = p.load(ctx, p.rules, w.Run)
	p.own, p.sub.branch, p.sub.account.title = p.sub.source, p.Branch, cmp.Or(w.Title, p.sub.account.title)
	return err
}

// join merges what people have added to the forge's branch since the correction began, so that the
// push only moves that forward. What they have taken off it is not put back.
func (p *proposal) join(ctx context.Context, h *history, remote string) error {
	repo := p.queue.Repo
	if remote == "" {
		return nil
	}
	if pushed, err := repo.Has(ctx, remote, h.tip.ID); err != nil || pushed {
		return err
	}
	if added, err := repo.Has(ctx, remote, p.Head); err != nil || !added && p.Head != "" {
		return cmp.Or(err, ErrOvertaken)
	}
	if forward, err := repo.Has(ctx, h.tip.ID, remote); err != nil || forward {
		return err
	}
	tree, conflicts, err := repo.Merge(ctx, h.tip.ID, remote)
	if err != nil || len(conflicts) > 0 {
		return cmp.Or(err, ErrOvertaken)
	}
	sign, err := repo.Signs(ctx)
	if err != nil {
		return err
	}
	merge, err := repo.WriteUserCommit(ctx, git.Commit{Tree: tree, Parents: []string{h.tip.ID, remote}, Message: "Merge what was pushed to " + p.Branch + " meanwhile"}, sign)
	if err != nil {
		return err
	}
	return h.move(ctx, merge.ID)
}

// Rejoin is part of [Route].
func (s *Service) Rejoin(ctx context.Context, w Work) (up Upstream, err error) {
	err = s.withProposal(ctx, w, func(p *proposal, h *history) (err error) {
		if p.pull, err = p.find(ctx); err != nil {
			return err
		}
		base, remote, err := p.tips(ctx)
		if err != nil {
			return err
		}
		if up = (Upstream{p.Base, base}); remote != "" && remote != p.Head {
			if err := h.move(ctx, remote); err != nil {
				return err
			}
			p.Head, p.Source, p.Pushing = remote, remote, ""
			if err := p.save(ctx); err != nil {
				return err
			}
		}
		return h.share(ctx, base)
	})
	return up, err
}

// mendBody writes Sluice's part of the body again, and reports whether the forge has kept its closing line.
func (s *Service) mendBody(ctx context.Context, w Work) (body string, kept bool, err error) {
	err = s.withProposal(ctx, w, func(p *proposal, _ *history) error {
		if err := p.loadWork(ctx, w); err != nil {
			return err
		}
		p.pull.Number = p.Number
		if _, err := p.describe(ctx); err != nil {
			return err
		}
		now, err := p.queue.Forge.Pull(ctx, p.Number)
		body, kept = now.Body, hasClosingLines(now.Body, p.Proposal)
		return err
	})
	return body, kept, err
}
