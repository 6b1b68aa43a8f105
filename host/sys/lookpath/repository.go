package lookpath

import (
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

// maxLinks is how many symbolic links one path may lead through, as in Linux.
const maxLinks = 40

// repositories are those that hold some folders. One serves one search, since it
// remembers what it has seen of the file system.
type repositories struct {
	// commonDirs is a function because most programs lie in no worktree, and then
	// nobody asks.
	commonDirs func() []string
	seen       map[string]step
}

// step is a file or folder on the way to a program.
type step struct {
	worktree bool   // it is the top of one of the repositories' worktrees
	target   string // where it leads, if it is a link
}

// repositoriesAround are those that hold dir and the working folder. They are
// read from their files, since git is one of the programs to be found.
func repositoriesAround(dir string) repositories {
	return repositories{seen: map[string]step{}, commonDirs: sync.OnceValue(func() (found []string) {
		for _, start := range []string{dir, "."} {
			start, _ = filepath.Abs(start) // without a working folder there is no repository around it
			for folder := range upwards(resolved(start)) {
				if common := commonDir(folder); common != "" {
					found = append(found, common)
					break
				}
			}
		}
		return found
	})}
}

// hold reports whether the way to a path leads through one of their worktrees.
// Every link on the way counts: whoever can write one chooses where it ends.
func (r repositories) hold(path string) bool {
	pending := []string{path}
	for i := 0; i < len(pending); i++ {
		for name := range upwards(pending[i]) {
			s := r.look(name)
			if s.worktree {
				return true
			}
			if s.target != "" && len(pending) == 1 {
				pending = append(pending, resolved(path))
			}
			if s.target != "" && !slices.Contains(pending, s.target) {
				pending = append(pending, s.target)
			}
		}
		if len(pending) > maxLinks {
			return true
		}
	}
	return false
}

func (r repositories) look(name string) step {
	s, known := r.seen[name]
	if !known {
		common := commonDir(name)
		s.worktree = common != "" && r.include(common)
		if target, err := os.Readlink(name); err == nil {
			s.target = from(resolved(filepath.Dir(name)), target)
		}
		r.seen[name] = s
	}
	return s
}

// include reports whether a common git folder is one of theirs or, as a
// superproject's does, holds one of theirs.
func (r repositories) include(common string) bool {
	wanted, err := os.Stat(common)
	if err != nil {
		return false
	}
	for _, own := range r.commonDirs() {
		for folder := range upwards(own) {
			if info, err := os.Stat(folder); err == nil && os.SameFile(info, wanted) {
				return true
			}
		}
	}
	return false
}

// commonDir returns the git folder that a worktree's top shares with its
// siblings, as in gitrepository-layout(5), or "" for any other folder.
func commonDir(top string) string {
	gitDir := filepath.Join(top, ".git")
	info, err := os.Stat(gitDir)
	if err != nil {
		return ""
	}
	if info.Mode().IsRegular() {
		gitDir = pointee(gitDir, "gitdir: ", gitDir)
	}
	return resolved(pointee(filepath.Join(gitDir, "commondir"), "", gitDir))
}

// pointee returns the path that a file gives after a prefix, or else otherwise.
func pointee(file, prefix, otherwise string) string {
	content, err := os.ReadFile(file)
	target, ok := strings.CutPrefix(strings.TrimRight(string(content), "\r\n"), prefix)
	if err != nil || !ok {
		return otherwise
	}
	return from(resolved(filepath.Dir(file)), target)
}

// from returns a path as it is seen from a folder.
func from(dir, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

// resolved follows the links of a path that exists.
func resolved(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return path
}

// upwards yields a path and each folder above it.
func upwards(path string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for step := path; yield(step) && step != filepath.Dir(step); {
			step = filepath.Dir(step)
		}
	}
}
