package land

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/sluice/sluice/host/policy"
	"github.com/sluice/sluice/host/policy/change"
	"github.com/sluice/sluice/host/review"
	"github.com/sluice/sluice/host/sys/git"
)

// taskTrailer starts the last line of a commit that Sluice words for a task.
const taskTrailer = "Sluice-Task: "

// committer makes the commits that put one change on top of another commit.
type committer struct {
	repo *git.Repo
	sign bool
	*review.Approval
	onto git.Commit
	// tree is that of onto with the change merged in, which every method ends at.
	tree string
	// changed are the files in which they differ. The gates have judged no others, so no commit may touch any.
	changed git.Entries
}

// commit returns the last of the commits, and how many there are by first parents.
func (c committer) commit(ctx context.Context, method policy.Method) (git.Commit, int, error) {
	own, err := c.repo.Commits(ctx, c.ids())
	if err != nil {
		return git.Commit{}, 0, err
	}
	if method == policy.Squash || method == policy.Merge && c.onto.ID == "" {
		last, err := c.squash(ctx, own, c.onto.ID)
		return last, 1, err
	}
	edits, err := c.repo.Edits(ctx, git.Span{From: c.onto.ID, To: c.tree})
	if err != nil {
		return git.Commit{}, 0, err
	}
	c.changed = git.Outcome(edits)
	if method == policy.Rebase {
		return c.rebase(ctx, own)
	}
	side, err := c.branch(ctx, own)
	if err != nil {
		return side, 0, err
	}
	merge := c.describe(own)
	merge.Tree, merge.Parents = c.tree, []string{c.onto.ID, side.ID}
	merge, err = c.repo.WriteUserCommit(ctx, merge, c.sign)
	return merge, 1, err
}

// ids returns those of the author's commits, oldest first.
func (c committer) ids() []string {
	ids := make([]string, len(c.Commits))
	for i, commit := range c.Commits {
		ids[i] = commit.ID
	}
	return ids
}

// squash makes one commit of all that a parent lacks of the tree.
func (c committer) squash(ctx context.Context, own []git.Commit, parent string) (git.Commit, error) {
	commit := c.describe(own)
	commit.Tree, commit.Parents = c.tree, []string{parent}
	return c.repo.WriteUserCommit(ctx, commit, c.sign)
}

// describe words a commit that stands for some of the author's, and credits all who wrote those.
func (c committer) describe(own []git.Commit) git.Commit {
	title := strings.Join(strings.Fields(c.Task.Title), " ")
	paragraphs := []string{title, strings.TrimSpace(c.Task.Objective)}
	var author string
	var trailers []string
	for _, commit := range own {
		if len(commit.Parents) > 1 {
			continue
		}
		text := commit.Prose()
		if commit.Subject() == title {
			_, text, _ = strings.Cut(text, "\n")
		}
		paragraphs, trailers = append(paragraphs, strings.TrimSpace(text)), append(trailers, commit.Trailers...)
		if author = cmp.Or(author, commit.Author); !strings.EqualFold(author, commit.Author) {
			trailers = append(trailers, "Co-authored-by: "+commit.Author)
		}
	}
	trailers = slices.DeleteFunc(trailers, func(line string) bool { return strings.HasPrefix(line, taskTrailer) })
	paragraphs = append(paragraphs, strings.Join(append(distinct(trailers), taskTrailer+c.Task.ID), "\n"))
	return git.Commit{Author: cmp.Or(author, c.Author), Message: strings.Join(distinct(paragraphs), "\n\n")}
}

// distinct returns the first of each text that is not empty.
func distinct(texts []string) []string {
	seen := map[string]bool{"": true}
	return slices.DeleteFunc(texts, func(text string) bool {
		repeated := seen[strings.ToLower(text)]
		seen[strings.ToLower(text)] = true
		return repeated
	})
}

// rebase replays the author's commits for as long as they apply. One last commit has whatever
// remains: later commits, what a merge resolved, and work that was never committed.
func (c committer) rebase(ctx context.Context, own []git.Commit) (last git.Commit, count int, _ error) {
	last = c.onto
	for ; len(own) > 0; own = own[1:] {
		if len(own[0].Parents) > 1 {
			continue
		}
		next, applies, err := c.replay(ctx, own[0], last)
		if err != nil {
			return last, 0, err
		} else if !applies {
			break
		}
		if next.ID != last.ID {
			last, count = next, count+1
		}
	}
	if last.Tree == c.tree && count > 0 {
		return last, count, nil
	}
	last, err := c.squash(ctx, own, last.ID)
	return last, count + 1, err
}

// replay returns a commit's copy on another, without the files that are not in the change.
// That is the other itself if nothing is left, and the very commit if nothing about it would differ.
func (c committer) replay(ctx context.Context, commit, onto git.Commit) (_ git.Commit, applies bool, err error) {
	tree := commit.Tree
	if commit.Parent() != onto.ID {
		if commit.Parent() == "" || onto.ID == "" {
			return onto, false, nil
		}
		var conflicts []string
		if tree, conflicts, err = change.Apply(ctx, c.repo, onto, commit.Parent(), commit.ID); err != nil || slices.ContainsFunc(conflicts, c.changes) {
			return onto, false, err
		}
	}
	if tree, err = c.confine(ctx, onto, tree); err != nil || tree == onto.Tree {
		return onto, true, err
	}
	if commit.Parent() == onto.ID && tree == commit.Tree && !c.sign {
		return commit, true, nil
	}
	commit.Tree, commit.Parents = tree, []string{onto.ID}
	commit, err = c.repo.WriteUserCommit(ctx, commit, c.sign)
	return commit, true, err
}

func (c committer) changes(path string) bool {
	_, changed := c.changed[path]
	return changed
}

// confine undoes what a tree does to a commit outside the change's files.
func (c committer) confine(ctx context.Context, onto git.Commit, tree string) (string, error) {
	edits, err := c.repo.Edits(ctx, git.Span{From: onto.ID, To: tree})
	if edits = slices.DeleteFunc(edits, func(edit git.Edit) bool { return c.changes(edit.Path) }); err != nil || len(edits) == 0 {
		return tree, err
	}
	return c.repo.WriteTree(ctx, tree, git.Outcome(git.Reverse(edits)))
}

// branch returns the second parent of a merge: the author's last commit, if that brings exactly
// the change and its commits, and else a rebase of them.
func (c committer) branch(ctx context.Context, own []git.Commit) (git.Commit, error) {
	if exact, err := c.exact(ctx, own); err != nil {
		return git.Commit{}, err
	} else if exact {
		return own[len(own)-1], nil
	}
	side, _, err := c.rebase(ctx, own)
	return side, err
}

func (c committer) exact(ctx context.Context, own []git.Commit) (bool, error) {
	if len(own) == 0 {
		return false, nil
	}
	tip := own[len(own)-1]
	if frozen, err := c.repo.Describe(ctx, c.Head); err != nil || frozen.Tree != tip.Tree {
		return false, err
	}
	if brought, err := c.repo.Log(ctx, tip.ID, c.onto.ID); err != nil || len(brought) != len(own) {
		return false, err
	}
	edits, err := c.repo.CommitEdits(ctx, c.ids())
	if err != nil {
		return false, err
	}
	for _, some := range edits {
		if slices.ContainsFunc(some, func(edit git.Edit) bool { return !c.changes(edit.Path) }) {
			return false, nil
		}
	}
	return c.repo.Contains(ctx, c.onto.ID, c.Base)
}
