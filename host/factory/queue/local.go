package queue

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"time"

	"github.com/dbos-inc/dbos-transact-golang/dbos"
	_ "github.com/dbos-inc/dbos-transact-golang/dbos/driver/sqlite" // DBOS's embedded database
	"github.com/hashicorp/go-hclog"

	"github.com/sluice/sluice/store"
)

const localInterval = 20 * time.Millisecond

// Local runs each attempt of one run as a workflow, whose only input is the attempt's id.
type Local struct {
	*engine
	attempts  dbos.Queue
	workflow  dbos.Workflow[string, string]
	submitted map[string]bool
}

// OpenLocal keeps a queue in a run's folder, and starts to perform what is in it.
func OpenLocal(ctx context.Context, dir string, log hclog.Logger, perform func(attempt string) error) (*Local, error) {
	// The ledger can refill the queue, so the queue need not wait for the disk.
	const options = "_txlock=immediate&_pragma=busy_timeout(60000)&_pragma=journal_mode(WAL)&_pragma=synchronous(NORMAL)&_pragma=foreign_keys(ON)"
	address := url.URL{Scheme: "file", OmitHost: true, Path: filepath.ToSlash(filepath.Join(dir, "queue.db")), RawQuery: options}
	db, err := sql.Open("sqlite", address.String())
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(1) // writers that met in SQLite would sleep, and not queue
	q := &Local{submitted: map[string]bool{}}
	if q.engine, err = open(ctx, dbos.Config{ApplicationVersion: localVersion, SQLiteSystemDB: db}, log); err != nil {
		return nil, errors.Join(fmt.Errorf("open the queue of attempts: %w", err), db.Close())
	}
	q.workflow = register(q.engine, attemptWorkflow, func(id string) (string, error) { return id, perform(id) })
	if q.attempts, err = q.launch(localQueue, localInterval); err != nil {
		return nil, fmt.Errorf("start the queue of attempts: %w", err)
	}
	return q, nil
}

// Submit makes sure that each of the ledger's live attempts has a workflow. DBOS
// never begins one id twice, so one that ended before its attempt did is replaced.
func (q *Local) Submit(live []store.Attempt) error {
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
		if err == nil && !underWay(status) {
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
