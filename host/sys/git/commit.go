package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/sluice/sluice/host/sys/fault"
)

// User returns "Name <address>" of whom git would credit with a commit, or "" if it does not know.
func (r *Repo) User(ctx context.Context) string {
	ident, _ := r.output(ctx, "var", "GIT_AUTHOR_IDENT") // it fails if it does not know
	return ident[:strings.LastIndexByte(ident, '>')+1]
}

// The identity on the commits that Sluice makes.
const ownName, ownEmail = "Sluice", "sluice@localhost"

// WriteCommit stores a commit by Sluice whose id depends on nothing but the
// arguments. Parents that are "" are passed over.
func (r *Repo) WriteCommit(ctx context.Context, tree, message string, when time.Time, parents ...string) (string, error) {
	date := fmt.Sprintf("@%d +0000", max(when.Unix(), 0))
	return r.commitTree(ctx, Commit{Tree: tree, Message: message, Parents: parents, Date: date}, false, "GIT_COMMITTER_DATE="+date)
}

// Signs reports whether git is set to sign commits.
func (r *Repo) Signs(ctx context.Context) (bool, error) {
	setting, err := r.optional(ctx, "config", "--type=bool", "commit.gpgSign")
	return setting == "true", err
}

// WriteUserCommit stores a commit that is made now, and returns it with its id. Its author
// defaults to the user. Its committer is Sluice or, if it is signed, the user, whose key that is.
func (r *Repo) WriteUserCommit(ctx context.Context, c Commit, sign bool) (_ Commit, err error) {
	if c.Author == "" {
		c.Author = r.User(ctx)
	}
	c.ID, err = r.commitTree(ctx, c, sign)
	if failure, ok := errors.AsType[*exitError](err); ok && sign {
		err = fault.Failed.New("git is set to sign commits, and cannot: %s", failure.stderr).WithHint("Unlock the key, or check user.signingKey; `git commit` fails in the same way.")
	}
	return c, err
}

func (r *Repo) commitTree(ctx context.Context, c Commit, sign bool, env ...string) (string, error) {
	name, address, _ := strings.Cut(strings.TrimSuffix(cmp.Or(c.Author, "<"+ownEmail+">"), ">"), "<")
	env = append(env, "GIT_AUTHOR_NAME="+cmp.Or(strings.TrimSpace(name), ownName), "GIT_AUTHOR_EMAIL="+address)
	if c.Date != "" {
		env = append(env, "GIT_AUTHOR_DATE="+c.Date)
	}
	args := []string{"-c", "i18n.commitEncoding=UTF-8", "commit-tree", "--gpg-sign"}
	if !sign {
		args[3], env = "--no-gpg-sign", append(env, "GIT_COMMITTER_NAME="+ownName, "GIT_COMMITTER_EMAIL="+ownEmail)
	}
	for _, parent := range c.Parents {
		if parent != "" {
			args = append(args, "-p", parent)
		}
	}
	cmd := r.durable(ctx, append(args, "--end-of-options", c.Tree)...)
	cmd.Env = append(cmd.Env, env...)
	return feed(cmd, strings.TrimSpace(strings.ReplaceAll(c.Message, "\x00", ""))+"\n")
}
