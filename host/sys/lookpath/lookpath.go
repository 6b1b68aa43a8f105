// Package lookpath finds the programs that Sluice starts. Agents write to the
// repository, so no search of PATH may end there: a planted git would run with
// the rights of whoever ran Sluice next.
//
// It is not a public API; only sdk/... is.
package lookpath

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

// Find returns the absolute path of the first program on PATH that has the name.
// It passes over relative entries, and whatever lies in or is reached through a
// worktree of the repository that holds dir or the working folder. The error
// wraps [exec.ErrNotFound].
func Find(name, dir string) (string, error) { return find(name, repositoriesAround(dir)) }

func find(name string, ours repositories) (string, error) {
	var passedOver string
	for _, entry := range filepath.SplitList(os.Getenv("PATH")) {
		if !filepath.IsAbs(entry) {
			continue
		}
		path, err := exec.LookPath(filepath.Join(entry, name))
		if err != nil {
			continue
		}
		if !ours.hold(path) {
			return path, nil
		}
		passedOver = fmt.Sprintf(" (%s is inside the repository, so Sluice does not run it)", path)
	}
	return "", fmt.Errorf("%s: %w%s", name, exec.ErrNotFound, passedOver)
}

// RequireExecutable refuses an absolute path that cannot be run.
func RequireExecutable(path string) error {
	_, err := exec.LookPath(path)
	return err
}

// InRepository reports whether an absolute path lies in, or is reached through, a
// worktree of the repository that holds dir or the working folder.
func InRepository(path, dir string) bool { return repositoriesAround(dir).hold(path) }

// Command is [exec.CommandContext] for a program to run in dir, with env or, if
// that is nil, this process's environment. A bare name is looked up by [Find].
// The child's PATH loses the same entries, since git looks for its filters there,
// and a script for its interpreter.
func Command(ctx context.Context, dir string, env []string, name string, args ...string) *exec.Cmd {
	return In(dir).Command(ctx, env, name, args...)
}

// Search prepares the commands of one piece of work in a folder. It looks only once at each folder
// on the way to a program. It is safe for concurrent use.
type Search struct {
	dir  string
	mu   sync.Mutex
	ours repositories
}

// In returns a search for programs that run in dir.
func In(dir string) *Search { return &Search{dir: dir, ours: repositoriesAround(dir)} }

// Command is [Command] in the search's folder.
func (s *Search) Command(ctx context.Context, env []string, name string, args ...string) *exec.Cmd {
	s.mu.Lock()
	defer s.mu.Unlock()
	path, err := name, error(nil)
	if filepath.Base(name) == name {
		path, err = find(name, s.ours)
	}
	cmd := exec.CommandContext(ctx, path, args...)
	if err != nil {
		cmd.Err = err
	}
	cmd.Args[0], cmd.Dir, cmd.Env = name, s.dir, env
	cmd.Env = cmd.Environ()
	for i, variable := range cmd.Env {
		if key, list, _ := strings.Cut(variable, "="); strings.EqualFold(key, "PATH") {
			cmd.Env[i] = key + "=" + outside(list, s.ours)
		}
	}
	return cmd
}

// SearchPath returns the PATH for a program that runs in dir.
func SearchPath(dir string) string { return outside(os.Getenv("PATH"), repositoriesAround(dir)) }

// Entries returns the absolute entries of a search path, such as PATH or PYTHONPATH.
func Entries(list string) []string {
	return slices.DeleteFunc(filepath.SplitList(list), func(entry string) bool { return !filepath.IsAbs(entry) })
}

// outside returns a search path without the entries that [Find] passes over.
func outside(list string, ours repositories) string {
	entries := slices.DeleteFunc(filepath.SplitList(list), func(entry string) bool {
		return !filepath.IsAbs(entry) || ours.hold(filepath.Clean(entry))
	})
	if len(entries) == 0 {
		return os.DevNull // an empty PATH would mean the working folder
	}
	return strings.Join(entries, string(filepath.ListSeparator))
}
