package script

import (
	"context"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/sluice/sluice/host/sys/git"
	"github.com/sluice/sluice/sdk/abi"
)

// Names reports whether some scripts' paths select a file. Letter case does not
// matter, as on some systems it does not.
func Names(scripts []string, file string) bool {
	file = strings.ToLower(file)
	return slices.ContainsFunc(scripts, func(script string) bool {
		script = strings.ToLower(script)
		matched, _ := path.Match(script, file) // a malformed glob is a plain name
		// A file in place of one of its folders is a link or a submodule.
		return matched || strings.HasPrefix(script+"/", file+"/")
	})
}

// maxLinks is how many symbolic links one path may lead through, as in Linux.
const maxLinks = 40

// Follow returns some scripts' paths, and those to which a commit's symbolic links lead from them.
func Follow(ctx context.Context, repo *git.Repo, commit string, scripts []string) ([]string, error) {
	all := slices.Clone(scripts)
	for hops := 0; len(scripts) > 0 && hops < maxLinks; hops++ {
		var tops, next []string
		for _, script := range scripts {
			top, _, _ := strings.Cut(script, "/")
			tops = append(tops, top)
		}
		files, err := repo.Lookup(ctx, commit, tops)
		if err != nil {
			return nil, err
		}
		for _, script := range scripts {
			for link := script; link != "."; link = path.Dir(link) {
				if files[link].Mode != abi.ModeSymlink {
					continue
				}
				content, err := repo.ReadFile(ctx, commit, link)
				if err != nil {
					return nil, err
				}
				to := path.Join(path.Dir(link), string(content), script[len(link):])
				if !path.IsAbs(string(content)) && !strings.HasPrefix(to+"/", "../") && !slices.Contains(all, to) {
					all, next = append(all, to), append(next, to)
				}
			}
		}
		scripts = next
	}
	return all, nil
}

// Restore returns head or, if it differs from a commit in some scripts, a child of
// head that has them as that commit does. The child has no ref.
func Restore(ctx context.Context, repo *git.Repo, head, from string, scripts []string) (string, error) {
	scripts, err := Follow(ctx, repo, from, scripts)
	if err != nil || len(scripts) == 0 {
		return head, err
	}
	edits, err := repo.Edits(ctx, git.Span{From: from, To: head})
	restored := git.Entries{}
	for _, edit := range edits {
		if Names(scripts, edit.Path) {
			restored[edit.Path] = edit.Old
		}
	}
	if err != nil || len(restored) == 0 {
		return head, err
	}
	tree, err := repo.WriteTree(ctx, head, restored)
	if err != nil {
		return "", err
	}
	return repo.WriteCommit(ctx, tree, "Restore the scripts that judge the change", time.Now(), head)
}
