package git

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/sluice/sluice/host/sys/fault"
)

// locationVariables tie git to one repository or index. Git exports them to
// hooks, where they would misdirect our commands in other worktrees.
var locationVariables = []string{
	"GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_INDEX_FILE", "GIT_PREFIX",
	"GIT_OBJECT_DIRECTORY", "GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_NAMESPACE",
}

// Environ returns this process's environment without the variables that tie
// git to one repository. Any child that may run git elsewhere needs it.
func Environ() []string {
	return slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains(locationVariables, name)
	})
}

// exitError is a git command that ran and failed.
type exitError struct {
	command string
	status  int
	stderr  string
}

func (e *exitError) Error() string {
	return fmt.Sprintf("%s: exit status %d: %s", e.command, e.status, e.stderr)
}

// command prepares git to run in the worktree. Paths are never patterns, and
// git neither prompts nor takes optional locks. It sees objects as a push would
// send them, with no graft or replacement.
func (r *Repo) command(ctx context.Context, args ...string) *exec.Cmd {
	env := append(Environ(),
		"LC_ALL=C", "GIT_LITERAL_PATHSPECS=1", "GIT_TERMINAL_PROMPT=0", "GIT_OPTIONAL_LOCKS=0", "GIT_NO_REPLACE_OBJECTS=1",
		"GIT_GRAFT_FILE="+filepath.Join(os.DevNull, "none"))
	// Before git 2.42 this setting overrules GIT_NO_REPLACE_OBJECTS.
	args = append([]string{"-c", "core.useReplaceRefs=false"}, args...)
	if r.sealed {
		env = append(env, "GIT_DIR="+r.GitDir, "GIT_WORK_TREE="+r.Root)
		args = append([]string{"-c", "include.path=" + r.sealFile()}, args...)
	}
	cmd := r.git(ctx, env, args)
	cmd.Cancel, cmd.WaitDelay = func() error { return stop(cmd.Process) }, gracePeriod
	if sheltered.Load() && !slices.ContainsFunc(args, func(arg string) bool { return arg == "fetch" || arg == "push" || arg == "ls-remote" }) {
		cmd.SysProcAttr = ownSession()
	}
	return cmd
}

var sheltered atomic.Bool

// Shelter keeps a hang-up of this process's terminal from the git commands that it starts from now on.
// Those that reach a remote keep the terminal, on which ssh may ask for a passphrase.
func Shelter() { sheltered.Store(true) }

// gracePeriod is how long a git that is stopped has to remove its locks.
const gracePeriod = 5 * time.Second

// durable prepares a command whose objects and refs reach the disk before it ends.
func (r *Repo) durable(ctx context.Context, args ...string) *exec.Cmd {
	return r.command(ctx, append([]string{"-c", "core.fsync=objects,reference", "-c", "core.fsyncMethod=batch"}, args...)...)
}

// unstoppable is durable for a brief command that takes locks which are the user's too. Once
// begun it finishes, whatever signal this process or its group gets.
func (r *Repo) unstoppable(ctx context.Context, args ...string) *exec.Cmd {
	cmd := r.durable(context.WithoutCancel(ctx), args...)
	cmd.SysProcAttr = ownGroup()
	return cmd
}

// run runs a command to its end and returns what it printed, unless the caller
// has set Stdout.
func run(cmd *exec.Cmd) ([]byte, error) {
	var stdout, stderr bytes.Buffer
	if cmd.Stdout == nil {
		cmd.Stdout = &stdout
	}
	cmd.Stderr = &stderr
	err := cmd.Run()
	if errors.Is(err, exec.ErrWaitDelay) { // a daemon that it started, such as ssh's, has kept its output open
		err = nil
	} else if exit, ok := errors.AsType[*exec.ExitError](err); ok && interrupted(exit) {
		err = fmt.Errorf("git: %w", context.Canceled)
	} else if ok {
		err = &exitError{strings.Join(cmd.Args, " "), exit.ExitCode(), strings.TrimSpace(stderr.String())}
	} else if errors.Is(err, exec.ErrNotFound) {
		err = fault.Failed.New("git is not installed: %w", err).WithHint("Install git 2.38 or later and put it on PATH.")
	}
	return stdout.Bytes(), err
}

// output runs git and returns what it printed, less the final newline.
func (r *Repo) output(ctx context.Context, args ...string) (string, error) {
	out, err := run(r.command(ctx, args...))
	return strings.TrimSuffix(string(out), "\n"), err
}

// optional is output for commands whose exit status 1 means "there is none".
func (r *Repo) optional(ctx context.Context, args ...string) (string, error) {
	out, err := r.output(ctx, args...)
	if failure, ok := errors.AsType[*exitError](err); ok && failure.status == 1 {
		return "", nil
	}
	return out, err
}
