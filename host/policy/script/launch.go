package script

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"regexp"
	"slices"

	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/sys/git"
)

// Launched returns the test scripts that some commands reach through a commit's package.json or
// task runner's file, as `npm test` may reach ci/test.sh. Such a file also starts the code
// under test, so only shell scripts count, and only if their paths say what they are for.
func (u Use) Launched(ctx context.Context, repo *git.Repo, commit string) (scripts []string, _ error) {
	for _, file := range slices.Compact(slices.Sorted(slices.Values(u.taskFiles))) {
		content, err := repo.ReadFile(ctx, commit, file)
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fault.TooLarge) {
			continue
		} else if err != nil {
			return nil, err
		}
		purpose := regexp.MustCompile(`(?i)test|check|lint|verify|\bci\b`)
		for _, name := range regexp.MustCompile(`[\w./-]+\.(ba)?sh\b`).FindAllString(string(content), -1) {
			if purpose.MatchString(name) {
				scripts = append(scripts, path.Join(path.Dir(file), name))
			}
		}
	}
	return scripts, nil
}
