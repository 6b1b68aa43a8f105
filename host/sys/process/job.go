package process

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/sluice/sluice/host/sys/lookpath"
)

// Job is a program that outlives whoever starts it, so that another process can
// adopt it. A keeper, which is a copy of this program, runs it and leaves a
// receipt. Everything is kept in the job's folder, and the job runs at most once.
type Job struct {
	Dir string
	// keeperExited is closed when a keeper that this process started has gone.
	keeperExited chan struct{}
}

// The files of a job, in the order that they are written.
const (
	stdinFile   = "stdin"
	keeperFile  = "keeper" // its identity, before it is told what to run
	stdoutFile  = "stdout" // just before the program starts
	stderrFile  = "stderr"
	childFile   = "child" // its identity
	receiptFile = "receipt"
)

// Order is what a keeper runs. It reaches no file, so Env may hold secrets.
type Order struct {
	// Argv starts with the path of a program.
	Argv    []string
	Dir     string
	Env     []string
	Timeout time.Duration
}

// Stage is how far a job has come.
type Stage int

// The stages of a [Job].
const (
	NotStarted Stage = iota
	Running
	// Finished jobs have a receipt.
	Finished
	// Lost jobs are proven gone, but left no receipt.
	Lost
)

// Start runs a job that is [NotStarted].
func (j *Job) Start(ctx context.Context, order Order, stdin string) error {
	if err := os.WriteFile(j.path(stdinFile), []byte(stdin), 0o600); err != nil {
		return err
	}
	self, err := executable()
	if err != nil {
		return err
	}
	cmd := lookpath.Command(context.WithoutCancel(ctx), j.Dir, nil, self, j.Dir)
	cmd.Args[0], cmd.SysProcAttr = keeperName, detached()
	orders, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("start a keeper: %w", err)
	}
	// A keeper does nothing without its order, so none runs that is not on record.
	if err = writeRecord(j.path(keeperFile), identify(cmd.Process.Pid)); err == nil {
		err = json.NewEncoder(orders).Encode(order)
	}
	err = errors.Join(err, orders.Close())
	exited := make(chan struct{})
	go func() {
		_ = cmd.Wait() // the receipt tells how it went
		close(exited)
	}()
	j.keeperExited = exited
	return err
}

// Look tells where the job stands, and for a finished one how it ended.
func (j *Job) Look() (Stage, Result, error) {
	// The keeper comes first: once it is gone, no file changes.
	keeper, err := readRecord[identity](j.path(keeperFile))
	if err != nil {
		return Running, Result{}, err
	}
	if keeper.lives() {
		return Running, Result{}, nil
	}
	if receipt, err := readRecord[*Result](j.path(receiptFile)); err != nil {
		return Running, Result{}, err
	} else if receipt != nil {
		return Finished, *receipt, nil
	}
	if _, err := os.Stat(j.Stdout()); errors.Is(err, fs.ErrNotExist) {
		return NotStarted, Result{}, nil
	}
	child, err := readRecord[identity](j.path(childFile))
	if err != nil || child.lives() {
		return Running, Result{}, err
	}
	return Lost, Result{ExitCode: -1}, nil
}

// Pause waits for at most so long, and less if the job is seen to end.
func (j *Job) Pause(ctx context.Context, longest time.Duration) {
	select {
	case <-j.keeperExited:
		j.keeperExited = nil
	case <-ctx.Done():
	case <-time.After(longest):
	}
}

// Stop asks the job's process tree to end. It signals no process that has merely
// come by the same id.
func (j *Job) Stop() error {
	keeper, err := readRecord[identity](j.path(keeperFile))
	if keeper.lives() {
		return terminate(keeper.PID)
	}
	child, childErr := readRecord[identity](j.path(childFile))
	if child.lives() {
		return killGroup(child.PID)
	}
	return errors.Join(err, childErr)
}

// Stdout names the file that holds the program's standard output.
func (j *Job) Stdout() string { return j.path(stdoutFile) }

// Stderr is the like of [Job.Stdout].
func (j *Job) Stderr() string { return j.path(stderrFile) }

func (j *Job) path(name string) string { return filepath.Join(j.Dir, name) }

// identity tells a process from any that has its id before or after it.
type identity struct {
	PID     int
	Started string
}

func identify(pid int) identity { return identity{pid, startTime(pid)} }

func (id identity) lives() bool { return id.Started != "" && id == identify(id.PID) }

// writeRecord writes a file whole or not at all.
func writeRecord(file string, value any) error {
	content, err := json.Marshal(value)
	if err == nil {
		err = os.WriteFile(file+".new", content, 0o600)
	}
	if err != nil {
		return err
	}
	return os.Rename(file+".new", file)
}

// readRecord returns the zero value for a file that is not there, or that a loss
// of power has left empty.
func readRecord[T any](file string) (value T, err error) {
	content, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(content) == 0 {
		return value, nil
	}
	if err == nil {
		err = json.Unmarshal(content, &value)
	}
	return value, err
}
