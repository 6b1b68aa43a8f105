package person

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/sluice/sluice/host/policy/change"
	"github.com/sluice/sluice/host/sys/git"
	"github.com/sluice/sluice/sdk/abi"
)

// Writers returns who wrote a change's commits: their authors and co-authors, and whoever
// amended one. A clean merge has no writer. The .mailmap of target gives their other names.
//
// Git records an amendment and a rebase alike, as another committer. That person is a writer
// unless the commit had the same diff before. Earlier are commits that lead to such older
// versions; if any is given, the reflogs are searched too.
func Writers(ctx context.Context, repo *git.Repo, target string, c abi.Change, earlier []string) ([]abi.Writer, error) {
	if len(c.Commits) == 0 {
		return nil, nil
	}
	tips, own := slices.Clone(earlier), map[string]bool{}
	for _, commit := range c.Commits {
		tips, own[commit.ID] = append(tips, commit.ID), true
	}
	var known []git.Signed
	var aliases []byte
	var group errgroup.Group
	if len(earlier) > 0 || slices.ContainsFunc(c.Commits, func(c abi.Commit) bool { return c.Merge || c.Committer != c.Author }) {
		group.Go(func() (err error) { known, err = repo.Signatures(ctx, tips, c.Base, len(earlier) > 0); return })
	}
	group.Go(func() (err error) {
		if aliases, err = repo.ReadFile(ctx, target, ".mailmap"); errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		return err
	})
	if err := group.Wait(); err != nil {
		return nil, err
	}

	h := history{repo, map[origin][]git.Signed{}}
	for _, commit := range known {
		h.versions[originOf(commit)] = append(h.versions[originOf(commit)], commit)
	}
	var idents []string
	for _, commit := range slices.Backward(known) {
		if own[commit.ID] {
			more, err := h.writersOf(ctx, commit)
			if err != nil {
				return nil, err
			}
			idents, own[commit.ID] = append(idents, more...), false
		}
	}
	for _, commit := range c.Commits {
		if own[commit.ID] && !commit.Merge { // only its author has touched it, or the base has come to hold it
			idents = append(append(idents, commit.Author), coauthors(commit.Message)...)
		}
	}
	return gather(idents, parseMailmap(string(aliases))), nil
}

// origin is what a commit keeps when it is amended or rebased.
type origin struct {
	author string
	time   int64
}

func originOf(commit git.Signed) origin { return origin{commit.Author, commit.Authored} }

// history is commits with the older versions of them that a repository still has.
type history struct {
	repo     *git.Repo
	versions map[origin][]git.Signed
}

// maxVersions bounds the comparisons for one commit. Past it, its committer is a writer.
const maxVersions = 20

func (h history) writersOf(ctx context.Context, commit git.Signed) ([]string, error) {
	if len(commit.Parents) > 1 {
		clean, err := h.cleanMerge(ctx, commit.Parents, commit.ID)
		if clean || err != nil {
			return nil, err
		}
	}
	writers := append(coauthors(commit.Message), commit.Author)
	versions := slices.Clone(h.versions[originOf(commit)])
	if !slices.ContainsFunc(versions, byAnother) {
		return writers, nil
	}
	// Whoever first committed this diff wrote it. Likely versions are tried first.
	rank := func(v git.Signed) int {
		return 2*order(v.Subject() == commit.Subject()) + order(!byAnother(v))
	}
	slices.SortStableFunc(versions, func(a, b git.Signed) int {
		return cmp.Or(cmp.Compare(a.Committed, b.Committed), rank(a)-rank(b))
	})
	first := commit
	for _, version := range versions[:min(len(versions), maxVersions)] {
		same, err := change.SameDiff(ctx, h.repo, git.Span{From: version.Parent(), To: version.ID}, git.Span{From: commit.Parent(), To: commit.ID})
		if err != nil {
			return nil, err
		}
		if same {
			first = version
			break
		}
	}
	if byAnother(first) {
		writers = append(writers, first.Committer)
	}
	return writers, nil
}

// order sorts what is true before what is false.
func order(first bool) int {
	if first {
		return 0
	}
	return 1
}

// byAnother reports whether a person other than its author committed a commit.
func byAnother(commit git.Signed) bool {
	return commit.Committer != commit.Author && !commit.Ours && !strings.HasPrefix(parse(commit.Committer).address, "noreply@")
}

// cleanMerge reports whether a merge brings to one parent just what the other had changed.
func (h history) cleanMerge(ctx context.Context, parents []string, merge string) (bool, error) {
	if len(parents) != 2 {
		return false, nil
	}
	own, known, err := change.Brought(ctx, h.repo, parents[1], parents[0])
	if !known {
		return false, err
	}
	return change.SameDiff(ctx, h.repo, own, git.Span{From: parents[1], To: merge})
}

// coauthors reads every line, since a squash leaves trailers in the middle of a message.
func coauthors(message string) (idents []string) {
	for line := range strings.Lines(message) {
		if key, value, ok := strings.Cut(line, ":"); ok && strings.EqualFold(strings.TrimSpace(key), "Co-authored-by") {
			idents = append(idents, strings.TrimSpace(value))
		}
	}
	return idents
}

// gather makes one writer of the idents that are one person's.
func gather(idents []string, m mailmap) (writers []abi.Writer) {
	holder := map[string]int{} // a writer who has each spelling
	for _, text := range slices.Compact(slices.Sorted(slices.Values(idents))) {
		who, at := parse(text), len(writers)
		for _, spelling := range who.spellings() {
			if i, ok := holder[spelling]; ok && who.among(writers[i].Names) {
				at = i
			}
		}
		if at == len(writers) {
			writers = append(writers, abi.Writer{})
		}
		for _, alias := range m.aliases(who) {
			for _, spelling := range alias.spellings() {
				if i, ok := holder[spelling]; !ok || i != at {
					writers[at].Names, holder[spelling] = append(writers[at].Names, spelling), at
				}
			}
		}
	}
	return slices.DeleteFunc(writers, func(w abi.Writer) bool { return len(w.Names) == 0 })
}
