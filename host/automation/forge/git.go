package forge

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/sluice/sluice/host/automation/rest"
	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/sys/git"
	"github.com/sluice/sluice/host/sys/safetext"
)

// fetchedRefs holds the refs that were fetched from the forge. They are copies, so backups leave them out.
var fetchedRefs = git.Seen("refs/forge/")

// Fetch fetches refs, by their full names, and commits, by their ids, and returns the commit of
// each. A shallow clone gets its whole history. What the forge lacks is [fault.NotFound].
func (c *Client) Fetch(ctx context.Context, names ...string) (commits []string, err error) {
	err = c.transfer(ctx, func(remote git.Remote) (err error) {
		commits, err = remote.FetchUnder(ctx, fetchedRefs, names...)
		return err
	})
	return commits, err
}

// Tips returns the commit of each of the forge's branches, by its short name. It fetches nothing.
func (c *Client) Tips(ctx context.Context) (tips map[string]string, err error) {
	err = c.transfer(ctx, func(remote git.Remote) (err error) {
		tips, err = remote.Tips(ctx)
		return err
	})
	return tips, err
}

// Push moves a ref on the forge to a commit, if it is at old or, for "", does not exist.
// Otherwise it fails with [fault.Conflict]. A ref that is at the commit already is no error.
func (c *Client) Push(ctx context.Context, commit, ref, old string) error {
	return c.transfer(ctx, func(remote git.Remote) error {
		if err := remote.Upload(ctx, commit); err != nil {
			return err
		}
		return remote.SwapRef(ctx, ref, old, commit, "")
	})
}

// transfer runs git with a fresh token, and repeats it if that may help. Both a fetch and a push
// that names the old commit are safe to repeat.
func (c *Client) transfer(ctx context.Context, run func(git.Remote) error) error {
	if c.Tracker() {
		return fault.InvalidPolicy.New("plugin %q is a tracker, which has no git", c.plugin.Name).WithHint(`Name it as the "source" of the policy's "intake", and not as its "forge".`)
	}
	for failures := 1; ; failures++ {
		token, err := c.api.Credential.Token(ctx)
		if err != nil {
			return err
		}
		err = run(c.repo.RemoteAt(c.Profile.Git, c.Profile.GitUser, token.Secret))
		if !errors.Is(err, fault.Failed) {
			return err
		}
		err = c.explain(token.Echoes.Redact(err.Error()))
		renewed := errors.Is(err, fault.Unauthenticated) && c.api.Credential.Revoke(token)
		if failures == rest.MaxTries || !renewed && !Transient(err) {
			return err
		}
		if err := c.api.Sleep(ctx, rest.Backoff(failures)); err != nil {
			return err
		}
	}
}

// explain makes a fault of what git said, in which the forge has had its say too.
func (c *Client) explain(said string) error {
	has := func(phrases ...string) bool {
		return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(said, phrase) })
	}
	code, hint := fault.Failed, "Git's message says why."
	switch {
	case has("couldn't find remote ref", "not our ref", "unadvertised object", "' not found"):
		code, hint = fault.NotFound, "Check that it exists on the forge, and that the token may see it."
	case has("(stale info)"):
		code, hint = fault.Conflict, "Someone else has pushed to it. Run the command again."
	case has("could not read Username", "Authentication failed", "error: 401"):
		return fault.Unauthenticated.New("%s did not accept %s", c.Profile.Git, c.api.Credential).WithHint("Check that it may read the repository's code, and has not expired.")
	case has("[remote rejected]", "error: 403"):
		code, hint = fault.Forbidden, "Check the token's permissions, and the branch's protection."
	case has("error: 30"):
		hint = `Redirects are not followed. If the forge or the repository has moved, change "forge" in the policy.`
	case has("unable to access", "RPC failed", "hung up", "early EOF", "ran out of time"):
		code, hint = fault.Unavailable, "Check the forge and the network, and try again."
	}
	return code.New("%s", strings.Join(safetext.Lines(safetext.Excerpt(said, 2000)), "\n")).WithHint("%s", hint)
}
