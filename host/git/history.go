package git

import "context"

// MergeBase returns the best common ancestor of two commits, or "" if they
// share no history.
func (r *Repo) MergeBase(ctx context.Context, a, b string) (string, error) {
	return r.optional(ctx, "merge-base", "--end-of-options", a, b)
}

// UserName returns the configured user.name, or "" if there is none.
func (r *Repo) UserName(ctx context.Context) (string, error) {
	return r.optional(ctx, "config", "--get", "user.name")
}
