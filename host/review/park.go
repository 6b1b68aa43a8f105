package review

import (
	"context"
	"strings"

	"github.com/sluice/sluice/host/policy"
	"github.com/sluice/sluice/host/policy/change"
	"github.com/sluice/sluice/host/sys/git"
	"github.com/sluice/sluice/host/work"
	"github.com/sluice/sluice/sdk/abi"
	"github.com/sluice/sluice/store"
)

// partMessage starts the message of a commit that has the part of a change which may travel.
const partMessage = "What the gates allow of "

// Park returns a commit of what a task has changed in a worktree, even if it has since been
// claimed in another. The commit may be pushed, so it lacks any file that the gates refuse.
func (s *Service) Park(ctx context.Context, id, worktree string) (string, error) {
	rules, err := s.Policies.Active(ctx)
	if err != nil {
		return "", err
	}
	v, frozen, err := Freeze(ctx, s.Repo, rules, func() (Survey, error) {
		return store.Read(ctx, s.DB, func(tx *store.Tx) (Survey, error) {
			task, err := work.Load(tx, work.Ref{ID: id})
			if err != nil {
				return Survey{}, err
			}
			task.Worktree = s.Repo.AddressOf(worktree)
			return surveyOf(tx, task)
		})
	})
	if err != nil {
		return "", err
	}
	if rules.Policy.Remote == "" {
		return frozen.Head, nil
	}
	part, err := s.allowedPart(ctx, rules, v, frozen)
	if err != nil {
		return "", err
	}
	return part, s.Repo.Remote(rules.Policy.Remote).Upload(ctx, part)
}

// allowedPart takes refused files out of a change until no gate refuses it, or none is left.
func (s *Service) allowedPart(ctx context.Context, rules *policy.Applied, v Survey, frozen *change.Frozen) (string, error) {
	part := &change.Frozen{Base: frozen.Base, Head: frozen.Head}
	for {
		withheld, err := s.screener().Screen(ctx, rules, v, part)
		if err != nil || withheld == nil || len(withheld.Change.Files) == 0 {
			return part.Head, err
		}
		edits, err := s.Repo.Edits(ctx, git.Span{From: part.Base, To: part.Head})
		if err != nil {
			return "", err
		}
		tree, err := s.Repo.WriteTree(ctx, part.Head, git.Outcome(git.Reverse(withheld.refusedAmong(edits))))
		if err != nil {
			return "", err
		}
		if part.Head, err = s.Repo.WriteCommit(ctx, tree, partMessage+frozen.Head, v.Request.Start.Time, part.Base); err != nil {
			return "", err
		}
	}
}

// refusedAmong returns the edits that findings name, or all if they name none.
func (w *Withheld) refusedAmong(edits []git.Edit) (refused []git.Edit) {
	named := map[string]bool{}
	for _, ruling := range w.Gates {
		for _, finding := range ruling.Findings {
			named[finding.Path] = named[finding.Path] || ruling.Effect() == abi.Fail
		}
	}
	for _, edit := range edits {
		if named[edit.Path] {
			refused = append(refused, edit)
		}
	}
	if refused == nil {
		return edits
	}
	return refused
}

// Unpark returns the change that [Service.Park] gave a commit of: whole, if it was made in this clone.
func (s *Service) Unpark(ctx context.Context, parked string) (git.Commit, error) {
	commit, err := s.Repo.Describe(ctx, parked)
	whole, partial := strings.CutPrefix(commit.Message, partMessage)
	if err != nil || !partial {
		return commit, err
	}
	if whole, err = s.Repo.Resolve(ctx, whole); err != nil || whole == "" {
		return commit, err
	}
	return s.Repo.Describe(ctx, whole)
}
