//go:build unix

package process

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"
)

const (
	// supervisorName is the argv[0] that makes this program a supervisor.
	supervisorName = "sluice-supervisor"
	// lifelineFD is a pipe that closes when the tree must end.
	lifelineFD = 3

	// grace is the time between SIGTERM and SIGKILL.
	grace = 2 * time.Second
	// killLimit ends the wait for processes that SIGKILL does not stop, such as
	// another user's.
	killLimit    = 5 * time.Second
	killInterval = 20 * time.Millisecond

	// The shell's exit statuses.
	cannotExecute = 126
	notFound      = 127
	signalled     = 128
)

func init() {
	if len(os.Args) > 2 && os.Args[0] == supervisorName {
		syscall.Exit(supervise(os.Args[1], os.Args[2:]))
	}
}

// supervisor is the parent of one child. It reaps and kills on one goroutine,
// so a child's id cannot pass to a stranger between being listed and killed.
type supervisor struct {
	child  int // also the id of its process group
	exited bool
	status int
	deaths chan os.Signal
}

// supervise runs a program, ends its tree and returns its exit status.
func supervise(path string, argv []string) int {
	s := supervisor{status: signalled + int(syscall.SIGKILL), deaths: make(chan os.Signal, 1)}
	signal.Notify(s.deaths, syscall.SIGCHLD)
	stop := make(chan os.Signal, 1)
	signal.Notify(stop, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	syscall.CloseOnExec(lifelineFD)
	go func() {
		_, _ = io.Copy(io.Discard, os.NewFile(lifelineFD, "lifeline"))
		stop <- syscall.SIGHUP
	}()

	adoptOrphans()
	var err error
	s.child, err = syscall.ForkExec(path, argv, &syscall.ProcAttr{
		Env: os.Environ(), Files: []uintptr{0, 1, 2}, Sys: &syscall.SysProcAttr{Setpgid: true},
	})
	if err != nil {
		fmt.Fprintf(os.Stderr, "%s: %v\n", path, err)
		if errors.Is(err, os.ErrNotExist) {
			return notFound
		}
		return cannotExecute
	}
	s.awaitChild(stop)
	s.killTree()
	return s.status
}

// awaitChild returns when the child has exited, or was asked to and did not.
func (s *supervisor) awaitChild(stop <-chan os.Signal) {
	var graceOver <-chan time.Time
	for !s.exited {
		select {
		case <-s.deaths:
			s.reap()
		case <-stop:
			_ = syscall.Kill(-s.child, syscall.SIGTERM)
			stop, graceOver = nil, time.After(grace)
		case <-graceOver:
			return
		}
	}
}

// killTree kills the child's group, then each generation of orphans as the
// death of the one above hands it to us.
func (s *supervisor) killTree() {
	_ = syscall.Kill(-s.child, syscall.SIGKILL)
	for deadline := time.Now().Add(killLimit); s.reap() && time.Now().Before(deadline); {
		for _, pid := range orphans() {
			_ = syscall.Kill(pid, syscall.SIGKILL)
		}
		select {
		case <-s.deaths:
		case <-time.After(killInterval):
		}
	}
}

// reap collects the dead and reports whether any child still lives.
func (s *supervisor) reap() (living bool) {
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, syscall.WNOHANG, nil)
		switch {
		case pid <= 0:
			return !errors.Is(err, syscall.ECHILD)
		case pid != s.child || s.exited:
		case status.Signaled():
			s.exited, s.status = true, signalled+int(status.Signal())
		default:
			s.exited, s.status = true, status.ExitStatus()
		}
	}
}
