// Package queue holds all use of DBOS: the [Local] queue of one run, and each worker's [Inbox].
// Every workflow has one step. What a killed process had queued or begun, the next one recovers.
//
// It is not a public API; only sdk/... is.
package queue

import (
	"context"
	"errors"
	"log/slog"
	"math"
	"sync"
	"time"

	"github.com/dbos-inc/dbos-transact-golang/dbos"
	"github.com/hashicorp/go-hclog"
)

// DBOS finds what an earlier release has stored by these names. It recovers only workflows of its
// own version, which by default is a hash of the binary, so a version is pinned, and may change
// only with its workflows' steps or inputs.
const (
	appName                         = "sluice"
	attemptWorkflow, checksWorkflow = "attempt", "checks"
	localVersion, localQueue        = "attempt-2", "attempts"
	inboxVersion, inboxPrefix       = "worker-1", "worker:"
)

const shutdownTime = 10 * time.Second

var errClosed = errors.New("the queue has closed")

// engine is DBOS, with a close that waits for the steps that have begun.
type engine struct {
	dbos dbos.Context

	// performing is held for reading by each step, and for good by Close.
	performing sync.RWMutex
	closed     bool
}

func open(ctx context.Context, config dbos.Config, log hclog.Logger) (*engine, error) {
	config.AppName, config.Logger = appName, logger(log)
	c, err := dbos.NewContext(ctx, config)
	return &engine{dbos: c}, err
}

// logger keeps all that DBOS says at the level of debugging.
func logger(log hclog.Logger) *slog.Logger {
	return slog.New(slog.NewTextHandler(log.StandardWriter(&hclog.StandardLoggerOptions{ForceLevel: hclog.Debug}), nil))
}

// register adds a workflow, and returns it for [dbos.RunWorkflow].
func register[In, Out any](e *engine, name string, step func(In) (Out, error)) dbos.Workflow[In, Out] {
	workflow := func(ctx dbos.Context, in In) (Out, error) {
		return dbos.RunAsStep(ctx, func(context.Context) (none Out, _ error) {
			e.performing.RLock()
			defer e.performing.RUnlock()
			if e.closed {
				return none, errClosed
			}
			return step(in)
		}, dbos.WithStepName(name))
	}
	dbos.RegisterWorkflow(e.dbos, workflow, dbos.WithWorkflowName(name), dbos.WithMaxRecoveryAttempts(math.MaxInt32))
	return workflow
}

// launch starts to take work from a queue. If it cannot, it closes the engine.
func (e *engine) launch(name string, interval time.Duration) (dbos.Queue, error) {
	queue, err := dbos.RegisterQueue(e.dbos, name, dbos.WithQueueBasePollingInterval(interval))
	if err == nil {
		err = e.dbos.Launch()
	}
	if err != nil {
		e.Close()
	}
	return queue, err
}

// Close waits for the steps that have begun, and lets no other begin.
func (e *engine) Close() {
	e.performing.Lock()
	e.closed = true
	e.performing.Unlock()
	_ = dbos.Shutdown(e.dbos, shutdownTime) // the ledger has all that matters
}

func underWay(status dbos.WorkflowStatus) bool {
	return status.Status == dbos.WorkflowStatusEnqueued || status.Status == dbos.WorkflowStatusPending
}
