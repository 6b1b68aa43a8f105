package delivery

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice/sluice/host/automation/forge"
	"github.com/sluice/sluice/host/policy"
	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/sdk/abi"
	"github.com/sluice/sluice/store"
)

// Request asks for a pull request.
type Request struct {
	// Subject is a task's id, or a run's id or branch.
	Subject string
	// Closes are more issues that merging it closes.
	Closes []int
}

// Opened is the pull request of a task or a run.
type Opened struct {
	Number int    `json:"number"`
	URL    string `json:"url"`
	// Warnings say that the work is not finished.
	Warnings []string `json:"warnings,omitempty"`
}

// Open pushes a task's change or a run's branch, and opens its pull request or brings that up to date.
// It can be repeated. No agent may open one.
func (s *Service) Open(ctx context.Context, request Request) (Opened, error) {
	if err := s.queue.Caller.RefuseAgent("open a pull request"); err != nil {
		return Opened{}, err
	}
	open, err := forge.Ask(ctx, s.forge, abi.ListPulls, abi.PullQuery{State: abi.PullOpen})
	if err != nil {
		return Opened{}, err
	}
	numbers := make([]int, len(open))
	for i, p := range open {
		numbers[i] = p.Number
	}
	if _, err := s.Settle(ctx, numbers); err != nil {
		return Opened{}, err
	}
	rules, err := s.queue.ActivePolicy(ctx)
	if err != nil {
		return Opened{}, err
	}
	sub, err := s.load(ctx, rules, request.Subject)
	if err != nil {
		return Opened{}, err
	}
	lock, err := s.lockProposal(ctx, sub.name)
	if err != nil {
		return Opened{}, err
	}
	defer lock.Release()

	p := &proposal{Service: s, rules: rules, sub: sub}
	if p.Proposal, err = store.Read(ctx, s.queue.DB, func(tx *store.Tx) (store.Proposal, error) { return tx.Proposal(sub.name) }); err != nil {
		return Opened{}, err
	}
	p.Subject, p.Closes = sub.name, slices.Compact(slices.Sorted(slices.Values(slices.Concat(p.Closes, request.Closes))))
	if p.own, err = p.authorsTip(ctx); err != nil {
		return Opened{}, err
	}
	p.adopt(open)
	if err := p.push(ctx); err != nil {
		return Opened{}, err
	}
	return p.describe(ctx)
}

func (s *Service) lockProposal(ctx context.Context, subject string) (*store.Lock, error) {
	return s.queue.DB.Lock(ctx, fmt.Sprintf("proposal-%.8x", sha256.Sum256([]byte(subject))))
}

// proposal is a subject on its way to a pull request. The holder has its lock.
type proposal struct {
	*Service
	store.Proposal
	rules *policy.Resolved
	sub   subject
	// own is what [proposal.authorsTip] returns.
	own string
	// pull is the zero value until there is one.
	pull abi.Pull
}

// adopt looks among the open pull requests for the subject's: the one from before, one from its branch, or
// one that a task's author has opened with just this change.
func (p *proposal) adopt(open []abi.Pull) {
	for _, fits := range []func(abi.Pull) bool{
		func(pull abi.Pull) bool { return pull.Number == p.Number && pull.Branch == p.Branch },
		func(pull abi.Pull) bool { return pull.Branch == p.sub.branch },
		func(pull abi.Pull) bool { return p.own != "" && pull.Head == p.own && pull.Base == p.sub.base },
	} {
		if i := slices.IndexFunc(open, func(pull abi.Pull) bool { return !pull.Fork && fits(pull) }); i >= 0 {
			p.pull = open[i]
			break
		}
	}
	p.Branch, p.Base = cmp.Or(p.pull.Branch, p.sub.branch), cmp.Or(p.pull.Base, p.sub.base)
}

// authorsTip returns the commit that has the subject's work as its authors committed it, or "" if none has all of it.
func (p *proposal) authorsTip(ctx context.Context) (string, error) {
	if p.sub.isRun {
		return p.sub.source, nil
	}
	commits := p.sub.tasks[0].Commits
	if len(commits) == 0 {
		return "", nil
	}
	both, err := p.queue.Repo.Commits(ctx, []string{commits[len(commits)-1].ID, p.sub.source})
	if err != nil || len(both) < 2 || both[0].Tree != both[1].Tree {
		return "", err
	}
	return both[0].ID, nil
}

// describe opens the pull request, or rewrites Sluice's part of its body, and records it.
func (p *proposal) describe(ctx context.Context) (_ Opened, err error) {
	if p.pull.Number != 0 { // people may have written since it was listed
		if p.pull, err = p.queue.Forge.Pull(ctx, p.pull.Number); err != nil {
			return Opened{}, err
		}
	}
	account := p.sub.account
	account.screen(ctx, p.queue.Memory)
	draft := abi.PullDraft{Number: p.pull.Number, Title: cmp.Or(p.pull.Title, account.heading(p.Subject)), Base: p.Base, Branch: p.Branch}
	if draft.Body, err = account.into(p.pull.Body, closingLines(p.Proposal)); err != nil {
		return Opened{}, err
	}
	pull, err := p.forge.OpenPull(ctx, draft)
	if err != nil {
		return Opened{}, fault.From(fmt.Errorf("branch %s is pushed, but its pull request is not written: %w", p.Branch, err))
	}
	opened := Opened{Number: pull.Number, URL: pull.URL}
	if account.caveat != "" {
		opened.Warnings = []string{strings.ToLower(account.caveat[:1]) + account.caveat[1:]}
	}
	return opened, p.record(ctx, pull)
}

// record stores which pull request is the subject's.
func (p *proposal) record(ctx context.Context, pull abi.Pull) error {
	isNew := p.Number != pull.Number
	if isNew {
		p.Merged, p.MergedInto = "", ""
	}
	p.pull, p.Number, p.URL, p.Proposal.Open = pull, pull.Number, pull.URL, true
	return p.queue.DB.Update(context.WithoutCancel(ctx), func(tx *store.Tx) error {
		if err := tx.SaveProposal(p.Proposal); err != nil || !isNew {
			return err
		}
		var task string
		if !p.sub.isRun {
			task = p.sub.tasks[0].Task.ID
		}
		return tx.AddEvent("pull.opened", task, p.queue.Caller.Name, struct {
			Number  int    `json:"number"`
			URL     string `json:"url"`
			Subject string `json:"subject"`
		}{pull.Number, pull.URL, p.Subject})
	})
}
