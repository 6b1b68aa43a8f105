package worker

import (
	"context"
	"fmt"
	"log/slog"
	"math"
	"sync"
	"time"

	"github.com/dbos-inc/dbos-transact-golang/dbos"
	"github.com/hashicorp/go-hclog"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/sluice/sluice/host/run"
	"github.com/sluice/sluice/store"
)

const (
	appName = "sluice"
	// workflowVersion is pinned: DBOS recovers only workflows of its own version, which by default
	// is a hash of the binary. It may change only with the workflows' steps or inputs.
	workflowVersion                 = "worker-1"
	attemptWorkflow, checksWorkflow = "attempt", "checks"
	queueInterval                   = 100 * time.Millisecond
	shutdownTime                    = 10 * time.Second
)

// queueOf names a worker's own queue. The leader fills it, since only the ledger knows which
// agents, slots and money an attempt needs.
func queueOf(worker string) string { return "worker:" + worker }

// queue brings a worker its attempts and checks. What it had begun when it was killed, it is
// brought again when it restarts.
type queue struct {
	dbos dbos.Context

	// performing is held for reading by each workflow, and for good by close.
	performing sync.RWMutex
	closed     bool
}

func connect(ctx context.Context, db *store.DB) (*pgxpool.Pool, error) {
	config, err := pgxpool.ParseConfig(db.Address())
	if err != nil {
		return nil, store.ErrBadURL
	}
	config.MaxConns, config.ConnConfig.RuntimeParams["idle_in_transaction_session_timeout"] = 4, "20s"
	return pgxpool.NewWithConfig(ctx, config)
}

func debugLogger(log hclog.Logger) *slog.Logger {
	return slog.New(slog.NewTextHandler(log.StandardWriter(&hclog.StandardLoggerOptions{ForceLevel: hclog.Debug}), nil))
}

func openQueue(ctx context.Context, w *worker) (*queue, error) {
	lock, err := w.db.Lock(ctx, "queue-migration")
	if err != nil {
		return nil, err
	}
	defer lock.Release()
	pool, err := connect(ctx, w.db)
	if err != nil {
		return nil, err
	}
	q := &queue{}
	q.dbos, err = dbos.NewContext(ctx, dbos.Config{
		AppName: appName, ApplicationVersion: workflowVersion, ExecutorID: w.Name, SystemDBPool: pool, Logger: debugLogger(w.Log),
	})
	if err != nil {
		pool.Close()
		return nil, fmt.Errorf("open the queue: %w", err)
	}
	register(q, attemptWorkflow, func(id string) (string, error) { w.perform(id); return id, nil })
	register(q, checksWorkflow, w.check)
	dbos.ListenQueues(q.dbos, queueOf(w.Name))
	if _, err = dbos.RegisterQueue(q.dbos, queueOf(w.Name), dbos.WithQueueBasePollingInterval(queueInterval)); err == nil {
		err = q.dbos.Launch()
	}
	if err != nil {
		q.close()
		return nil, fmt.Errorf("start the queue: %w", err)
	}
	return q, nil
}

// register adds a workflow of one step.
func register[In, Out any](q *queue, name string, step func(In) (Out, error)) {
	dbos.RegisterWorkflow(q.dbos, func(ctx dbos.Context, in In) (Out, error) {
		return dbos.RunAsStep(ctx, func(context.Context) (none Out, _ error) {
			q.performing.RLock()
			defer q.performing.RUnlock()
			if q.closed {
				return none, errShutdown
			}
			return step(in)
		}, dbos.WithStepName(name))
	}, dbos.WithWorkflowName(name), dbos.WithMaxRecoveryAttempts(math.MaxInt32))
}

func enqueue[Out, In any](client dbos.Client, worker, workflow, id string, in In) (dbos.WorkflowHandle[Out], error) {
	return dbos.Enqueue[Out](client, queueOf(worker), workflow, in, dbos.WithEnqueueWorkflowID(id), dbos.WithEnqueueApplicationVersion(workflowVersion))
}

// deliverer returns what puts each of a run's live attempts in its worker's queue. DBOS takes an
// id once, so a new leader may repeat what the last has done.
func (q *queue) deliverer() func([]run.Attempt) error {
	var delivered sync.Map
	return func(live []run.Attempt) error {
		for _, a := range live {
			if _, done := delivered.Load(a.ID); done {
				continue
			}
			if _, err := enqueue[string](q.dbos, a.Worker, attemptWorkflow, a.ID, a.ID); err != nil {
				return fmt.Errorf("queue attempt %s: %w", a.ID, err)
			}
			delivered.Store(a.ID, true)
		}
		return nil
	}
}

// sweep deletes workflows that are long over, or whose worker never came back.
func (q *queue) sweep() error {
	const age, atOnce = 7 * 24 * time.Hour, 10_000
	old, err := dbos.ListWorkflows(q.dbos, dbos.WithFilterCreatedBefore(time.Now().Add(-age)), dbos.WithFilterName(attemptWorkflow, checksWorkflow),
		dbos.WithFilterLimit(atOnce), dbos.WithFilterLoadInput(false), dbos.WithFilterLoadOutput(false))
	var ids []string
	for _, workflow := range old {
		ids = append(ids, workflow.ID)
	}
	if err != nil || ids == nil {
		return err
	}
	return dbos.DeleteWorkflows(q.dbos, ids)
}

// close waits for the workflows that have begun, and lets no other begin.
func (q *queue) close() {
	q.performing.Lock()
	q.closed = true
	q.performing.Unlock()
	_ = dbos.Shutdown(q.dbos, shutdownTime) // the ledger has all that matters
}
