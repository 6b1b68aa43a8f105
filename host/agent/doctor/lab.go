package doctor

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/sluice/sluice/host/sys/git"
	"github.com/sluice/sluice/host/sys/process"
)

const (
	// probeLimit leaves room for a first compilation of the plugins.
	probeLimit = 2 * time.Minute
	// maxOutput is how much of what a probe prints is kept.
	maxOutput = 4 << 10
)

// What a [Lab] must hold: LeasedFile is leased by Holder, and FreeFile by nobody.
const (
	LeasedFile = "leased.txt"
	FreeFile   = "free.txt"
	Holder     = "sluice-doctor"
)

// Lab runs probes in a scratch repository.
type Lab struct {
	// Dir is the repository's root.
	Dir string
	// Self is the running program, and the only one that a probe may start.
	Self     string
	CacheDir string
}

// command prepares a probe, which must be Self with the given subcommand. Plugins
// write probes, and must not gain a way to run anything else.
func (l Lab) command(argv []string, subcommand ...string) (process.Command, error) {
	if len(argv) <= len(subcommand) || !sameProgram(argv[0], l.Self) || !slices.Equal(argv[1:1+len(subcommand)], subcommand) ||
		slices.ContainsFunc(argv, func(arg string) bool { return strings.HasPrefix(arg, "--db") }) {
		return process.Command{}, fmt.Errorf("%q was not run: doctor runs only `%s %s`, on a scratch store", argv, l.Self, strings.Join(subcommand, " "))
	}
	// The caller's store, name and token have no place in the lab.
	env := slices.DeleteFunc(git.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "SLUICE_") })
	return process.Command{
		Argv: append([]string{l.Self}, argv[1:]...), Dir: l.Dir, Timeout: probeLimit,
		Env: append(env, "SLUICE_CACHE_DIR="+l.CacheDir, "PWD="+l.Dir),
	}, nil
}

// sameProgram reports whether an absolute path leads to the file self.
func sameProgram(path, self string) bool {
	named, err := os.Stat(path)
	if err != nil || !filepath.IsAbs(path) {
		return false
	}
	running, err := os.Stat(self)
	return err == nil && os.SameFile(named, running)
}

// ending words how a probe ended, with what it printed.
func ending(result process.Result, output string) string {
	how := fmt.Sprintf("exit status %d", result.ExitCode)
	if result.TimedOut {
		how = fmt.Sprintf("no answer in %s", probeLimit)
	}
	if output = strings.TrimSpace(output); output != "" {
		how += ": " + output
	}
	return how
}
