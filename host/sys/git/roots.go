package git

import (
	"context"
	"path/filepath"
	"strings"
)

// WorktreeRoots returns the top folder of each of the repository's worktrees, in no order.
func (r *Repo) WorktreeRoots(ctx context.Context) ([]string, error) {
	out, err := r.output(ctx, "worktree", "list", "--porcelain", "-z")
	roots := []string{r.Root} // git misnames the main one if its git folder is kept elsewhere
	for _, record := range records(out) {
		if dir, ok := strings.CutPrefix(record, "worktree "); ok && filepath.Clean(dir) != r.Root {
			roots = append(roots, filepath.Clean(dir))
		}
	}
	return roots, err
}
