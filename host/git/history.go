package git

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"
)

// MergeBase returns the best common ancestor of commit and any of the others,
// or "" if they share no history.
func (r *Repo) MergeBase(ctx context.Context, commit string, others ...string) (string, error) {
	return r.optional(ctx, append([]string{"merge-base", "--end-of-options", commit}, others...)...)
}

// Contains reports whether a commit is, or descends from, the one with a full id.
func (r *Repo) Contains(ctx context.Context, commit, id string) (bool, error) {
	common, err := r.MergeBase(ctx, commit, id)
	return common == id, err
}

// Has is [Repo.Contains] for commits that may be "", or that the repository may lack.
func (r *Repo) Has(ctx context.Context, commit, id string) (bool, error) {
	for _, rev := range []string{commit, id} {
		if rev == "" {
			return false, nil
		}
		if known, err := r.Resolve(ctx, rev); err != nil || known == "" {
			return false, err
		}
	}
	return r.Contains(ctx, commit, id)
}

// User returns "Name <address>" of whom git would credit with a commit, or "" if it does not know.
func (r *Repo) User(ctx context.Context) string {
	ident, _ := r.output(ctx, "var", "GIT_AUTHOR_IDENT") // it fails if it does not know
	return ident[:strings.LastIndexByte(ident, '>')+1]
}

// The identity on the commits that Sluice makes.
const ownName, ownEmail = "Sluice", "sluice@localhost"

// Commit describes a commit.
type Commit struct {
	ID, Tree string
	Parents  []string
	// Author is "Name <address>".
	Author  string
	Message string
	// Ours is true if the committer is Sluice. Anyone can claim so.
	Ours bool
}

// Parent returns the first parent, or "" if there is none.
func (c Commit) Parent() string {
	if len(c.Parents) == 0 {
		return ""
	}
	return c.Parents[0]
}

// Log returns the commits that head reaches and none of the others do, oldest
// first. The commit "" reaches nothing.
func (r *Repo) Log(ctx context.Context, head string, not ...string) ([]Commit, error) {
	if head == "" || slices.Contains(not, head) {
		return nil, nil
	}
	args := []string{"--reverse", "--topo-order", "--end-of-options", head}
	for _, rev := range not {
		if rev != "" {
			args = append(args, "^"+rev)
		}
	}
	return r.revList(ctx, args...)
}

// Describe returns one commit.
func (r *Repo) Describe(ctx context.Context, rev string) (Commit, error) {
	commits, err := r.revList(ctx, "--max-count=1", "--end-of-options", rev)
	if err != nil {
		return Commit{}, err
	}
	if len(commits) == 0 {
		return Commit{}, fmt.Errorf("%s is not a commit", rev)
	}
	return commits[0], nil
}

// Messages returns the message of each commit that is there, by its full id.
func (r *Repo) Messages(ctx context.Context, ids []string) (map[string]string, error) {
	const idsPerCommand = 400 // Windows allows a command line 32,767 characters
	messages := map[string]string{}
	for some := range slices.Chunk(ids, idsPerCommand) {
		commits, err := r.revList(ctx, append([]string{"--no-walk", "--ignore-missing", "--end-of-options"}, some...)...)
		if err != nil {
			return nil, err
		}
		for _, commit := range commits {
			messages[commit.ID] = commit.Message
		}
	}
	return messages, nil
}

func (r *Repo) revList(ctx context.Context, args ...string) ([]Commit, error) {
	const format, fieldCount = "--format=%H%x00%T%x00%P%x00%an <%ae>%x00%ce%x00%B%x00", 6
	out, err := r.output(ctx, slices.Concat([]string{"rev-list", "--no-commit-header", "--encoding=UTF-8", format}, args, []string{"--"})...)
	if err != nil {
		return nil, err
	}
	var commits []Commit
	for fields := range slices.Chunk(records(out), fieldCount) {
		commits = append(commits, Commit{
			ID: strings.TrimSpace(fields[0]), Tree: fields[1], Parents: strings.Fields(fields[2]),
			Author: fields[3], Ours: fields[4] == ownEmail, Message: strings.TrimRight(fields[5], "\n"),
		})
	}
	return commits, nil
}

// WriteCommit stores a commit by Sluice whose id depends on nothing but the
// arguments. Parents that are "" are passed over.
func (r *Repo) WriteCommit(ctx context.Context, tree, message string, when time.Time, parents ...string) (string, error) {
	date := fmt.Sprintf("@%d +0000", max(when.Unix(), 0))
	return r.commitTree(ctx, tree, message, parents,
		"GIT_AUTHOR_NAME="+ownName, "GIT_AUTHOR_EMAIL="+ownEmail, "GIT_AUTHOR_DATE="+date, "GIT_COMMITTER_DATE="+date)
}

// WriteUserCommit stores a commit made now, whose author is the user if git
// knows who that is.
func (r *Repo) WriteUserCommit(ctx context.Context, tree, message string, parents ...string) (string, error) {
	if _, err := r.output(ctx, "var", "GIT_AUTHOR_IDENT"); err != nil {
		return r.WriteCommit(ctx, tree, message, time.Now(), parents...)
	}
	return r.commitTree(ctx, tree, message, parents)
}

func (r *Repo) commitTree(ctx context.Context, tree, message string, parents []string, env ...string) (string, error) {
	args := []string{"-c", "i18n.commitEncoding=UTF-8", "commit-tree", "--no-gpg-sign"}
	for _, parent := range parents {
		if parent != "" {
			args = append(args, "-p", parent)
		}
	}
	cmd := r.durable(ctx, append(args, "--end-of-options", tree)...)
	cmd.Env = slices.Concat(cmd.Env, env, []string{"GIT_COMMITTER_NAME=" + ownName, "GIT_COMMITTER_EMAIL=" + ownEmail})
	return feed(cmd, strings.TrimSpace(strings.ReplaceAll(message, "\x00", ""))+"\n")
}
