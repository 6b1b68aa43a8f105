package factory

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

	"github.com/sluice/sluice/host/factory/queue"
	"github.com/sluice/sluice/host/factory/run"
)

const (
	workflowVersion = "attempt-2" // see [queue.Open]
	queueInterval   = 20 * time.Millisecond
)

// attempts runs each attempt as a workflow, whose only input is the attempt's id.
type attempts struct {
	*queue.Engine
	attempts  dbos.Queue
	workflow  dbos.Workflow[string, string]
	submitted map[string]bool
}

func openQueue(ctx context.Context, dir string, log hclog.Logger, perform func(id string) error) (*attempts, error) {
	// The ledger can refill the queue, so the queue need not wait for the disk.
	const options = "_txlock=immediate&_pragma=busy_timeout(60000)&_pragma=journal_mode(WAL)&_pragma=synchronous(NORMAL)&_pragma=foreign_keys(ON)"
	address := url.URL{Scheme: "file", OmitHost: true, Path: filepath.ToSlash(filepath.Join(dir, "queue.db")), RawQuery: options}
	db, err := sql.Open("sqlite", address.String())
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(1) // writers that met in SQLite would sleep, and not queue
	q := &attempts{submitted: map[string]bool{}}
	if q.Engine, err = queue.Open(ctx, dbos.Config{ApplicationVersion: workflowVersion, SQLiteSystemDB: db}, log); err != nil {
		return nil, errors.Join(fmt.Errorf("open the queue of attempts: %w", err), db.Close())
	}
	q.workflow = queue.Register(q.Engine, "attempt", func(id string) (string, error) { return id, perform(id) })
	if q.attempts, err = q.Launch("attempts", queueInterval); err != nil {
		return nil, fmt.Errorf("start the queue of attempts: %w", err)
	}
	return q, nil
}

// submit makes sure that each of the ledger's live attempts has a workflow. DBOS
// never begins one id twice, so one that ended before its attempt did is replaced.
func (q *attempts) submit(live []run.Attempt) error {
	for _, a := range live {
		if q.submitted[a.ID] {
			continue
		}
		enqueue := func() (dbos.WorkflowHandle[string], error) {
			return dbos.RunWorkflow(q.DBOS, q.workflow, a.ID, dbos.WithWorkflowID(a.ID), dbos.WithQueue(q.attempts))
		}
		handle, err := enqueue()
		if err != nil {
			return fmt.Errorf("queue attempt %s: %w", a.ID, err)
		}
		status, err := handle.GetStatus()
		if err == nil && status.Status != dbos.WorkflowStatusEnqueued && status.Status != dbos.WorkflowStatusPending {
			if err = dbos.DeleteWorkflows(q.DBOS, []string{a.ID}); err == nil {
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
