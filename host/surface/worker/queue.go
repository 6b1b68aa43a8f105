package worker

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/dbos-inc/dbos-transact-golang/dbos"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/sluice/sluice/host/factory/queue"
	"github.com/sluice/sluice/host/factory/run"
	"github.com/sluice/sluice/store"
)

const (
	workflowVersion                 = "worker-1" // see [queue.Open]
	attemptWorkflow, checksWorkflow = "attempt", "checks"
	queueInterval                   = 100 * time.Millisecond
)

// queueOf names a worker's own queue. The leader fills it, since only the ledger knows which
// agents, slots and money an attempt needs.
func queueOf(worker string) string { return "worker:" + worker }

// inbox brings a worker its attempts and checks. What it had begun when it was killed, it is
// brought again when it restarts.
type inbox struct{ *queue.Engine }

// connect is for DBOS, whose tables are beside the store's, so that one schema holds all of a project.
func connect(ctx context.Context, db *store.DB) (*pgxpool.Pool, error) {
	config, err := pgxpool.ParseConfig(db.Address())
	if err != nil {
		return nil, store.ErrBadURL
	}
	config.MaxConns, config.ConnConfig.RuntimeParams["idle_in_transaction_session_timeout"] = 4, "20s"
	return pgxpool.NewWithConfig(ctx, config)
}

func openQueue(ctx context.Context, w *worker) (*inbox, error) {
	lock, err := w.db.Lock(ctx, "queue-migration")
	if err != nil {
		return nil, err
	}
	defer lock.Release()
	pool, err := connect(ctx, w.db)
	if err != nil {
		return nil, err
	}
	engine, err := queue.Open(ctx, dbos.Config{ApplicationVersion: workflowVersion, ExecutorID: w.Name, SystemDBPool: pool, DatabaseSchema: w.db.Schema()}, w.Log)
	if err != nil {
		pool.Close()
		return nil, fmt.Errorf("open the queue: %w", err)
	}
	queue.Register(engine, attemptWorkflow, func(id string) (string, error) { w.perform(id); return id, nil })
	queue.Register(engine, checksWorkflow, w.check)
	dbos.ListenQueues(engine.DBOS, queueOf(w.Name))
	if _, err := engine.Launch(queueOf(w.Name), queueInterval); err != nil {
		return nil, fmt.Errorf("start the queue: %w", err)
	}
	return &inbox{engine}, nil
}

func enqueue[Out, In any](client dbos.Client, worker, workflow, id string, in In) (dbos.WorkflowHandle[Out], error) {
	return dbos.Enqueue[Out](client, queueOf(worker), workflow, in, dbos.WithEnqueueWorkflowID(id), dbos.WithEnqueueApplicationVersion(workflowVersion))
}

// deliverer returns what puts each of a run's live attempts in its worker's queue. DBOS takes an
// id once, so a new leader may repeat what the last has done.
func (q *inbox) deliverer() func([]run.Attempt) error {
	var delivered sync.Map
	return func(live []run.Attempt) error {
		for _, a := range live {
			if _, done := delivered.Load(a.ID); done {
				continue
			}
			if _, err := enqueue[string](q.DBOS, a.Worker, attemptWorkflow, a.ID, a.ID); err != nil {
				return fmt.Errorf("queue attempt %s: %w", a.ID, err)
			}
			delivered.Store(a.ID, true)
		}
		return nil
	}
}

// sweep deletes workflows that are long over, or whose worker never came back.
func (q *inbox) sweep() error {
	const age, atOnce = 7 * 24 * time.Hour, 10_000
	old, err := dbos.ListWorkflows(q.DBOS, dbos.WithFilterCreatedBefore(time.Now().Add(-age)), dbos.WithFilterName(attemptWorkflow, checksWorkflow),
		dbos.WithFilterLimit(atOnce), dbos.WithFilterLoadInput(false), dbos.WithFilterLoadOutput(false))
	var ids []string
	for _, workflow := range old {
		ids = append(ids, workflow.ID)
	}
	if err != nil || ids == nil {
		return err
	}
	return dbos.DeleteWorkflows(q.DBOS, ids)
}
