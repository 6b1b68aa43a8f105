package git

import (
	"context"
	"strconv"
	"strings"
)

// Cuts returns the commits whose parents a shallow clone lacks, and which
// therefore seem to have none. A full clone has no cuts.
func (r *Repo) Cuts() []string { return strings.Fields(r.checkoutSource().shallow()) }

// Mainline returns the last n commits that head reaches by first parents, newest
// first.
func (r *Repo) Mainline(ctx context.Context, head string, n int) ([]Commit, error) {
	return r.revList(ctx, "--first-parent", "--max-count="+strconv.Itoa(n), "--end-of-options", head)
}

// Subject returns the first line of the commit's message.
func (c Commit) Subject() string {
	subject, _, _ := strings.Cut(c.Message, "\n")
	return strings.TrimSpace(subject)
}
