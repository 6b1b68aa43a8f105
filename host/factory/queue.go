package factory

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"net/url"
	"path/filepath"
	"sync"
	"time"

	"github.com/dbos-inc/dbos-transact-golang/dbos"
	_ "github.com/dbos-inc/dbos-transact-golang/dbos/driver/sqlite" // DBOS's embedded database
	"github.com/hashicorp/go-hclog"

	"github.com/sluice/sluice/host/run"
)

const (
	// workflowVersion is pinned: DBOS recovers only workflows of its own version, which
	// by default is a hash of the binary. It may change only with the workflow's steps.
	workflowVersion = "attempt-1"
	queueInterval   = 20 * time.Millisecond
	shutdownTime    = 10 * time.Second
)

// queue runs each attempt as a DBOS workflow, whose only input is the attempt's id.
// What a killed process had queued or begun, the next one recovers.
type queue struct {
	dbos      dbos.Context
	attempts  dbos.Queue
	perform   func(id string) error
	submitted map[string]bool

	// performing is held for reading by each attempt, and for good by close.
	performing sync.RWMutex
	closed     bool
}

var errQueueClosed = errors.New("the queue has closed")

func openQueue(ctx context.Context, dir string, log hclog.Logger, perform func(id string) error) (*queue, error) {
	// The ledger can refill the queue, so the queue need not wait for the disk.
	const options = "_txlock=immediate&_pragma=busy_timeout(60000)&_pragma=journal_mode(WAL)&_pragma=synchronous(NORMAL)&_pragma=foreign_keys(ON)"
	address := url.URL{Scheme: "file", OmitHost: true, Path: filepath.ToSlash(filepath.Join(dir, "queue.db")), RawQuery: options}
	db, err := sql.Open("sqlite", address.String())
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(1) // writers that met in SQLite would sleep, and not queue
	q := &queue{perform: perform, submitted: map[string]bool{}}
	q.dbos, err = dbos.NewContext(ctx, dbos.Config{
		AppName: "sluice", ApplicationVersion: workflowVersion, SQLiteSystemDB: db,
		Logger: slog.New(slog.NewTextHandler(log.StandardWriter(&hclog.StandardLoggerOptions{ForceLevel: hclog.Debug}), nil)),
	})
	if err != nil {
		return nil, errors.Join(fmt.Errorf("open the queue of attempts: %w", err), db.Close())
	}
	dbos.RegisterWorkflow(q.dbos, q.workflow, dbos.WithWorkflowName("attempt"), dbos.WithMaxRecoveryAttempts(math.MaxInt32))
	if q.attempts, err = dbos.RegisterQueue(q.dbos, "attempts", dbos.WithQueueBasePollingInterval(queueInterval)); err == nil {
		err = q.dbos.Launch()
	}
	if err != nil {
		q.close()
		return nil, fmt.Errorf("start the queue of attempts: %w", err)
	}
	return q, nil
}

func (q *queue) workflow(ctx dbos.Context, id string) (string, error) {
	return dbos.RunAsStep(ctx, func(context.Context) (string, error) {
		q.performing.RLock()
		defer q.performing.RUnlock()
		if q.closed {
			return id, errQueueClosed
		}
		return id, q.perform(id)
	}, dbos.WithStepName("perform"))
}

// submit makes sure that each of the ledger's live attempts has a workflow. DBOS
// never begins one id twice, so one that ended before its attempt did is replaced.
func (q *queue) submit(live []run.Attempt) error {
	for _, a := range live {
		if q.submitted[a.ID] {
			continue
		}
		enqueue := func() (dbos.WorkflowHandle[string], error) {
			return dbos.RunWorkflow(q.dbos, q.workflow, a.ID, dbos.WithWorkflowID(a.ID), dbos.WithQueue(q.attempts))
		}
		handle, err := enqueue()
		if err != nil {
			return fmt.Errorf("queue attempt %s: %w", a.ID, err)
		}
		status, err := handle.GetStatus()
		if err == nil && status.Status != dbos.WorkflowStatusEnqueued && status.Status != dbos.WorkflowStatusPending {
			if err = dbos.DeleteWorkflows(q.dbos, []string{a.ID}); err == nil {
				_, err = enqueue()
			}
		}
		if err != nil {
			return fmt.Errorf("queue attempt %s: %w", a.ID, err)
		}
		q.submitted[a.ID] = true
	}
	return nil
}

// close waits for the attempts that have begun, and lets no other begin.
func (q *queue) close() {
	q.performing.Lock()
	q.closed = true
	q.performing.Unlock()
	_ = dbos.Shutdown(q.dbos, shutdownTime) // the ledger has all that matters
}
