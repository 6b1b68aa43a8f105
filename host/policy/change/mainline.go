package change

import (
	"context"
	"fmt"
	"slices"

	"github.com/sluice/sluice/host/sys/git"
)

// mainlines are the usual names of a default branch, the likeliest first.
var mainlines = []string{"main", "master", "trunk", "develop"}

// FindTarget returns the branch that work is bound for unless the policy names one: the one that
// was found before, while it exists, or else the repository's default. It is "" if that cannot
// be told.
func FindTarget(ctx context.Context, repo *git.Repo, before string) (target string, warnings []string, _ error) {
	current, err := repo.Branch(ctx)
	if err != nil {
		return "", nil, err
	}
	defaults, err := repo.DefaultBranches(ctx)
	if err != nil {
		return "", nil, err
	}
	branches, err := repo.Refs(ctx, "refs/heads/")
	if err != nil {
		return "", nil, err
	}
	for _, name := range slices.Concat([]string{before}, defaults, mainlines) {
		if name == "" {
			continue
		}
		if tip, err := (Target{Branch: name}).Tip(ctx, repo); err != nil || tip != "" {
			return name, nil, err
		}
	}
	switch {
	case len(branches) == 0:
		return current, nil, nil
	case len(branches) == 1 && current != "":
		return current, []string{fmt.Sprintf(`%s is the only branch, so it is taken for the default one; if it is not, set "target" in the policy`, current)}, nil
	}
	return "", []string{`no branch is plainly the default one; set "target" in the policy, and run ` + "`sluice policy apply`"}, nil
}
