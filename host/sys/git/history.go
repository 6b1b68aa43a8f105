package git

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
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

// Commit describes a commit.
type Commit struct {
	ID, Tree string
	Parents  []string
	// Author and Committer are each "Name <address>".
	Author, Committer string
	// Date is the author's, as ISO 8601 spells it.
	Date    string
	Message string
	// Trailers are those of the message, each on one line.
	Trailers []string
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

// Prose returns the message without its trailers.
func (c Commit) Prose() string {
	last := strings.LastIndex(c.Message, "\n\n")
	if len(c.Trailers) == 0 || last < 0 {
		return c.Message
	}
	var prose strings.Builder
	prose.WriteString(c.Message[:last+2])
	for line := range strings.Lines(c.Message[last+2:]) {
		key, _, _ := strings.Cut(line, ":")
		folded := strings.TrimLeft(line, " \t") != line
		if !folded && !slices.ContainsFunc(c.Trailers, func(trailer string) bool { return strings.HasPrefix(trailer, key+":") }) {
			prose.WriteString(line)
		}
	}
	return strings.TrimSpace(prose.String())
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

// Commits returns, in the order given, those of some full ids that the repository has.
func (r *Repo) Commits(ctx context.Context, ids []string) (all []Commit, _ error) {
	const idsPerCommand = 400 // Windows allows a command line 32,767 characters
	for some := range slices.Chunk(ids, idsPerCommand) {
		commits, err := r.revList(ctx, append([]string{"--no-walk=unsorted", "--ignore-missing", "--end-of-options"}, some...)...)
		if err != nil {
			return nil, err
		}
		all = append(all, commits...)
	}
	return all, nil
}

// PathsOf returns, sorted, the paths that some commits touch. They are full ids. A merge
// touches those that differ from every parent.
func (r *Repo) PathsOf(ctx context.Context, commits []string) ([]string, error) {
	if len(commits) == 0 {
		return nil, nil
	}
	out, err := feed(r.reading(ctx, "diff-tree", "--stdin", "--no-commit-id", "--root", "-r", "-c", "-z", "--name-only", "--no-renames"), strings.Join(commits, "\n")+"\n")
	paths := strings.FieldsFunc(out, func(r rune) bool { return r == 0 })
	slices.Sort(paths)
	return slices.Compact(paths), err
}

// BranchOf returns the name of the branch that rev names, less that of its remote. It is "" if
// rev is no branch.
func (r *Repo) BranchOf(ctx context.Context, rev string) (string, error) {
	if strings.ContainsAny(rev, "~^") { // as no ref's name does
		return "", nil
	}
	ref, err := r.optional(ctx, "rev-parse", "--quiet", "--verify", "--symbolic-full-name", "--end-of-options", rev)
	if remote, ok := strings.CutPrefix(ref, "refs/remotes/"); ok {
		_, branch, _ := strings.Cut(remote, "/")
		return branch, err
	}
	if branch, ok := strings.CutPrefix(ref, "refs/heads/"); ok {
		return branch, err
	}
	return "", err
}

// LastWithLine returns the newest commit of a span whose message has a line, or "" if none has.
func (r *Repo) LastWithLine(ctx context.Context, span Span, line string) (string, error) {
	return r.output(ctx, "rev-list", "--max-count=1", "--extended-regexp", "--grep=^"+regexp.QuoteMeta(line)+"$", "--end-of-options", span.From+".."+span.To, "--")
}

func (r *Repo) revList(ctx context.Context, args ...string) ([]Commit, error) {
	const format, fieldCount = "--format=%H%x00%T%x00%P%x00%an <%ae>%x00%cn <%ce>%x00%B%x00%aI%x00%(trailers:only,unfold)%x00", 8
	out, err := r.output(ctx, slices.Concat([]string{"rev-list", "--no-commit-header", "--encoding=UTF-8", format}, args, []string{"--"})...)
	if err != nil {
		return nil, err
	}
	var commits []Commit
	for fields := range slices.Chunk(records(out), fieldCount) {
		commits = append(commits, Commit{
			ID: strings.TrimSpace(fields[0]), Tree: fields[1], Parents: strings.Fields(fields[2]),
			Author: fields[3], Committer: fields[4], Ours: strings.HasSuffix(fields[4], "<"+ownEmail+">"),
			Message: strings.TrimRight(fields[5], "\n"),
			Date:    fields[6], Trailers: strings.FieldsFunc(fields[7], func(r rune) bool { return r == '\n' }),
		})
	}
	return commits, nil
}

// Trees returns those of the last commits that lead to some tips by first parents, the newest
// first. It passes over a tip that this clone lacks.
func (r *Repo) Trees(ctx context.Context, most int, tips ...string) ([]string, error) {
	if len(tips) == 0 {
		return nil, nil
	}
	args := []string{"rev-list", "--first-parent", "--date-order", "--ignore-missing", "--no-commit-header", "--format=%T", fmt.Sprint("--max-count=", most), "--end-of-options"}
	out, err := r.output(ctx, append(append(args, tips...), "--")...)
	return strings.Fields(out), err
}
