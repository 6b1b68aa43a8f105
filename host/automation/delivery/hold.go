package delivery

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/sluice/sluice/host/policy/change"
	"github.com/sluice/sluice/host/sys/git"
	"github.com/sluice/sluice/sdk/abi"
)

// maxAliases bounds the names that symbolic links may give one file. A file with more is held.
const maxAliases = 1000

// requireFree fails with [ErrWithheld] if the work is held.
func (w Work) requireFree(ctx context.Context, repo *git.Repo, base, head string) error {
	if why, err := w.held(ctx, repo, base, head); err != nil || why == "" {
		return err
	}
	return ErrWithheld
}

// held says why only a person may merge a head into a base, or "" if Sluice may. It compares the base with
// the merged tree, so it sees both names of a rename, and an edit that follows a file which the base has renamed.
func (w Work) held(ctx context.Context, repo *git.Repo, base, head string) (string, error) {
	if len(w.Hold)+len(w.Only) == 0 {
		return "", nil
	}
	var hold abi.PatternSet
	for _, text := range w.Hold {
		pattern, err := abi.ParsePattern(text)
		if err != nil {
			return "", fmt.Errorf("read what the job holds: %w", err)
		}
		hold.Add(pattern)
	}
	tree, _, err := repo.Merge(ctx, base, head)
	if err != nil {
		return "", err
	}
	before, beforeErr := repo.List(ctx, base)
	after, err := repo.List(ctx, tree)
	if err := cmp.Or(beforeErr, err); err != nil {
		return "", err
	}
	links, err := linksOf(ctx, repo, base, before)
	if err != nil {
		return "", err
	}
	only := abi.NewPatternSet(w.Only...)
	for _, name := range slices.Concat(before.Paths(), after.Paths()) {
		was, is := before[name], after[name]
		switch {
		case was == is:
		case hold.Match(name):
			return fmt.Sprintf("it changes %q, which the job leaves to a person", name), nil
		case len(w.Only) > 0 && !only.Match(name):
			return fmt.Sprintf("it changes %q, which is outside the files that the job gave its tasks", name), nil
		case was.Exists() && !was.Regular() || is.Exists() && !is.Regular():
			return fmt.Sprintf("it changes the link or submodule %q, which can stand for any file", name), nil
		default:
			names := aliases(name, links)
			if i := slices.IndexFunc(names, hold.Match); i >= 0 {
				return fmt.Sprintf("it changes %q, and so through a link %q, which the job leaves to a person", name, names[i]), nil
			} else if len(names) > maxAliases {
				return fmt.Sprintf("it changes %q, to which too many links lead", name), nil
			}
		}
	}
	return "", nil
}

// symlink is a symbolic link. Its paths are from the root, and target is in lower case.
type symlink struct{ name, target string }

func linksOf(ctx context.Context, repo *git.Repo, commit string, files git.Entries) (links []symlink, _ error) {
	content, err := change.Open(ctx, repo, commit, commit)
	if err != nil {
		return nil, err
	}
	defer content.Close()
	for _, name := range files.Paths() {
		if files[name].Mode != abi.ModeSymlink {
			continue
		}
		target, _, err := content.Read(ctx, abi.Head, name)
		if err != nil {
			return nil, err
		}
		links = append(links, symlink{name, strings.ToLower(path.Join(path.Dir(name), string(target)))})
	}
	return links, nil
}

// aliases returns the other names that links give a file, in any letter case, and stops once past [maxAliases].
// No name goes through a link twice.
func aliases(name string, links []symlink) (names []string) {
	used := make([]bool, len(links))
	var follow func(string)
	follow = func(name string) {
		name = strings.ToLower(name)
		for i, link := range links {
			rest, within := strings.CutPrefix(name+"/", link.target+"/")
			if used[i] || len(names) > maxAliases || !within && link.target != "." {
				continue
			}
			alias := path.Join(link.name, rest)
			names, used[i] = append(names, alias), true
			follow(alias)
			used[i] = false
		}
	}
	follow(name)
	return names
}
