package change

import (
	"context"
	"errors"
	"slices"

	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/sys/git"
	"github.com/sluice/sluice/sdk/abi"
)

// WithoutMessages returns a frozen change's commits as they may be stored. A
// message can hold a key, so like the content of files it stays in git.
func WithoutMessages(commits []abi.Commit) []abi.Commit {
	bare := append([]abi.Commit{}, commits...)
	for i := range bare {
		bare[i].Message = ""
	}
	return bare
}

// WithMessages undoes [WithoutMessages]. A commit that has its message is not
// looked up.
func WithMessages(ctx context.Context, repo *git.Repo, commits []abi.Commit) ([]abi.Commit, error) {
	var ids []string
	for _, commit := range commits {
		if commit.Message == "" {
			ids = append(ids, commit.ID)
		}
	}
	found, err := repo.Commits(ctx, ids)
	if err != nil {
		return nil, err
	}
	messages := map[string]string{}
	for _, commit := range found {
		messages[commit.ID] = commit.Message
	}
	whole := slices.Clone(commits)
	for i, commit := range whole {
		if message, found := messages[commit.ID]; found {
			whole[i].Message = message
		} else if commit.Message == "" {
			return nil, Lost(commit.ID)
		}
	}
	return whole, nil
}

// ErrLost is within what [Lost] returns.
var ErrLost = errors.New("this repository lacks the commit")

// Lost is the error for a commit of a frozen change that is not in the repository.
func Lost(commit string) error {
	return fault.NotFound.New("%w %.12s that was judged", ErrLost, commit).
		WithHint("A refused change stays in its author's clone. Any other was pruned, or made elsewhere: give the policy a \"remote\", fetch refs/sluice/* from where it was, or use `sluice restore`.")
}
