package git

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/sluice/sluice/host/sys/lazy"
)

// sealedConfig overrides the settings by which git would run a program from a worktree, enter a
// repository inside it, or take its files as unchanged on too little evidence.
const sealedConfig = `[core]
	hooksPath = /dev/null
	fsmonitor = false
	checkStat = default
	trustCtime = true
	ignoreStat = false
	splitIndex = false
	untrackedCache = false
[gc]
	auto = 0
[maintenance]
	auto = false
[submodule]
	recurse = false
[diff]
	ignoreSubmodules = dirty
`

// programKeys are the settings of the programs that a worktree's attributes can call for.
var programKeys = lazy.Regexp(`^(filter\..+\..+|merge\..+\.driver)$`)

// seal makes it safe to run git on a worktree that sandboxed code can write. From now on git is
// told where its folder is, whatever .git is in the worktree. The user's filters and merge drivers
// run in the source's home, since one such as ./clean.sh would else be the worktree's to choose.
func (r *Repo) seal(user settings, source checkoutSource, more string) error {
	move := "cd " + shellquote.Join(filepath.ToSlash(source.home())) + " || exit; "
	escaped := strings.ReplaceAll(move, "%", "%%")
	programs := user.only(programKeys())
	for i, s := range programs {
		switch name := s.key[strings.LastIndexByte(s.key, '.')+1:]; {
		case s.value == "":
		case strings.HasPrefix(s.key, "filter.lfs."): // it runs nothing from its folder, and measures the file that it finds there
		case name == "process":
			programs[i].value = move + s.value
		case name == "clean" || name == "smudge":
			programs[i].value = escaped + s.value
		case name == "driver":
			programs[i].value = escaped + strings.NewReplacer("%O", `"$OLDPWD"/%O`, "%A", `"$OLDPWD"/%A`, "%B", `"$OLDPWD"/%B`).Replace(s.value)
		}
	}
	// Git LFS would else call whatever address the worktree's .lfsconfig has.
	programs = append(programs, setting{"lfs.url", "file://" + filepath.ToSlash(source.stores[0])})
	r.sealed = true
	return os.WriteFile(r.sealFile(), []byte(sealedConfig+programs.String()+more), 0o600)
}

// Sealed reports whether the worktree is one for sandboxed commands, in which nothing is trusted.
func (r *Repo) Sealed() bool { return r.sealed }

func (r *Repo) sealFile() string { return filepath.Join(r.GitDir, "sluice-config") }

// annex is a folder beside a sealed worktree, and so out of its reach. Its .git names the
// worktree's record, under a name that no commit can hold.
func annex(root string) string {
	return filepath.Join(filepath.Dir(root), ".sluice-"+filepath.Base(root))
}

// sealedAround returns the outermost sealed worktree that holds dir, or nil.
func sealedAround(dir string) (repo *Repo) {
	root, err := filepath.Abs(dir)
	if err == nil {
		root, err = filepath.EvalSymlinks(root)
	}
	for ; err == nil && root != filepath.Dir(root); root = filepath.Dir(root) {
		if record := followPointer(filepath.Join(annex(root), ".git"), "gitdir: "); record != "" {
			repo = &Repo{Root: root, GitDir: record, CommonDir: filepath.Dir(filepath.Dir(record)), sealed: true}
		}
	}
	return repo
}
