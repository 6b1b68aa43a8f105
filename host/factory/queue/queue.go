// Package queue runs DBOS workflows of one step each. What a killed process had
// queued or begun, the next one recovers.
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

// AppName is what DBOS knows Sluice by.
const AppName = "sluice"

// ShutdownTime is how long DBOS has to wind down.
const ShutdownTime = 10 * time.Second

var errClosed = errors.New("the queue has closed")

// Engine is DBOS, with a close that waits for the steps that have begun.
type Engine struct {
	DBOS dbos.Context

	// performing is held for reading by each step, and for good by Close.
	performing sync.RWMutex
	closed     bool
}

// Open takes a config that names a database and pins an ApplicationVersion. DBOS recovers only
// workflows of its own version, which by default is a hash of the binary, so the pin may change
// only with the workflows' steps or inputs.
func Open(ctx context.Context, config dbos.Config, log hclog.Logger) (*Engine, error) {
	config.AppName, config.Logger = AppName, Logger(log)
	engine, err := dbos.NewContext(ctx, config)
	return &Engine{DBOS: engine}, err
}

// Logger keeps all that DBOS says at the level of debugging.
func Logger(log hclog.Logger) *slog.Logger {
	return slog.New(slog.NewTextHandler(log.StandardWriter(&hclog.StandardLoggerOptions{ForceLevel: hclog.Debug}), nil))
}

// Register adds a workflow, and returns it for [dbos.RunWorkflow].
func Register[In, Out any](e *Engine, name string, step func(In) (Out, error)) dbos.Workflow[In, Out] {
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
	dbos.RegisterWorkflow(e.DBOS, workflow, dbos.WithWorkflowName(name), dbos.WithMaxRecoveryAttempts(math.MaxInt32))
	return workflow
}

// Launch starts to take work from a queue. If it cannot, it closes the engine.
func (e *Engine) Launch(name string, interval time.Duration) (dbos.Queue, error) {
	queue, err := dbos.RegisterQueue(e.DBOS, name, dbos.WithQueueBasePollingInterval(interval))
	if err == nil {
		err = e.DBOS.Launch()
	}
	if err != nil {
		e.Close()
	}
	return queue, err
}

// Close waits for the steps that have begun, and lets no other begin.
func (e *Engine) Close() {
	e.performing.Lock()
	e.closed = true
	e.performing.Unlock()
	_ = dbos.Shutdown(e.DBOS, ShutdownTime) // the ledger has all that matters
}
