package git

import (
	"context"
	"os/exec"
	"strings"
	"unicode"

	"github.com/sluice/sluice/host/sys/lookpath"
)

// session is what the commands of one piece of work share.
type session struct {
	search *lookpath.Search
	blobs  *Blobs
}

// Session returns the same worktree for one piece of work, such as judging a change. Until end is
// called, one git process reads all its files and resolves all its revisions, and PATH is vetted once.
func (r *Repo) Session() (_ *Repo, end func()) {
	if r.session != nil {
		return r, func() {}
	}
	within := *r
	blobs := within.Blobs()
	blobs.shared.Store(true)
	within.session = &session{lookpath.In(r.Root), blobs}
	return &within, func() {
		blobs.shared.Store(false)
		blobs.Close()
	}
}

// commit returns the id of the commit that rev names, or "" if `git rev-parse` must say why not.
func (s *session) commit(ctx context.Context, rev string) string {
	if s == nil || strings.ContainsFunc(rev, func(r rune) bool { return r == ':' || r == ' ' || unicode.IsControl(r) }) {
		return ""
	}
	defer s.blobs.Close() // if the session has ended
	found, _, err := s.blobs.load(ctx, rev+"^{commit}", 0)
	if err != nil || found.kind != "commit" {
		return ""
	}
	return found.id
}

// git prepares the program to run in the worktree.
func (r *Repo) git(ctx context.Context, env, args []string) *exec.Cmd {
	if r.session == nil {
		return lookpath.Command(ctx, r.Root, env, "git", args...)
	}
	return r.session.search.Command(ctx, env, "git", args...)
}
