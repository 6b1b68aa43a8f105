package queue

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/dbos-inc/dbos-transact-golang/dbos"
	"github.com/hashicorp/go-hclog"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/sluice/sluice/store"
)

const inboxInterval = 100 * time.Millisecond

// Inbox brings a worker its attempts and checks. What it had begun when it was killed, it is
// brought again when it restarts. Each worker has its own, which the leader fills, since only the
// ledger knows which agents, slots and money an attempt needs.
type Inbox struct{ *engine }

// Recipient is the worker that an [Inbox] serves.
type Recipient struct {
	Name    string
	Perform func(attempt string)
	// Check fails only if another worker should be asked.
	Check func(CheckRequest) (CheckReport, error)
}

// connect is for DBOS, whose tables are beside the store's, so that one schema holds all of a project.
func connect(ctx context.Context, db *store.DB) (*pgxpool.Pool, error) {
	config, err := pgxpool.ParseConfig(db.Address())
	if err != nil {
		return nil, store.ErrBadURL
	}
	config.MaxConns, config.ConnConfig.RuntimeParams["idle_in_transaction_session_timeout"] = 4, "20s"
	return pgxpool.NewWithConfig(ctx, config)
}

// OpenInbox starts to bring a worker what is queued for it in a PostgreSQL store.
func OpenInbox(ctx context.Context, db *store.DB, log hclog.Logger, w Recipient) (*Inbox, error) {
	lock, err := db.Lock(ctx, "queue-migration")
	if err != nil {
		return nil, err
	}
	defer lock.Release()
	pool, err := connect(ctx, db)
	if err != nil {
		return nil, err
	}
	e, err := open(ctx, dbos.Config{ApplicationVersion: inboxVersion, ExecutorID: w.Name, SystemDBPool: pool, DatabaseSchema: db.Schema()}, log)
	if err != nil {
		pool.Close()
		return nil, fmt.Errorf("open the queue: %w", err)
	}
	register(e, attemptWorkflow, func(id string) (string, error) { w.Perform(id); return id, nil })
	register(e, checksWorkflow, w.Check)
	dbos.ListenQueues(e.dbos, inboxPrefix+w.Name)
	if _, err := e.launch(inboxPrefix+w.Name, inboxInterval); err != nil {
		return nil, fmt.Errorf("start the queue: %w", err)
	}
	return &Inbox{e}, nil
}

func enqueue[Out, In any](client dbos.Client, worker, workflow, id string, in In) (dbos.WorkflowHandle[Out], error) {
	return dbos.Enqueue[Out](client, inboxPrefix+worker, workflow, in, dbos.WithEnqueueWorkflowID(id), dbos.WithEnqueueApplicationVersion(inboxVersion))
}

// Deliverer returns what puts each of a run's live attempts in its worker's queue. DBOS takes an
// id once, so a new leader may repeat what the last has done.
func (q *Inbox) Deliverer() func([]store.Attempt) error {
	var delivered sync.Map
	return func(live []store.Attempt) error {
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

// Sweep deletes workflows that are long over, or whose worker never came back.
func (q *Inbox) Sweep() error {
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
