package ci

import (
	"context"
	"slices"

	"github.com/sluice/sluice/host/policy/change"
	"github.com/sluice/sluice/host/policy/person"
	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/sys/git"
	"github.com/sluice/sluice/sdk/abi"
)

// Branch is the change between a commit and where it left its target.
type Branch struct {
	repo    *git.Repo
	target  string
	change  abi.Change
	content *change.Reader
}

// OpenBranch compares head with its merge base with target. Both are full ids;
// a target of "" has no files. The caller must close the result.
func OpenBranch(ctx context.Context, repo *git.Repo, target, head string) (*Branch, error) {
	b := &Branch{repo: repo, target: target, change: abi.Change{Head: head}}
	commits, err := repo.Log(ctx, head, target)
	if err != nil {
		return nil, err
	}
	if b.change.Base, err = mergeBase(ctx, repo, target, head, commits); err != nil {
		return nil, err
	}
	// Past a cut there may be more commits, and a better merge base.
	cuts := repo.Cuts()
	if slices.ContainsFunc(commits, func(c git.Commit) bool { return slices.Contains(cuts, c.ID) }) {
		return nil, tooShallow(target, head)
	}
	reader, err := change.Open(ctx, repo, b.change.Base, head)
	if err != nil {
		return nil, err
	}
	b.change.Commits = change.Describe(commits)
	reader.Against(target)
	b.change.Files, b.content = reader.Files(), reader.WithHistory(b.change.Commits)
	return b, nil
}

// mergeAs gives the branch the files of a commit that is built on its target.
func (b *Branch) mergeAs(ctx context.Context, merged string) error {
	reader, err := change.Open(ctx, b.repo, b.target, merged)
	if err != nil {
		return err
	}
	b.Close()
	b.change.Base, b.change.Head, b.change.Files, b.content = b.target, merged, reader.Files(), reader.WithHistory(b.change.Commits)
	return nil
}

// Writers returns who wrote the branch, as its gates would be told.
func (b *Branch) Writers(ctx context.Context, facts Facts) (_ []abi.Writer, err error) {
	c := b.change
	if c.Writers, err = person.Writers(ctx, b.repo, b.target, c, facts.Earlier); err != nil {
		return nil, err
	}
	addAccounts(&c, facts.Commits)
	return c.Writers, nil
}

// Close ends the branch's git processes.
func (b *Branch) Close() { _ = b.content.Close() } // it only reads

// mergeBase asks git only if none of the commits that lead to head is built on the target.
func mergeBase(ctx context.Context, repo *git.Repo, target, head string, commits []git.Commit) (string, error) {
	if target == "" || slices.ContainsFunc(commits, func(c git.Commit) bool { return slices.Contains(c.Parents, target) }) {
		return target, nil
	}
	base, err := repo.MergeBase(ctx, target, head)
	switch {
	case err != nil || base != "":
		return base, err
	case len(repo.Cuts()) > 0:
		return "", tooShallow(target, head)
	}
	return "", fault.Invalid.New("%.12s and %.12s share no history", target, head).WithHint("Give as the base the branch that this one is bound for.")
}

const deepen = "Run `git fetch --unshallow`; in GitHub Actions, give actions/checkout `fetch-depth: 0`."

func tooShallow(target, head string) error {
	return fault.Invalid.New("this clone is shallow, and lacks the history between %.12s and %.12s", target, head).WithHint(deepen)
}

// Commit returns the full id of the commit that rev names, or says what to fetch.
func Commit(ctx context.Context, repo *git.Repo, rev string) (string, error) {
	id, err := repo.Resolve(ctx, rev)
	switch {
	case err != nil || id != "":
		return id, err
	case len(repo.Cuts()) > 0:
		return "", fault.NotFound.New("this clone is shallow, and has no commit %q", rev).
			WithHint(deepen + " If it holds one branch only, first run `git remote set-branches origin '*'`.")
	}
	return "", fault.NotFound.New("there is no commit %q", rev).WithHint("Check the name, or run `git fetch`. A remote's branch is named like origin/main.")
}
