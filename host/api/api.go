// Package api is the work and the evidence as commands, hooks and MCP tools reach them: in the
// store, or through a server. Each operation is declared once, for both and for the server.
//
// It is not a public API; only sdk/... is.
package api

import (
	"context"
	"strings"

	"github.com/sluice/sluice/host"
	"github.com/sluice/sluice/host/sys/git"
	"github.com/sluice/sluice/host/work"
)

// Desk acts for one caller in one worktree. It is safe for concurrent use.
type Desk struct {
	// Local is the whole host or, if there is a server, a mirror of its policy.
	Local *host.Host
}

// Open returns the desk of the worktree that holds env.Dir.
func Open(ctx context.Context, env host.Env) (*Desk, error) {
	h, err := env.Attach(ctx)
	return &Desk{h}, err
}

// Close closes the desk, and all that [Desk.As] has made of it.
func (d *Desk) Close() error { return d.Local.Close() }

// Remote reports whether it works through a server.
func (d *Desk) Remote() bool { return d.Local.Link != nil }

// Name returns whom it acts for.
func (d *Desk) Name() string { return d.Local.Caller().Name }

// As returns the desk of an agent's session, which is no operator. A server knows it as a
// sub-agent of whoever has the token.
func (d *Desk) As(session string) *Desk {
	return &Desk{d.Local.As(work.Caller{Name: d.qualify(session)})}
}

func (d *Desk) qualify(session string) string {
	principal := d.Local.Caller().Principal() + work.SubagentSeparator
	if !d.Remote() || strings.HasPrefix(session+work.SubagentSeparator, principal) {
		return session
	}
	return principal + session
}

// FromShell returns the desk of the agent that may have typed a command, or else this one.
func (d *Desk) FromShell(ctx context.Context) (*Desk, error) {
	owner, err := d.Local.ShellOwner(ctx)
	if owner == "" {
		return d, err
	}
	return d.As(owner), err
}

func (d *Desk) repo() *git.Repo { return d.Local.Repo }
