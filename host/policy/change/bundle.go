package change

import (
	"context"

	"github.com/sluice/sluice/host/sys/git"
)

// Bundle writes every frozen change, with all the history beneath it, to a git
// bundle. If there is none, the file is empty.
func Bundle(ctx context.Context, repo *git.Repo, file string) error {
	return repo.Bundle(ctx, file, refPrefix)
}

// Unbundle adds the frozen changes that [Bundle] wrote to a repository, which
// may be empty. It changes no ref outside refs/sluice/.
func Unbundle(ctx context.Context, repo *git.Repo, file string) error {
	return repo.Unbundle(ctx, file, refPrefix)
}
